//! `solve`, with scripts standing in for an nvdisasm that misbehaves. Learning itself is tested in
//! src/solver/tests.rs.

use crate::common::{Folder, Ran, command, finish};

/// Names a version, and rejects the first word of a file with only one, as nvdisasm would.
const PROLOGUE: &str = r#"#!/bin/sh
[ "$1" = --version ] && { echo "Cuda compilation tools, release 1.0, V1.0.0"; exit; }
for file; do :; done
[ $(wc -c < "$file") = 16 ] && { echo "error : Unrecognized operation at address 0x00000000" >&2; exit 1; }
"#;

/// Runs `solve` with `script` as nvdisasm. It must fail and leave the old spec alone.
fn failure(script: Option<&str>, args: &[&str]) -> Ran {
    let folder = Folder::new();
    if let Some(script) = script {
        folder.write_script("nvdisasm", script);
    }
    folder.write("old.isa", "old");
    let mut command = command();
    command.arg("solve").args(args);
    for (option, name) in [("--nvdisasm", "nvdisasm"), ("-o", "old.isa"), ("--cache", "cache")] {
        command.arg(option).arg(folder.path(name));
    }
    let ran = finish(&mut command, b"");
    assert_eq!(folder.read("old.isa"), b"old");
    ran
}

#[test]
fn each_failure_is_named() {
    let sm = ["-t", "sm_90a"];
    let then = |rest: &str| Some(format!("{PROLOGUE}{rest}\n"));
    let cases: [(Option<String>, &[&str], i32, &str); 10] = [
        (None, &sm, 1, "pip install nvidia-cuda-nvdisasm"),
        (Some("#!/bin/sh\necho hello\n".into()), &sm, 1, "it names no version"),
        (
            Some(PROLOGUE.replace("Unrecognized operation at address", "Bad value")),
            &sm,
            1,
            "does not disassemble sm_90a",
        ),
        (then("echo out of memory >&2; exit 3"), &sm, 1, "out of memory"),
        (then("exec sleep 600"), &["-t", "sm_90a", "--timeout", "2"], 1, "gave no answer in 2 s"),
        (then("exit 0"), &sm, 1, "no word as an instruction of sm_90a"),
        (then(""), &["-t", "gfx942"], 1, "`gfx942` is not an NVIDIA target"),
        (then(""), &["-t", "sm_80,SM_80"], 2, "sm_80 is named twice"),
        (
            then(""),
            &["-t", "sm_80", "--from", "tests/samples/saxpy.sm_90a.cubin"],
            1,
            "no code for sm_80",
        ),
        (then(""), &["-t", "sm_80", "--from", "absent.cubin"], 1, "cannot read absent.cubin"),
    ];
    for (script, args, status, message) in cases {
        failure(script.as_deref(), args).fails(status, message);
    }
}
