//! Reports the entries of a file that cannot be read, while a command goes on with the others.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::{Result, bail};
use indicatif::ProgressBar;

use super::output::report;

/// A file with this many is not worth reading on.
const LIMIT: usize = 1000;

#[derive(Default)]
pub struct Damage {
    count: usize,
}

impl Damage {
    /// Fails once there have been too many.
    pub fn report(&mut self, bar: &ProgressBar, message: impl Display) -> Result<()> {
        bar.suspend(|| report("error", message));
        self.count += 1;
        if self.count == LIMIT {
            bail!("stopping after {LIMIT} damaged entries, which is the limit");
        }
        Ok(())
    }

    pub fn status(&self) -> ExitCode {
        if self.count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
