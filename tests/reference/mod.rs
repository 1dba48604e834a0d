//! `reference`, `explain` and `dis --format json`. playground/tests has the tests in a browser.

mod explain;
mod json;
mod meaning;
mod site;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;

use crate::common::{Ran, isaloom_with};

fn run(args: &[&str], input: &str) -> Ran {
    isaloom_with(args, input.as_bytes())
}

/// The output of a command that must succeed.
fn isaloom(args: &[&str]) -> String {
    run(args, "").ok()
}

/// The site of all the built-in targets, which is written once.
fn site() -> &'static Path {
    static SITE: OnceLock<PathBuf> = OnceLock::new();
    SITE.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reference");
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        let output = run(&["reference", "-o", folder.to_str().unwrap()], "");
        // A form that has no page is reported there.
        assert_eq!((output.status, &*output.err), (0, ""));
        folder
    })
}

/// Each built-in target and its family.
fn targets() -> Vec<(String, String)> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.split_whitespace().collect();
        (cells[0].to_owned(), cells[1].to_owned())
    };
    isaloom(&["targets"]).lines().skip(1).map(row).collect()
}

fn catalog(site: &Path, family: &str, target: &str) -> Value {
    serde_json::from_slice(&fs::read(site.join(format!("{family}/targets/{target}.json"))).unwrap())
        .unwrap()
}
