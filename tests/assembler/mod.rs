//! `asm`, and `dis --format source`, through the command line.

mod cases;
mod compiled;
mod debug;
mod distances;
mod edits;
mod parts;
mod safety;

use std::fs;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use crate::common::{Folder, command, finish, sample};

fn tests_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// What a command wrote to its `-o` file, if it succeeded, and to standard error.
struct Run {
    file: Option<Vec<u8>>,
    messages: String,
}

impl Run {
    #[track_caller]
    fn built(self) -> Vec<u8> {
        self.file.unwrap_or_else(|| panic!("{}", self.messages))
    }
}

/// Runs `isaloom ARGS INPUT -o OUTPUT` in `folder`.
fn run(folder: &Path, args: &[&str], name: &str, input: &[u8]) -> Run {
    let scratch = Folder::new();
    scratch.write(name, input);
    let (source, output) = (scratch.path(name), scratch.path("output"));
    let ran =
        finish(command().current_dir(folder).args(args).arg(source).arg("-o").arg(&output), b"");
    let file = fs::read(output).ok();
    assert_eq!(ran.status, i32::from(file.is_none()), "{}", ran.err);
    Run { file, messages: ran.err }
}

fn assemble(source: &str) -> Run {
    run(Path::new("."), &["asm"], "edited.s", source.as_bytes())
}

fn source_of(file: &[u8]) -> String {
    let run = run(Path::new("."), &["dis", "--format", "source"], "input", file);
    String::from_utf8(run.built()).unwrap()
}

fn section<'f>(file: &'f [u8], name: &str) -> &'f [u8] {
    let parsed = object::File::parse(file).unwrap();
    parsed.section_by_name(name).unwrap_or_else(|| panic!("no {name}")).data().unwrap()
}
