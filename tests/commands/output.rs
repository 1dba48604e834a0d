//! What every command promises about its output: it is complete or absent, and safe for a terminal.

use std::fs;
use std::process::Command;

use crate::common::{Folder, ISALOOM, Ran, finish, sample};

/// Runs a shell script in `folder`, with the command as `$0`.
fn shell(folder: &Folder, script: &str) -> Ran {
    finish(Command::new("sh").args(["-c", script, ISALOOM]).current_dir(folder.path("")), b"")
}

fn count_files(folder: &Folder) -> usize {
    fs::read_dir(folder.path("")).unwrap().count()
}

#[test]
fn a_full_disk_leaves_the_old_output() {
    let folder = Folder::with(&["saxpy.gfx942.co", "saxpy.gfx942.s", "saxpy.bundle"]);
    let old = "saxpy.2.gfx942.co";
    folder.write(old, "before");
    let commands = [
        format!("dis saxpy.gfx942.co -o {old}"),
        format!("dis saxpy.gfx942.co --format source -o {old}"),
        format!("asm saxpy.gfx942.s -o {old}"),
        format!("replace saxpy.bundle saxpy.gfx942.co saxpy.gfx942.co -o {old}"),
        "extract saxpy.bundle -o .".into(),
    ];
    for command in commands {
        // With its signal ignored, a limit on the size of files fails a write as a full disk does.
        shell(&folder, &format!("trap '' XFSZ; ulimit -f 1; \"$0\" {command}"))
            .fails(1, "cannot write");
        assert_eq!((&folder.read(old)[..], count_files(&folder)), (&b"before"[..], 4), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_leaves_the_old_output_and_nothing_else() {
    use std::io::Write;

    let folder = Folder::new();
    folder.write("out", "before");
    let mut command = crate::common::command();
    command.args(["decode", "-t", "gfx942", "-o"]).arg(folder.path("out"));
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so once it is written, output has begun.
    child.stdin.as_ref().unwrap().write_all(&b"000080bf\n".repeat(20_000)).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((&folder.read("out")[..], count_files(&folder)), (&b"before"[..], 1));
}

#[cfg(target_os = "linux")]
#[test]
fn an_expansion_that_outgrows_memory_is_an_error() {
    let folder = Folder::new();
    folder.write("a.s", ".rept 10000000\n.long later, later, later, later\n.endr\nlater:");
    let ran = shell(&folder, "ulimit -v 200000; \"$0\" asm -t gfx942 --raw a.s -o a");
    ran.fails(1, "not enough memory");
}

#[cfg(target_os = "linux")]
#[test]
fn a_repeat_that_will_outgrow_memory_ends_early() {
    let folder = Folder::new();
    let count = "rounds = rounds + 1\n.if rounds == 50000\n.error \"late\"\n.endif\n";
    let branches = "s_branch .Llater\n".repeat(10);
    folder.write("a.s", format!("rounds = 0\n.rept 5000000\n{count}{branches}.endr"));
    let ran = shell(&folder, "ulimit -v 2000000; \"$0\" asm -t gfx942 --raw a.s -o a");
    ran.fails(1, "not enough memory");
    assert!(!ran.err.contains("error: late"), "{}", ran.err);
}

#[test]
fn no_command_passes_on_a_name_s_control_characters() {
    let commands = [
        "dis --lines --live",
        "dis --syntax vendor",
        "dis --format json",
        "dis --format source",
        "info",
        "info --format json",
        "stats",
        "stats --format json",
        "diff old",
        "diff --format json old",
        "cfg --kernel ODD",
    ];
    for file in ["saxpy.lines.gfx942.o", "saxpy.lineinfo.sm_90a.cubin"] {
        let folder = Folder::new();
        folder.write("old", sample(file));
        for name in ["\x1b\nODD", "\u{9b}ODD"] {
            let mut bytes = sample(file);
            for at in memchr::memmem::find_iter(&sample(file), b"saxpy") {
                bytes[at..at + 5].copy_from_slice(name.as_bytes());
            }
            folder.write("new", bytes);
            for command in commands {
                let Ran { out, err, .. } = folder.run(&format!("{command} new"));
                let all = format!("{out}{err}");
                assert!(out.contains("ODD") && !all.contains(name), "{command}, {file}: {all}");
                assert!(!all.contains(['\x1b', '\u{9b}']), "{command}, {file}: {all}");
            }
        }
    }
}
