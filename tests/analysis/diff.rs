use super::{Folder, Ran, records, sample};

fn diff(target: &str, old: &str, new: &str, options: &str) -> Ran {
    let folder = Folder::new();
    folder.assemble(target, "old", old);
    folder.assemble(target, "new", new);
    folder.run(format!("diff --raw -t {target} old new {options}").trim_end())
}

fn changed_lines(ran: &Ran) -> Vec<String> {
    let lines = ran.out.lines().filter(|line| line.starts_with(['-', '+']));
    lines.map(|line| format!("{}{}", &line[..1], &line[11..])).collect()
}

const LOOP: &str =
    "s_mov_b32 s0, 0\ntop:\ns_add_u32 s0, s0, 1\nv_mov_b32 v1, s0\ns_cbranch_scc0 top\ns_endpgm";

#[test]
fn moved_code_is_not_a_change() {
    let ran = diff("gfx942", LOOP, &LOOP.replace("v_mov", "s_nop 3\nv_mov"), "");
    assert_eq!((ran.status, changed_lines(&ran)), (1, vec!["+s_nop 3".into()]));
    let summary = "changed  code: 3 -> 4 instructions in loops, -0 +1, 5 -> 6 instructions\n";
    assert!(ran.out.starts_with(summary), "{}", ran.out);
    assert_eq!(diff("gfx942", LOOP, LOOP, "").status, 0);
}

#[test]
fn a_branch_to_another_instruction_is_a_change() {
    let ran = diff("gfx942", LOOP, &format!("top:\n{}", LOOP.replace("top:", "")), "");
    assert_eq!(changed_lines(&ran), ["-s_cbranch_scc0 0x4", "+s_cbranch_scc0 0x0"]);
}

#[test]
fn registers_and_control_codes_can_be_ignored() {
    let old = "[B------:R-:W-:Y:S04] FADD R0, R1, R2 ;\nEXIT ;";
    let status = |from, to, options| diff("sm_90a", old, &old.replace(from, to), options).status;
    assert_eq!(status("R2", "R7", "--ignore-control"), 1);
    assert_eq!(status("R2", "R7", "--ignore-registers"), 0);
    assert_eq!(status("R2", "-R2", "--ignore-registers"), 1);
    assert_eq!(status("S04", "S05", "--ignore-registers"), 1);
    assert_eq!(status("S04", "S05", "--ignore-control"), 0);
}

#[test]
fn return_addresses_and_jump_table_offsets_move_with_the_code() {
    let folder = Folder::with(&["saxpy.sm_90a.cubin"]);
    let source = folder.ok("dis --format source saxpy.sm_90a.cubin");
    folder.write("new.s", source.replacen("S2R R9, SR_TID.X ;", "S2R R9, SR_TID.X ;\nNOP ;", 1));
    folder.ok("asm new.s -o new.cubin");
    let lines = changed_lines(&folder.run("diff saxpy.sm_90a.cubin new.cubin"));
    assert!(lines.len() == 1 && lines[0].ends_with("NOP"), "{lines:?}");
}

#[test]
fn functions_are_matched_by_name_and_target() {
    let folder = Folder::with(&["saxpy.gfx942.co", "saxpy.bundle"]);
    let source = String::from_utf8(sample("saxpy.gfx942.s")).unwrap();
    folder.write("renamed.s", source.replace("saxpy", "axpy"));
    folder.ok("asm renamed.s -o renamed.co");
    let statuses = |line: &str| {
        let all = records(&folder.run(&format!("{line} --format json")).out);
        all.iter().map(|record| record["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(statuses("diff saxpy.gfx942.co renamed.co"), "removed same added");
    assert_eq!(statuses("diff saxpy.gfx942.co renamed.co --kernel axpy"), "same");
    assert_eq!(statuses("diff saxpy.gfx942.co saxpy.bundle"), "same same added added");
}

fn diff_edited(name: &str, edit: impl Fn(&str) -> String, options: &str) -> Ran {
    let folder = Folder::with(&[name]);
    let source = folder.ok(&format!("dis --format source {name}"));
    assert_ne!(edit(&source), source);
    folder.write("new.s", edit(&source));
    folder.ok("asm new.s -o new");
    folder.run(format!("diff {name} new {options}").trim_end())
}

#[test]
fn resources_are_compared() {
    let more = |source: &str| source.replacen(".registers 14", ".registers 99", 1);
    let ran = diff_edited("saxpy.sm_90a.cubin", more, "");
    assert!(ran.status == 1 && ran.out.contains("14 -> 99 registers"), "{}", ran.out);
    let ran = diff_edited("saxpy.sm_90a.cubin", more, "--ignore-registers");
    assert!(ran.ok().ends_with("the files differ, but only in what was not compared\n"));
    let flushing = |source: &str| source.replacen("denorm_mode_32 3", "denorm_mode_32 0", 1);
    let ran = diff_edited("saxpy.gfx942.co", flushing, "");
    assert!(ran.out.contains("3 -> 0 .amdhsa_float_denorm_mode_32"), "{}", ran.out);
}

#[test]
fn a_jump_table_is_compared_by_where_it_leads() {
    let swapped = |source: &str| {
        let entries: Vec<&str> = source.lines().filter(|l| l.starts_with("\t.long .L")).collect();
        source.replacen(&entries[..2].join("\n"), &[entries[1], entries[0]].join("\n"), 1)
    };
    let lines = changed_lines(&diff_edited("saxpy.sm_90a.cubin", swapped, ""));
    assert!(!lines.is_empty() && lines.iter().all(|line| line.contains(".long")), "{lines:?}");
}

#[test]
fn an_address_is_compared_by_what_it_names() {
    let folder = Folder::new();
    let build = |name: &str, padding: &str, symbol: &str| {
        let source = format!(
            ".text
            .type caller,@function
            caller:
            s_getpc_b64 s[0:1]
            s_add_u32 s0, s0, {symbol}@rel32@lo+4
            s_addc_u32 s1, s1, {symbol}@rel32@hi+12
            s_setpc_b64 s[0:1]
            .size caller, .-caller
            {padding}
            .type f,@function
            f: s_endpgm
            .type g,@function
            g: s_endpgm
            .rodata
            a: .long 1
            b: .long 1"
        );
        folder.write("k.s", source);
        folder.ok(&format!("asm -t gfx942 k.s -o {name}"));
    };
    for (old, new, padding, status) in
        [("f", "f", "s_nop 0", 0), ("a", "a", "s_nop 0", 0), ("f", "g", "", 1), ("a", "b", "", 1)]
    {
        build("old", "", old);
        build("new", padding, new);
        assert_eq!(folder.run("diff old new").status, status, "{old} and {new}");
    }
}

#[test]
fn entries_that_are_not_decoded_are_compared_as_bytes() {
    let folder = Folder::with(&["saxpy.zstd.fatbin"]);
    let ptx = folder.ok("extract saxpy.zstd.fatbin -t sm_80 -o .");
    folder.write("new.ptx", [folder.read(ptx.trim()), b"// edited\n".into()].concat());
    folder.ok(&format!("replace saxpy.zstd.fatbin {} new.ptx -o new", ptx.trim()));
    folder.ok("diff saxpy.zstd.fatbin saxpy.zstd.fatbin");
    let ran = folder.run("diff saxpy.zstd.fatbin new");
    assert!(ran.status == 1 && ran.out.contains("changed  sm_80 PTX"), "{}", ran.out);
}
