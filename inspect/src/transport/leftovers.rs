//! Whether a process group goes on computing once nothing is left to do. Only Linux shows that.

use std::time::Duration;

use inspect_checks::engine::link::Aftermath;
use tokio::time::{Instant, sleep};

pub const IS_SUPPORTED: bool = cfg!(target_os = "linux");
/// A group is busy once it has used this much processor time. Ending a program takes less, however busy the machine is.
const TOO_MUCH: Duration = Duration::from_millis(2500);
pub const LONGEST_WATCH: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(10);
/// The unit of the times in /proc.
const TICK: Duration = Duration::from_millis(10);

struct Load {
    used: Duration,
    is_runnable: bool,
}

/// None once no process of the group lives.
fn load_of(group: u32) -> Option<Load> {
    let mut total = None;
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
        // The program's name comes first, and may hold anything.
        let fields: Vec<_> = stat.rsplit_once(") ").map_or("", |(_, rest)| rest).split(' ').collect();
        let number = |place: usize| fields.get(place).and_then(|field| field.parse::<u32>().ok());
        if let (Some(user), Some(system)) = (number(11), number(12))
            && number(2) == Some(group)
            && fields[0] != "Z"
        {
            let load = total.get_or_insert(Load { used: Duration::ZERO, is_runnable: false });
            load.used += TICK * user + TICK * system;
            load.is_runnable |= fields[0] == "R";
        }
    }
    total
}

/// A group is idle if it uses less than a tenth of a `window`, and at the end of that waits for no processor.
pub async fn watch(group: u32, window: Duration) -> Aftermath {
    let Some(mut earlier) = load_of(group) else { return Aftermath::Ended };
    let (started, mut since, mut used) = (Instant::now(), Instant::now(), Duration::ZERO);
    while started.elapsed() < LONGEST_WATCH {
        sleep(POLL).await;
        let Some(load) = load_of(group) else { return Aftermath::Ended };
        if since.elapsed() < window {
            continue;
        }
        let in_window = load.used.saturating_sub(earlier.used);
        used += in_window;
        if used >= TOO_MUCH || in_window < window / 10 && !load.is_runnable {
            break;
        }
        (earlier, since) = (load, Instant::now());
    }
    if used >= TOO_MUCH { Aftermath::Busy } else { Aftermath::Idle }
}
