//! What a process group, and all that it has started, holds. Only Linux shows that.

use std::fs::{read_dir, read_link, read_to_string};

use inspect_checks::engine::report::{Footprint, Runtime};

/// Counting stops here.
const MAX_PROCESSES: u64 = 10_000;

pub(super) fn children_of(process: &str) -> Vec<String> {
    let mut children = Vec::new();
    for thread in read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        let list = read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(list.split_whitespace().map(str::to_owned));
    }
    children
}

fn status_of(process: &str) -> String {
    read_to_string(format!("/proc/{process}/status")).unwrap_or_default()
}

fn field(status: &str, name: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn runtime_of(process: &str) -> Runtime {
    let program = read_link(format!("/proc/{process}/exe")).unwrap_or_default();
    match program.file_name().and_then(|name| name.to_str()) {
        Some("node" | "nodejs" | "bun" | "deno" | "workerd") => Runtime::JavaScript,
        Some("java" | "dotnet") => Runtime::JavaOrDotnet,
        _ => Runtime::Other,
    }
}

pub fn of_group(group: u32) -> Option<Footprint> {
    // An orphan of the group has become our child.
    let mut waiting = children_of("self");
    waiting.retain(|child| field(&status_of(child), "NSpgid:") == Some(group.into()));
    let mut total = Footprint::default();
    while let Some(process) = waiting.pop().filter(|_| total.processes < MAX_PROCESSES) {
        // Mapped files are left out: the system takes them back when it needs to.
        let status = status_of(&process);
        let kib: u64 = ["RssAnon:", "VmSwap:"].iter().filter_map(|name| field(&status, name)).sum();
        total.memory_bytes += kib * 1024;
        total.open_files += read_dir(format!("/proc/{process}/fd")).map_or(0, Iterator::count) as u64;
        total.processes += 1;
        total.runtime = total.runtime.max(runtime_of(&process));
        waiting.extend(children_of(&process));
    }
    Some(total).filter(|total| total.processes > 0)
}
