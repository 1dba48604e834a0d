//! Runs the built command.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const ISALOOM: &str = env!("CARGO_BIN_EXE_isaloom");

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.out, self.err);
        self.out
    }

    /// Checks the exit status, and that standard error has `message`.
    #[track_caller]
    pub fn fails(&self, status: i32, message: &str) {
        assert!(
            self.status == status && self.err.contains(message),
            "wanted status {status} and `{message}`; got {}: {}",
            self.status,
            self.err
        );
    }
}

pub fn command() -> Command {
    Command::new(ISALOOM)
}

pub fn isaloom(args: &[impl AsRef<OsStr>]) -> Ran {
    isaloom_with(args, b"")
}

pub fn isaloom_with(args: &[impl AsRef<OsStr>], input: &[u8]) -> Ran {
    finish(command().args(args), input)
}

/// Runs `command` to its end, which must not be a signal.
pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let status = output.status.code().unwrap_or_else(|| panic!("{}: {err}", output.status));
    Ran { status, out, err }
}

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new("tests/samples").join(name)).unwrap()
}

/// A scratch folder to run commands in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn with(samples: &[&str]) -> Folder {
        let folder = Folder::new();
        samples.iter().for_each(|name| folder.write(name, sample(name)));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Has a shell write the script. Were it open here, another test's child could inherit it, and
    /// a file that is open for writing cannot be run.
    #[cfg(unix)]
    pub fn write_script(&self, name: &str, text: &str) {
        let write = ["-c", r#"cat > "$0" && chmod +x "$0""#];
        finish(Command::new("sh").args(write).arg(self.path(name)), text.as_bytes()).ok();
    }

    /// Runs `isaloom` with the words of `line`.
    pub fn run(&self, line: &str) -> Ran {
        finish(command().args(line.split(' ')).current_dir(&self.0), b"")
    }

    /// Standard output, of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).ok()
    }

    /// Assembles bare code to the file `name`, whatever its hazards.
    #[track_caller]
    pub fn assemble(&self, target: &str, name: &str, source: &str) {
        self.write("source.s", source);
        self.ok(&format!("asm --raw --allow all -t {target} source.s -o {name}"));
    }
}
