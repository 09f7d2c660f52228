//! CPU time and memory of a process with all its descendants, from /proc.

// Each benchmark uses a part.
#![allow(dead_code)]

use std::fs;

/// The unit of /proc/PID/stat (`USER_HZ`).
const TICKS_PER_SECOND: f64 = 100.0;

fn read(pid: u32, name: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
}

fn tree(root: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{root}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children: String = lists.collect();
    let children = children.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(tree).chain([root]).collect()
}

fn kibibytes(pid: u32, file: &str, key: &str) -> Option<f64> {
    read(pid, file).split_whitespace().skip_while(|word| *word != key).nth(1)?.parse().ok()
}

/// User and system time of every thread and child, living or not.
pub fn cpu_seconds(root: u32) -> f64 {
    let ticks = |pid| -> f64 {
        let stat = read(pid, "stat");
        let fields = stat.rsplit(')').next().unwrap().split_whitespace();
        fields.skip(11).take(4).map(|field| field.parse::<f64>().unwrap()).sum()
    };
    tree(root).into_iter().map(ticks).sum::<f64>() / TICKS_PER_SECOND
}

/// Proportional set size, which counts a page that the processes share once.
pub fn mebibytes(root: u32) -> f64 {
    tree(root).into_iter().filter_map(|pid| kibibytes(pid, "smaps_rollup", "Pss:")).sum::<f64>()
        / 1024.0
}

pub fn helpers(root: u32) -> impl Iterator<Item = u32> {
    // A child that has not yet started its program still shows its parent's memory.
    tree(root).into_iter().filter(|&pid| read(pid, "cmdline").contains("decode"))
}

/// The sum of their highest resident sizes.
pub fn helpers_peak_mebibytes(root: u32) -> f64 {
    helpers(root).filter_map(|pid| kibibytes(pid, "status", "VmHWM:")).sum::<f64>() / 1024.0
}
