//! Figures, and how they are printed.

use std::time::Duration;

use crate::Result;

#[derive(Default)]
pub(crate) struct Times(pub(crate) Vec<Duration>);

impl Times {
    pub(crate) fn of(count: usize, measure: impl FnMut(usize) -> Result<Duration>) -> Result<Self> {
        (0..count).map(measure).collect::<Result<_>>().map(Self)
    }

    /// In microseconds.
    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() - 1) * percent / 100].as_secs_f64() * 1e6
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }
}

pub(crate) fn target(what: &str, figure: f64, limit: f64) {
    let verdict = if figure <= limit { "met" } else { "MISSED" };
    println!("  {verdict:>6}  {what}: {figure:.2}, at most {limit}");
}

/// A size from Linux's account of a process, such as `VmRSS`, in MB.
pub(crate) fn megabytes(pid: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes: f64 =
        line.and_then(|line| line.split_whitespace().nth(1)).ok_or(field)?.parse()?;
    Ok(kibibytes * 1024.0 / 1e6)
}

/// How long all the threads of a process have run.
pub(crate) fn processor_time(pid: u32) -> Result<Duration> {
    let mut nanoseconds = 0;
    for thread in std::fs::read_dir(format!("/proc/{pid}/task"))? {
        let account = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        nanoseconds += account.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    Ok(Duration::from_nanos(nanoseconds))
}
