//! `compare`, with a script standing in for objdump.

use std::path::Path;

use crate::common::{Folder, ISALOOM, command, finish};

/// Lists a file of bundles as objdump does, with our own text put through the sed script `$EDIT`.
const OBJDUMP: &str = r#"#!/bin/sh
[ "$1" = --version ] && { echo "stand-in 1.0"; exit; }
for file; do :; done
od -An -v -tx1 "$file" | tr -d ' ' | awk '{ printf "0x%x: %s\n", (NR - 1) * 16, $0 }' |
    "$ISALOOM" decode -t ia64 --syntax vendor | sed "$EDIT" |
    awk '{ n = split($0, slot, / \| /); for (i = 1; i <= n; i++) printf "%x:\t\t%s\n", (NR - 1) * 16 + (i - 1) * 6, slot[i] }'
"#;

fn compare(tool: &Path, edit: &str, args: &[&str]) -> (i32, String) {
    let mut command = command();
    command.env("ISALOOM", ISALOOM).env("EDIT", edit);
    let ran = finish(command.args(["compare", "--tool"]).arg(tool).args(args), b"");
    (ran.status, ran.out + &ran.err)
}

#[test]
fn reports_agreement_differences_and_what_is_missing() {
    let folder = Folder::new();
    folder.write_script("objdump", OBJDUMP);
    let tool = folder.path("objdump");
    let samples = ["-t", "ia64", "tests/samples"];

    let (status, report) = compare(&tool, "", &samples);
    assert_eq!(status, 0, "{report}");
    assert!(
        report.contains("ia64 against stand-in 1.0") && report.contains("text     0 differ"),
        "{report}"
    );

    let (status, report) = compare(&tool, "s/br.ret/br.return/", &samples);
    assert_eq!(status, 1, "{report}");
    assert!(report.contains("the tool says") && report.contains("br.return"), "{report}");

    let (status, report) = compare(&tool, "d", &["-t", "ia64", "tests/samples/sum.ia64"]);
    assert_eq!(status, 1, "a tool that reads nothing proves nothing: {report}");

    let (status, report) = compare(&folder.path("absent"), "", &samples);
    assert!(status == 1 && report.contains("--tool"), "{report}");

    let (status, report) = compare(&tool, "", &["docs"]);
    assert!(status == 1 && report.contains("found no code"), "{report}");
}
