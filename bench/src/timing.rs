//! Times whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// In seconds.
#[derive(Clone, Copy)]
pub struct Time {
    /// User and system.
    pub cpu: f64,
    pub wall: f64,
}

fn children_cpu() -> Option<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    Some((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// The medians of some runs, with the output thrown away. Nothing if the program is missing or fails.
pub fn measure(command: &[&str], runs: usize) -> Option<Time> {
    let (mut cpu, mut wall) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let (before, start) = (children_cpu()?, Instant::now());
        let status = Command::new(command[0])
            .args(&command[1..])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        status.ok().filter(|status| status.success())?;
        wall.push(start.elapsed().as_secs_f64());
        cpu.push(children_cpu()? - before);
    }
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Some(Time { cpu: median(cpu), wall: median(wall) })
}
