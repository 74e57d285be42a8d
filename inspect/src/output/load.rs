//! The figures of a load, as every format words them, and its plots.

use inspect_checks::basics::clean::{counted, number};
use inspect_checks::engine::report::{Figures, Load, Report, Sample};

pub const COLUMNS: [&str; 8] = ["load", "requests", "a second", "failed", "p50 ms", "p90 ms", "p99 ms", "max ms"];
/// Of a plot's `viewBox`.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 100.0;

pub struct Plot {
    pub title: &'static str,
    /// The values at its top and at its right end. Both axes start at 0.
    pub top: String,
    pub end: String,
    /// As a `polyline` takes them.
    pub points: String,
}

/// All requests together come first.
pub fn load_rows(report: &Report) -> Vec<[String; 8]> {
    let Some(load) = &report.load else { return Vec::new() };
    let row = |name: String, it: &Figures| {
        let [rate, p50, p90, p99, max] = [it.per_second, it.p50_ms, it.p90_ms, it.p99_ms, it.max_ms].map(number);
        [name, it.requests.to_string(), rate, it.errors.to_string(), p50, p90, p99, max]
    };
    let all = row(format!("{} for {:.1} s", counted(load.clients, "client"), load.seconds), &load.all);
    [all].into_iter().chain(load.rows.iter().map(|each| row(each.name.clone(), &each.figures))).collect()
}

/// A value of a sample, given the one before it.
type Measure = fn(&Sample, &Sample) -> Option<f64>;

const MEASURES: [(&str, Measure); 6] = [
    ("Requests a second", |it, before| per_second(it.requests.checked_sub(before.requests)?, it, before)),
    ("p99 latency, ms", |it, _| Some(it.p99_ms)),
    ("Failures a second", |it, before| per_second(it.errors.checked_sub(before.errors)?, it, before)),
    ("Memory, MiB", |it, _| Some(it.footprint?.memory_bytes as f64 / f64::from(1 << 20))),
    ("Open files", |it, _| Some(it.footprint?.open_files as f64)),
    ("Processes", |it, _| Some(it.footprint?.processes as f64)),
];

fn per_second(count: u64, sample: &Sample, before: &Sample) -> Option<f64> {
    Some(count as f64 / (sample.seconds - before.seconds)).filter(|rate| rate.is_finite())
}

pub fn plots(load: &Load) -> Vec<Plot> {
    let mut plots = Vec::new();
    for (title, measure) in MEASURES {
        let point = |pair: &[Sample]| Some((pair[1].seconds, measure(&pair[1], &pair[0])?));
        let values: Vec<_> = load.samples.windows(2).filter_map(point).collect();
        let Some((end, _)) = values.last() else { continue };
        let top = values.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        let place = |(seconds, value): &(f64, f64)| {
            format!("{:.1},{:.1}", WIDTH * seconds / end, HEIGHT - HEIGHT * value / top.max(f64::MIN_POSITIVE))
        };
        let points = values.iter().map(place).collect::<Vec<_>>().join(" ");
        plots.push(Plot { title, top: number(top), end: format!("{end:.0} s"), points });
    }
    plots
}
