//! `solve`, with scripts standing in for an nvdisasm that misbehaves. Learning itself is tested in
//! src/solver/tests.rs.
#![cfg(all(unix, feature = "solver"))]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// Names a version, and rejects the first word of a file with only one, as nvdisasm would.
const PROLOGUE: &str = r#"#!/bin/sh
[ "$1" = --version ] && { echo "Cuda compilation tools, release 1.0, V1.0.0"; exit; }
for file; do :; done
[ $(wc -c < "$file") = 16 ] && { echo "error : Unrecognized operation at address 0x00000000" >&2; exit 1; }
"#;

/// Runs `solve` with `script` as nvdisasm. It must fail and leave the old spec alone.
fn failure(script: Option<&str>, args: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let (tool, spec) = (folder.path().join("nvdisasm"), folder.path().join("old.isa"));
    if let Some(script) = script {
        fs::write(&tool, script).unwrap();
        fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::write(&spec, "old").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_isaloom"));
    command.arg("solve").args(args).arg("--nvdisasm").arg(tool).arg("-o").arg(&spec);
    let output = command.arg("--cache").arg(folder.path().join("cache")).output().unwrap();
    assert_eq!(fs::read_to_string(spec).unwrap(), "old");
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

// One test, because a script that another thread still has open for writing cannot be run.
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
        let (got, stderr) = failure(script.as_deref(), args);
        assert!(
            got == status && stderr.contains(message),
            "wanted {status}, `{message}`; got {got}, {stderr}"
        );
    }
}
