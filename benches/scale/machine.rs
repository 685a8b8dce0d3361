//! What the figures were measured on.

use std::{env::consts, fs, thread};

use crate::process::proc_field;

pub fn describe() -> String {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let model = proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|_| consts::ARCH.into());
    let kibibytes = proc_field("/proc/meminfo", "MemTotal").ok();
    let kibibytes = kibibytes.and_then(|total| total.trim_end_matches(" kB").parse::<f64>().ok());
    let memory = kibibytes.map(|size| format!(", {:.0} GiB of memory", size / f64::from(1 << 20))).unwrap_or_default();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let build =
        if cfg!(debug_assertions) { "**a debug build, whose figures mean nothing**" } else { "a release build" };
    format!("{cores} cores ({model}){memory}, Linux {}; {build}", kernel.trim())
}
