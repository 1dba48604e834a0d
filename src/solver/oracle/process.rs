//! Runs a program with a time limit and collects what it prints.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::solver::Error;

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `program ARGUMENTS [FILE]`, where the file holds `input`.
pub fn run(
    program: &Path,
    arguments: &[&str],
    input: Option<&[u8]>,
    limit: Duration,
) -> Result<Output, Error> {
    let scratch = tempfile::tempdir().map_err(Error::Scratch)?;
    let [words, stdout, stderr] =
        ["input", "stdout", "stderr"].map(|name| scratch.path().join(name));
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    if let Some(input) = input {
        fs::write(&words, input).map_err(Error::Scratch)?;
        command.arg(&words);
    }
    // Files instead of pipes: they cannot fill up, so nothing has to drain them while we wait.
    command.stdout(File::create(&stdout).map_err(Error::Scratch)?);
    command.stderr(File::create(&stderr).map_err(Error::Scratch)?);
    let cannot_run = |source| Error::CannotRun { program: program.to_owned(), source };
    let mut child = command.spawn().map_err(cannot_run)?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().map_err(cannot_run)? {
            break status;
        }
        if start.elapsed() > limit {
            child.kill().and_then(|()| child.wait()).map_err(cannot_run)?;
            return Err(Error::Hung { program: program.to_owned(), seconds: limit.as_secs() });
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    let read =
        |path| Ok(String::from_utf8_lossy(&fs::read(path).map_err(Error::Scratch)?).into_owned());
    Ok(Output { status, stdout: read(&stdout)?, stderr: read(&stderr)? })
}
