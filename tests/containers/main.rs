//! `info`, `extract` and `replace` on every kind of container, whole and damaged.

mod build;
mod damage;
mod read;
mod replace;

use std::fs;
use std::process::Command;

use serde_json::Value;

const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";
const GFX1100: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
    folder: tempfile::TempDir,
}

/// Runs a command line in a fresh folder that holds these files.
fn run(line: &str, files: &[(&str, &[u8])]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_isaloom"))
        .args(line.split(' '))
        .current_dir(&folder)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
        folder,
    }
}

impl Run {
    #[track_caller]
    fn succeeds(self) -> Run {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    fn fails(self, message: &str) -> Run {
        assert!(
            self.status == 1 && self.stderr.contains(message),
            "status {}, without {message:?}: {}",
            self.status,
            self.stderr
        );
        self
    }

    fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    /// The contents of the files that `extract` listed.
    fn extracted(&self) -> Vec<Vec<u8>> {
        self.stdout.lines().map(|name| self.file(name)).collect()
    }
}

#[track_caller]
fn entries(file: &[u8]) -> Vec<Value> {
    let run = run("info f --format json", &[("f", file)]).succeeds();
    serde_json::from_str::<Value>(&run.stdout).unwrap()["entries"].as_array().unwrap().clone()
}

/// `target kind compression` for each entry.
#[track_caller]
fn summary(file: &[u8]) -> Vec<String> {
    let words = |entry: &Value| {
        ["target", "kind", "compression"].map(|key| entry[key].as_str().unwrap_or("")).join(" ")
    };
    entries(file).iter().map(|entry| words(entry).trim().to_owned()).collect()
}

#[track_caller]
fn extract(file: &[u8]) -> Vec<Vec<u8>> {
    run("extract f -o out", &[("f", file)]).succeeds().extracted()
}

fn position(bytes: &[u8], part: &[u8]) -> usize {
    memchr::memmem::find(bytes, part).unwrap()
}
