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
    /// The CPU time of the quickest run, which other load has disturbed least.
    pub least: f64,
}

fn children_cpu() -> Option<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    Some((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// One run, with the output thrown away. Nothing if the program is missing or fails.
fn run(command: &[&str]) -> Option<Time> {
    let (before, start) = (children_cpu()?, Instant::now());
    let status = Command::new(command[0])
        .args(&command[1..])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    status.ok().filter(|status| status.success())?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), children_cpu()? - before);
    Some(Time { cpu, wall, least: cpu })
}

fn median(times: &[Time]) -> Time {
    let middle = |part: fn(&Time) -> f64| {
        let mut values: Vec<f64> = times.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let least = times.iter().map(|time| time.least).fold(f64::INFINITY, f64::min);
    Time { cpu: middle(|time| time.cpu), wall: middle(|time| time.wall), least }
}

/// The median time of each command, which runs as often in each round as it says. They take turns, since
/// a shared machine's speed drifts.
pub fn measure<const N: usize>(
    commands: [(&[&str], usize); N],
    rounds: usize,
) -> Option<[Time; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (&(command, runs), times) in commands.iter().zip(&mut times) {
            for _ in 0..runs {
                times.push(run(command)?);
            }
        }
    }
    Some(times.map(|times| median(&times)))
}
