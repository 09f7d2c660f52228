//! CPU time and memory of a process with all its descendants, from /proc.

use std::fs;

/// The unit of /proc/PID/stat (`USER_HZ`).
const TICKS_PER_SECOND: f64 = 100.0;

fn read(pid: u32, name: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
}

fn tree(root: u32) -> Vec<u32> {
    let children = read(root, &format!("task/{root}/children"));
    children
        .split_whitespace()
        .flat_map(|child| tree(child.parse().unwrap()))
        .chain([root])
        .collect()
}

/// User and system time of every thread, living or not.
pub fn cpu_seconds(root: u32) -> f64 {
    let ticks = |pid| -> f64 {
        let stat = read(pid, "stat");
        let fields = stat.rsplit(')').next().unwrap().split_whitespace();
        fields.skip(11).take(2).map(|field| field.parse::<f64>().unwrap()).sum()
    };
    tree(root).into_iter().map(ticks).sum::<f64>() / TICKS_PER_SECOND
}

/// Proportional set size, which counts a page that the processes share once.
pub fn mebibytes(root: u32) -> f64 {
    let kibibytes = |pid| {
        let totals = read(pid, "smaps_rollup");
        totals.split_whitespace().skip_while(|word| *word != "Pss:").nth(1)?.parse::<f64>().ok()
    };
    tree(root).into_iter().filter_map(kibibytes).sum::<f64>() / 1024.0
}
