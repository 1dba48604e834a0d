//! `check`, `cfg`, `stats`, `diff`, `dis --live` and `dis --lines`.

mod check;
mod diff;
mod views;

use std::fs;
use std::process::Command;

use serde_json::Value;

/// A scratch folder to run commands in.
struct Folder(tempfile::TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn with(samples: &[&str]) -> Folder {
        let folder = Folder::new();
        samples.iter().for_each(|name| folder.write(name, sample(name)));
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, line: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isaloom"));
        let output = command.args(line.split(' ')).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (out, err) = (text(output.stdout), text(output.stderr));
        Ran { status: output.status.code().unwrap(), out, err }
    }

    /// Standard output, of a command that must succeed.
    #[track_caller]
    fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, 0, "{line}\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// Assembles bare code to the file `name`.
    #[track_caller]
    fn assemble(&self, target: &str, name: &str, source: &str) {
        self.write("source.s", source);
        self.ok(&format!("asm --raw -t {target} source.s -o {name}"));
    }
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn records(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
