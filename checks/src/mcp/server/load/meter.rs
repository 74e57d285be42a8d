//! Counts and times requests, in memory that does not grow with their number.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::Plan;
use crate::engine::report::{Figures, Footprint, Load, LoadRow, Sample, latencies, milliseconds_at};

/// Beyond this many, every other one is dropped, and they are taken half as often.
const MAX_SAMPLES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Served,
    Failed,
    /// Its wait counts as its latency, or a server that hangs would look fast.
    TimedOut,
    Limited,
    /// The answer is beyond a limit of ours.
    Unjudged,
}

pub struct Meter {
    rows: Vec<(String, Figures, Histogram<u64>)>,
    /// The counts so far.
    pub total: Sample,
    since_sample: Histogram<u64>,
    samples: Vec<Sample>,
    interval: Duration,
    next_sample: Duration,
}

impl Meter {
    pub fn new(plan: &Plan) -> Self {
        let interval = (plan.duration / 100).clamp(Duration::from_millis(25), Duration::from_secs(1));
        let (rows, total, samples) = Default::default();
        Self { rows, total, since_sample: latencies(), samples, interval, next_sample: interval }
    }

    pub fn count(&mut self, name: &str, outcome: Outcome, latency: Duration) {
        let index = self.rows.iter().position(|(known, ..)| known == name).unwrap_or_else(|| {
            self.rows.push((name.into(), Figures::default(), latencies()));
            self.rows.len() - 1
        });
        let (_, figures, of_row) = &mut self.rows[index];
        let is_error = u64::from(matches!(outcome, Outcome::Failed | Outcome::TimedOut));
        figures.requests += 1;
        figures.errors += is_error;
        figures.limited += u64::from(outcome == Outcome::Limited);
        self.total.requests += 1;
        self.total.errors += is_error;
        if matches!(outcome, Outcome::Served | Outcome::TimedOut) {
            of_row.saturating_record(latency.as_micros() as u64);
            self.since_sample.saturating_record(latency.as_micros() as u64);
        }
    }

    pub fn is_due(&self, elapsed: Duration) -> bool {
        elapsed >= self.next_sample
    }

    pub fn sample(&mut self, elapsed: Duration, footprint: Option<Footprint>) -> Sample {
        if self.samples.len() == MAX_SAMPLES {
            let worse = |pair: &[Sample]| Sample { p99_ms: pair[0].p99_ms.max(pair[1].p99_ms), ..pair[1].clone() };
            self.samples = self.samples.chunks(2).map(worse).collect();
            self.interval *= 2;
        }
        let (seconds, p99_ms) = (elapsed.as_millis() as f64 / 1000.0, milliseconds_at(&self.since_sample, 0.99));
        let sample = Sample { seconds, p99_ms, footprint, ..self.total.clone() };
        self.samples.push(sample.clone());
        self.since_sample.reset();
        self.next_sample = elapsed + self.interval;
        sample
    }

    pub fn finish(self, clients: usize, sent_for: Duration) -> Load {
        let seconds = sent_for.as_millis().max(1) as f64 / 1000.0;
        let mut rows = Vec::new();
        for (name, figures, latencies) in self.rows {
            let per_second = figures.requests as f64 / seconds;
            rows.push(LoadRow::new(name, Figures { per_second, ..figures }, &latencies));
        }
        Load::new(clients, seconds, &rows, self.samples)
    }
}
