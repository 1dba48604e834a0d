//! `compare`, with a script standing in for objdump.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

const ISALOOM: &str = env!("CARGO_BIN_EXE_isaloom");

/// Lists a file of bundles as objdump does, with our own text put through the sed script `$EDIT`.
const OBJDUMP: &str = r#"#!/bin/sh
[ "$1" = --version ] && { echo "stand-in 1.0"; exit; }
for file; do :; done
od -An -v -tx1 "$file" | tr -d ' ' | awk '{ printf "0x%x: %s\n", (NR - 1) * 16, $0 }' |
    "$ISALOOM" decode -t ia64 --syntax vendor | sed "$EDIT" |
    awk '{ n = split($0, slot, / \| /); for (i = 1; i <= n; i++) printf "%x:\t\t%s\n", (NR - 1) * 16 + (i - 1) * 6, slot[i] }'
"#;

fn compare(tool: &Path, edit: &str, args: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(ISALOOM);
    command.current_dir(env!("CARGO_MANIFEST_DIR")).env("ISALOOM", ISALOOM).env("EDIT", edit);
    let output = command.args(["compare", "--tool"]).arg(tool).args(args).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn reports_agreement_differences_and_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let tool = folder.path().join("objdump");
    fs::write(&tool, OBJDUMP).unwrap();
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    let samples = ["-t", "ia64", "tests/samples"];

    let (status, report) = compare(&tool, "", &samples);
    assert_eq!(status, Some(0), "{report}");
    assert!(
        report.contains("ia64 against stand-in 1.0") && report.contains("text     0 differ"),
        "{report}"
    );

    let (status, report) = compare(&tool, "s/br.ret/br.return/", &samples);
    assert_eq!(status, Some(1), "{report}");
    assert!(report.contains("the tool says") && report.contains("br.return"), "{report}");

    let (status, report) = compare(&tool, "d", &["-t", "ia64", "tests/samples/sum.ia64"]);
    assert_eq!(status, Some(1), "a tool that reads nothing proves nothing: {report}");

    let (status, report) = compare(&folder.path().join("absent"), "", &samples);
    assert!(status == Some(1) && report.contains("--tool"), "{report}");

    let (status, report) = compare(&tool, "", &["docs"]);
    assert!(status == Some(1) && report.contains("found no code"), "{report}");
}
