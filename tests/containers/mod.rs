//! `info`, `extract` and `replace` on every kind of container, whole and damaged.

mod build;
mod damage;
mod read;
mod replace;

use serde_json::Value;

use crate::common::{Folder, Ran, sample};

const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";
const GFX1100: &str = "hipv4-amdgcn-amd-amdhsa--gfx1100";

/// A run, and the folder with what it wrote.
struct Run {
    ran: Ran,
    folder: Folder,
}

/// Runs a command line in a fresh folder that holds these files.
fn run(line: &str, files: &[(&str, &[u8])]) -> Run {
    let folder = Folder::new();
    files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    Run { ran: folder.run(line), folder }
}

impl Run {
    #[track_caller]
    fn succeeds(self) -> Run {
        assert_eq!(self.ran.status, 0, "{}", self.ran.err);
        self
    }

    #[track_caller]
    fn fails(self, message: &str) -> Run {
        self.ran.fails(1, message);
        self
    }

    fn file(&self, name: &str) -> Vec<u8> {
        self.folder.read(name)
    }

    /// The contents of the files that `extract` listed.
    fn extracted(&self) -> Vec<Vec<u8>> {
        self.ran.out.lines().map(|name| self.file(name)).collect()
    }
}

#[track_caller]
fn entries(file: &[u8]) -> Vec<Value> {
    let run = run("info f --format json", &[("f", file)]).succeeds();
    serde_json::from_str::<Value>(&run.ran.out).unwrap()["entries"].as_array().unwrap().clone()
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
