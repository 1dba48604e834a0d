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
        "extract saxpy.bundle -o . --force".into(),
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

#[test]
fn a_descriptor_is_appended_to() {
    let folder = Folder::new();
    folder.write("log", "earlier\n");
    shell(&folder, "\"$0\" decode -t gfx942 000081bf -o /dev/stdout >> log").ok();
    shell(&folder, "\"$0\" decode -t gfx942 000080bf -o /dev/fd/3 3>> log").ok();
    assert_eq!(folder.read("log"), b"earlier\ns_endpgm\ns_nop 0\n");
}

#[cfg(unix)]
#[test]
fn an_input_is_never_the_output() {
    let folder = Folder::with(&["saxpy.gfx942.co"]);
    folder.write("main.s", ".include \"part.s\"");
    folder.write("part.s", "s_endpgm");
    shell(&folder, "ln saxpy.gfx942.co hard; ln -s saxpy.gfx942.co soft").ok();
    for command in ["dis", "info", "check", "stats", "cfg", "diff hard"] {
        for output in ["saxpy.gfx942.co", "hard", "soft"] {
            folder.run(&format!("{command} saxpy.gfx942.co -o {output}")).fails(1, "also read");
        }
    }
    shell(&folder, "\"$0\" dis saxpy.gfx942.co >> hard").fails(1, "also read");
    shell(&folder, "\"$0\" encode -t gfx942 -o part.s < part.s").fails(1, "also read");
    folder.run("asm -t gfx942 --raw main.s -o part.s").fails(1, "also read");
    assert_eq!(folder.read("saxpy.gfx942.co"), sample("saxpy.gfx942.co"));
    assert_eq!(folder.read("part.s"), b"s_endpgm");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode_and_its_links() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    let mode = || fs::metadata(folder.path("real")).unwrap().permissions().mode() & 0o7777;
    shell(&folder, "ln -s real link").ok();
    folder.ok("decode -t gfx942 000080bf -o link");
    shell(&folder, "chmod 4750 real").ok();
    folder.ok("decode -t gfx942 000081bf -o link");
    assert!(folder.path("link").is_symlink());
    assert_eq!((&folder.read("real")[..], mode()), (&b"s_endpgm\n"[..], 0o4750));
    shell(&folder, "chmod 444 real").ok();
    folder.run("decode -t gfx942 000080bf -o link").fails(1, "read-only");
    assert_eq!(folder.read("real"), b"s_endpgm\n");
}

#[test]
fn extract_keeps_a_file_with_other_contents() {
    let folder = Folder::with(&["saxpy.bundle"]);
    let listed = folder.ok("extract saxpy.bundle -o parts");
    assert_eq!(folder.ok("extract saxpy.bundle -o parts"), listed);
    let entry = listed.lines().next().unwrap();
    folder.write(entry, "my edit");
    folder.run("extract saxpy.bundle -o parts").fails(1, "--force");
    assert_eq!(folder.read(entry), b"my edit");
    folder.ok("extract saxpy.bundle -o parts --force");
    assert_eq!(folder.read(entry), sample("saxpy.gfx942.co"));
}

#[test]
fn one_code_object_replaces_neither_a_container_nor_other_kernels() {
    let folder = Folder::with(&["saxpy.bundle", "saxpy.gfx942.co", "saxpy.gfx942.s"]);
    folder.run("asm saxpy.gfx942.s -o saxpy.bundle").fails(1, "isaloom replace");
    let source = String::from_utf8(sample("saxpy.gfx942.s")).unwrap();
    folder.write("other.s", source.replace("saxpy", "axpy"));
    folder.ok("asm other.s -o other.co");
    let ran = folder.run("replace saxpy.bundle saxpy.gfx942.co other.co -o saxpy.bundle");
    ran.fails(1, "lacks 1 of the old one's kernels: saxpy");
    assert_eq!(folder.read("saxpy.bundle"), sample("saxpy.bundle"));
}

#[cfg(target_os = "linux")]
#[test]
fn sizes_are_judged_before_they_are_made() {
    let folder = Folder::with(&["saxpy.gfx942.co"]);
    let source = folder.ok("dis --format source saxpy.gfx942.co");
    let grown = source.replacen("s_endpgm", ".fill 2000, 4, 0xbf800000\ns_endpgm", 1);
    folder.write("aligned.s", grown.replacen("align=256", "align=0x80000000", 1));
    folder.write("filled.s", ".fill 0x30000000, 4, 1\n.fill 0x30000000, 4, 1");
    let limited = |line| shell(&folder, &format!("ulimit -v 500000; \"$0\" asm {line} -o out"));
    limited("aligned.s").fails(1, "limit of 2 MiB");
    limited("-t gfx942 --raw filled.s").fails(1, "limit of 4 GiB");
}
