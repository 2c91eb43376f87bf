//! What `/proc` says about the app and its webview's processes.

use std::{fs, time::Duration};

/// The unit of times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// Fields of `/proc/PID/stat`, numbered as in proc(5).
const PARENT: usize = 4;
const USER_TIME: usize = 14;
const SYSTEM_TIME: usize = 15;
const START_TIME: usize = 22;

fn stat(pid: u32, field: usize) -> Option<u32> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    line.rsplit_once(')')?.1.split_whitespace().nth(field - 3)?.parse().ok()
}

pub fn children_of(parent: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc").expect("/proc").flatten();
    all.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|&pid| stat(pid, PARENT) == Some(parent))
        .collect()
}

fn tree(pid: u32) -> Vec<u32> {
    children_of(pid).into_iter().flat_map(tree).chain([pid]).collect()
}

/// How long ago the process started.
pub fn age(pid: u32) -> Duration {
    let uptime = fs::read_to_string("/proc/uptime").expect("/proc/uptime");
    let uptime = uptime.split(' ').next().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs_f64(uptime.expect("seconds"))
        - TICK * stat(pid, START_TIME).expect("a running process")
}

/// Of the process and all that it started.
pub fn cpu_time(pid: u32) -> Duration {
    let times =
        tree(pid).into_iter().flat_map(|pid| [USER_TIME, SYSTEM_TIME].map(|f| stat(pid, f)));
    TICK * times.flatten().sum()
}

/// The proportional set size of the process and all that it started.
pub fn memory_mib(pid: u32) -> f64 {
    let kib = |pid: u32| -> Option<f64> {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup.split_once("Pss:")?.1.split_whitespace().next()?.parse().ok()
    };
    tree(pid).into_iter().filter_map(kib).sum::<f64>() / 1024.0
}
