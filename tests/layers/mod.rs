//! Holds the folders of `src` to the layers in docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

/// Each uses only those in earlier rows.
const LAYERS: [&[&str]; 8] = [
    &["display", "spec", "threads"],
    &["codec"],
    &["family"],
    &["container"],
    &["analysis"],
    &["listing", "assembler", "emulator", "reference", "solver"],
    &["api"],
    &["cli", "playground", "fuzzing"],
];

/// All that the command and the playground may use.
const FRONT: [&str; 3] = ["api", "display", "threads"];

/// The commands that work on the tables themselves, which the library hides.
const ON_TABLES: [&str; 3] = ["src/cli/compare", "src/cli/reference", "src/cli/solve"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let level = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    // Tests may make their inputs with any layer.
    let is_test = |path: &Path| path.ends_with("tests.rs") || path.ends_with("analysis/growth.rs");
    let mut uses = 0;
    for path in sources(Path::new("src")).iter().filter(|path| !is_test(path)) {
        let Some(folder) = path.parent().unwrap().iter().nth(1) else { continue };
        let folder = folder.to_str().unwrap();
        let own = level(folder).unwrap_or_else(|| panic!("{folder} is in no layer"));
        let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = code.filter(|line| !line.trim_start().starts_with("//"));
        for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
            let used = rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
            // What the crate's root exports is the library.
            let other = level(used).or(level("api")).unwrap();
            assert!(other < own || used == folder, "{} uses {used}", path.display());
            let is_front = matches!(folder, "cli" | "playground")
                && !ON_TABLES.iter().any(|tool| path.with_extension("").starts_with(tool));
            let is_allowed = used == folder || FRONT.contains(&used) || level(used).is_none();
            assert!(!is_front || is_allowed, "{} reaches below the library", path.display());
            uses += 1;
        }
    }
    assert!(uses > 100);
}
