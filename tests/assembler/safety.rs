//! `asm` schedules what is left open, refuses an edit that is wrong, and repairs it with `--fix`.

use std::path::Path;

use isaloom::CodeObject;

use super::{Run, assemble, run, sample, source_of};
use crate::common::Folder;
use crate::emulator::{assert_interprets, assert_multiplies, compiled, objects};

fn fixed(source: &str) -> Run {
    run(Path::new("."), &["asm", "--fix"], "edited.s", source.as_bytes())
}

#[track_caller]
fn assert_clean_and_right(file: &[u8]) {
    let object = &objects(file)[0];
    let findings = object.check().unwrap();
    assert!(
        findings.iter().all(|found| found.severity != isaloom::Severity::Error),
        "{findings:?}"
    );
    assert_multiplies(object, None);
    assert_interprets(object);
}

fn sources(prefix: &str) -> Vec<String> {
    let is_wanted = |object: &&CodeObject| object.target_name().starts_with(prefix);
    compiled().iter().filter(is_wanted).map(|object| object.source().unwrap()).collect()
}

/// `source` with each control code, without its brackets, put through `change`.
fn with_controls(source: &str, change: impl Fn(&str) -> String) -> String {
    let line = |line: &str| match line.split_once("\t[B") {
        Some((label, rest)) => format!("{label}\t{}{}\n", change(&rest[..18]), &rest[19..]),
        None => format!("{line}\n"),
    };
    source.lines().map(line).collect()
}

fn stalls(source: &str) -> usize {
    source.split(":S").filter_map(|rest| rest.split_once(']')?.0.parse::<usize>().ok()).sum()
}

#[test]
fn compiled_kernels_have_no_finding() {
    compiled().iter().for_each(|object| assert!(object.check().unwrap().is_empty()));
}

#[test]
fn sass_without_control_codes_is_scheduled_about_as_ptxas_does_it() {
    for source in sources("sm_") {
        let bare = with_controls(&source, |_| String::new()).replace(".reuse", "");
        let scheduled = assemble(&bare).built();
        assert_clean_and_right(&scheduled);
        assert!(10 * stalls(&source_of(&scheduled)) <= 11 * stalls(&source));
    }
}

#[test]
fn short_stalls_are_refused_and_repaired() {
    for source in sources("sm_") {
        let hasty = with_controls(&source, |control| format!("[B{}01]", &control[..16]));
        let refused = assemble(&hasty);
        assert!(refused.file.is_none() && refused.messages.contains("[short-stall]"));
        assert_clean_and_right(&fixed(&hasty).built());
    }
}

#[test]
fn amd_waits_are_asked_for_and_restored() {
    for source in sources("gfx") {
        let is_wait = |line: &&str| line.contains("\ts_wait") || line.contains("\ts_nop");
        let without: String =
            source.lines().filter(|line| !is_wait(line)).flat_map(|line| [line, "\n"]).collect();
        let refused = assemble(&without);
        assert!(refused.file.is_none() && refused.messages.contains("[missing-wait]"));
        let repaired = fixed(&without).built();
        assert_clean_and_right(&repaired);
        let count = |source: &str| source.lines().filter(is_wait).count();
        assert!(10 * count(&source_of(&repaired)) <= 12 * count(&source));
    }
}

#[test]
fn stops_and_agx_waits_are_restored() {
    let folder = Folder::new();
    let bundle = "{ .mii\nadd r8 = r32, r33\nadd r9 = r8, r33\nnop.i 0;;\n}\nbr.ret.sptk.many rp;;";
    let shader = String::from_utf8(sample("collatz.g13.s")).unwrap();
    let shader = shader.lines().filter(|line| !line.trim().starts_with("wait")).collect::<Vec<_>>();
    for (target, source) in [("ia64", bundle), ("g13", &shader.join("\n"))] {
        folder.write("a.s", source);
        folder.run(&format!("asm --raw -t {target} --check a.s -o a")).fails(1, "[missing-");
        folder.ok(&format!("asm --raw -t {target} --fix a.s -o a"));
        assert_eq!(folder.ok(&format!("check --raw -t {target} a")), "");
    }
}

#[test]
fn fix_raises_register_counts() {
    for (name, line, count) in
        [("saxpy.sm_90a.cubin", "MOV R40, RZ", 43), ("saxpy.gfx942.co", "v_mov_b32 v40, 0", 41)]
    {
        let source = source_of(&sample(name)).replace("\nsaxpy:\n", &format!("\nsaxpy:\n{line}\n"));
        let object = &objects(&fixed(&source).built())[0];
        assert_eq!(object.kernel("saxpy").unwrap().registers, Some(count));
        assert!(object.check().unwrap().is_empty());
    }
}

#[test]
fn a_small_edit_takes_up_padding_and_the_line_table_follows() {
    for (name, line) in [("saxpy.gfx942.co", "s_nop 0"), ("saxpy.sm_90a.cubin", "NOP")] {
        let source = source_of(&sample(name)).replace("\nsaxpy:\n", &format!("\nsaxpy:\n{line}\n"));
        assert_eq!(assemble(&source).built().len(), sample(name).len());
    }
    let folder = Folder::with(&["saxpy.lineinfo.sm_90a.cubin"]);
    let source = folder.ok("dis --format source saxpy.lineinfo.sm_90a.cubin");
    folder.write("edited.s", source.replace("\nsaxpy:\n", "\nsaxpy:\nNOP\nNOP\n"));
    folder.ok("asm edited.s -o edited.cubin");
    let line_of_sum = |file| {
        let listing = folder.ok(&format!("dis --lines --format json -k saxpy {file}"));
        let sum = listing.lines().find(|line| line.contains("FFMA")).unwrap();
        serde_json::from_str::<serde_json::Value>(sum).unwrap()["source"]["line"].as_u64()
    };
    assert_eq!(["saxpy.lineinfo.sm_90a.cubin", "edited.cubin"].map(line_of_sum), [Some(7); 2]);
}

/// Sources that users keep hold these digests, so a later release must make the same.
#[test]
fn a_source_records_its_original_s_findings_by_their_registers_names() {
    let target = isaloom::Target::builtin("gfx942").unwrap();
    let code = target.encode("s_mov_b32 m0, s1 | s_sendmsg 1 | s_endpgm", 0).unwrap();
    let source = target.bare_code(code, 0).unwrap().source().unwrap();
    let mut digest = flate2::Crc::new();
    digest.update(b"wait-statess_mov_b32s1m0s_sendmsgm0");
    let line = source.lines().find(|line| line.starts_with(".original_function")).unwrap();
    assert!(line.ends_with(&format!(", {:#010x}", digest.sum())), "{line}");
}
