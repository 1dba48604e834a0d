//! The description language. The cases are comments in the specs under `tests/specs`.

use std::fs;
use std::path::Path;

use crate::common::{Folder, isaloom, isaloom_with};

fn specs(folder: &str) -> Vec<(String, String)> {
    let paths = fs::read_dir(Path::new("tests/specs").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let specs: Vec<_> =
        paths.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect();
    assert!(!specs.is_empty());
    specs
}

#[test]
fn each_faulty_spec_gets_its_error_at_its_line() {
    for (path, text) in specs("error") {
        let message = text.lines().next().unwrap().strip_prefix("// error: ").unwrap();
        let line = 1 + text.lines().position(|line| line.ends_with("// here")).unwrap();
        let ran = isaloom(&["targets", "--spec", &path]);
        let place = ran.err.lines().nth(1).unwrap_or_default();
        assert!(
            place.contains(&format!("{path}:{line}:")),
            "{path}: expected line {line}:\n{}",
            ran.err
        );
        ran.fails(1, message);
    }
}

fn check_cases(path: &str, text: &str) {
    let target = if text.contains("target new") { "newer" } else { "toy" };
    let run = |command: &[&str], item: &str| {
        isaloom(&[command, &["--spec", path, "-t", target, "--", item]].concat())
            .out
            .trim()
            .to_owned()
    };
    let mut cases = 0;
    for (kind, case) in text.lines().filter_map(|line| line.split_once(' ')) {
        let (hex, spelled) =
            case.split_once(' ').map_or(("", ""), |(hex, spelled)| (hex, spelled.trim()));
        match kind {
            "//=" => assert_eq!(
                (run(&["decode"], hex), run(&["encode"], spelled)),
                (spelled.into(), hex.into()),
                "{path}"
            ),
            "//<" => assert_eq!(run(&["encode"], spelled), hex, "{path}: {spelled}"),
            "//>" => assert_eq!(run(&["decode", "--syntax", "vendor"], hex), spelled, "{path}"),
            "//!" => {
                let (spelled, message) = case.split_once("=> ").unwrap();
                let error = run(&["encode"], spelled);
                assert!(
                    error.starts_with("error: ") && error.contains(message),
                    "{path}: `{spelled}` gave {error}"
                );
            }
            _ => continue,
        }
        cases += 1;
    }
    assert!(cases > 0, "{path} has no case");
}

#[test]
fn each_sound_spec_passes_its_cases() {
    for (path, text) in specs("ok") {
        check_cases(&path, &text);
    }
}

#[test]
fn a_spec_may_be_saved_by_windows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.isa");
    let text = fs::read_to_string("tests/specs/ok/generations.isa").unwrap();
    let saved = [
        format!("\u{feff}{}", text.replace("\n  ", "\n\t").replace('\n', " \r\n")).into_bytes(),
        [b"// gr\xf6\xdfer\r", text.replace('\n', "\r").as_bytes()].concat(),
    ];
    for bytes in saved {
        fs::write(&path, bytes).unwrap();
        check_cases(path.to_str().unwrap(), &text);
    }
}

#[test]
fn text_in_another_encoding_is_named() {
    let folder = Folder::new();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    folder.write("wide", utf16("\u{feff}target toy\r\n"));
    folder.run("targets --spec wide").fails(1, "UTF-16");
    folder.run("asm wide -o out").fails(1, "UTF-16");
    let ran = isaloom_with(&["decode", "-t", "gfx942"], &utf16("\u{feff}000080bf\r\n"));
    assert!(ran.status == 1 && ran.out.lines().all(|line| line.contains("UTF-16")), "{ran:?}");
    folder.write("latin", b"target toy\nform \"\xb5op\" len=1 7:0=0\n");
    folder.run("targets --spec latin").fails(1, "not UTF-8");
}

#[test]
fn every_short_word_of_the_sound_specs_survives() {
    for (path, text) in specs("ok") {
        let target = if text.contains("target new") { "new" } else { "toy" };
        let words: String =
            (0..=u16::MAX).step_by(3).map(|word| format!("{word:04x}0100\n")).collect();
        let run = |command: &str, input: &str| {
            isaloom_with(&[command, "--spec", &path, "-t", target], input.as_bytes()).ok()
        };
        assert!(run("encode", &run("decode", &words)) == words, "{path}");
    }
}

#[test]
fn the_manual_s_first_spec_compiles() {
    let page = fs::read_to_string("docs/language.md").unwrap();
    let spec = page.split("```isa\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("toy.isa"), spec).unwrap();
    assert_eq!(
        isaloom(&["decode", "--spec", folder.path().to_str().unwrap(), "2103"]).ok(),
        "sub.sat r1, r2\n"
    );
}

#[test]
fn deep_nesting_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("deep.isa");
    fs::write(
        &path,
        format!("target toy\nlet Deep = {}0{}\n", "(".repeat(100_000), ")".repeat(100_000)),
    )
    .unwrap();
    isaloom(&["targets", "--spec", path.to_str().unwrap()]).fails(1, "nests more than 256 deep");
}
