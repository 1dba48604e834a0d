//! Runs the built command.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    /// Checks the exit status, and that standard error has `message`.
    #[track_caller]
    pub fn fails(self, status: i32, message: &str) {
        assert!(
            self.status == Some(status) && self.err.contains(message),
            "{:?}: {}",
            self.status,
            self.err
        );
    }
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_isaloom"))
}

pub fn isaloom(args: &[impl AsRef<OsStr>]) -> Ran {
    isaloom_with(args, b"")
}

pub fn isaloom_with(args: &[impl AsRef<OsStr>], input: &[u8]) -> Ran {
    let mut child = command()
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}
