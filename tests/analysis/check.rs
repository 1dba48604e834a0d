//! The files in `cases` are named for their target, and hold programs separated by blank lines. A line
//! that must be reported ends with `// finds: ` or `// warns: ` and a part of the finding. No other may be.

use std::fs;

use super::{Folder, records, sample};

fn run_cases(target: &str) {
    let path = format!("{}/tests/analysis/cases/{target}.s", env!("CARGO_MANIFEST_DIR"));
    let (folder, mut faults) = (Folder::new(), Vec::new());
    for case in fs::read_to_string(path).unwrap().split("\n\n") {
        folder.assemble(target, "case", case);
        let ran = folder.run(&format!("check --raw -t {target} case --format json"));
        let marked = |mark, severity| {
            case.lines().filter_map(move |line| Some((line.split_once(mark)?, severity)))
        };
        let expected: Vec<_> =
            marked("// finds: ", "error").chain(marked("// warns: ", "warning")).collect();
        let found = records(&ran.out);
        let agrees =
            |(finding, ((code, part), severity)): (&serde_json::Value, &((&str, &str), &str))| {
                let mnemonic =
                    code.split_whitespace().find(|word| word.starts_with(char::is_alphabetic));
                finding["consumer"]["text"].as_str().unwrap().contains(mnemonic.unwrap())
                    && finding["severity"] == *severity
                    && finding.to_string().contains(part)
            };
        let status = i32::from(case.contains("// finds: "));
        if (found.len(), ran.status) != (expected.len(), status)
            || !found.iter().zip(&expected).all(agrees)
        {
            faults.push(format!("{case}\n=> {}{}", ran.out, ran.err));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn sass_barriers() {
    ["sm_90a", "sm_120a"].into_iter().for_each(run_cases);
}

#[test]
fn amd_counters() {
    ["gfx803", "gfx900", "gfx1100", "gfx1201"].into_iter().for_each(run_cases);
}

#[test]
fn cdna_wait_states() {
    ["gfx90a", "gfx942", "gfx950"].into_iter().for_each(run_cases);
}

#[test]
fn agx_waits() {
    run_cases("g13");
}

#[test]
fn itanium_groups() {
    run_cases("ia64");
}

#[test]
fn compiled_samples_are_clean() {
    let names = ["libsaxpy.so", "saxpy.bundle", "saxpy.relocatable.sm_90a.cubin", "sum.ia64.o"];
    let folder = Folder::with(&names);
    for name in names {
        assert_eq!(folder.ok(&format!("check {name}")), "");
    }
}

#[test]
fn asm_writes_nothing_when_its_check_fails() {
    let source = String::from_utf8(sample("saxpy.gfx942.s")).unwrap();
    let folder = Folder::new();
    folder.write("good.s", &source);
    folder.write("bad.s", source.replacen("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1)", 1));
    folder.ok("asm --check good.s -o good.co");
    let ran = folder.run("asm --check bad.s -o bad.co");
    assert_eq!(ran.status, 1);
    for part in
        ["v8 is read", "bad.s:33", "global_load_dword v8", "v_fmac_f32", "`s_waitcnt vmcnt(0)`"]
    {
        assert!(ran.err.contains(part), "{part}: {}", ran.err);
    }
    assert!(!folder.path("bad.co").exists());
    folder.ok("asm bad.s -o bad.co");
    assert_eq!(folder.run("check bad.co").status, 1);
    assert_eq!(folder.ok("check bad.co --kernel block_sum"), "");
    assert!(folder.run("check bad.co --kernel nothing").err.contains("no function matches"));
}

#[test]
fn a_load_that_is_pending_at_a_local_call_is_only_a_warning() {
    let folder = Folder::with(&["saxpy.sm_90a.cubin"]);
    let listing = folder.ok("dis --format source saxpy.sm_90a.cubin");
    let call = listing.lines().find(|line| line.contains(" CALL.REL")).unwrap();
    let edit = |load: &str| {
        let code = format!("[B------:R-:W5:-:S01] {load} ;\n{call}");
        folder.write("edited.s", listing.replacen(call, &code, 1));
        folder.run("asm --check edited.s -o edited.cubin")
    };
    let ran = edit("S2UR UR60, SR_CTAID.X");
    assert_eq!(ran.status, 0, "{}", ran.err);
    assert!(ran.err.contains("warning") && ran.err.contains("would wait for UR60"), "{}", ran.err);
    let report = folder.ok("check edited.cubin");
    assert!(
        report.starts_with("warning: edited.cubin: ") && report.contains("\n1 warning\n"),
        "{report}"
    );
    assert_eq!(folder.run("check --strict edited.cubin").status, 1);
    assert_eq!(folder.ok("check --strict saxpy.sm_90a.cubin"), "");
    // The callee reads its return address, which is loaded just before the call.
    let address = listing.split_once("RET.REL.NODEC ").unwrap().1.split(' ').next().unwrap();
    assert_eq!(edit(&format!("LDS {address}, [RZ]")).status, 1);
}

#[test]
fn a_local_function_may_leave_its_caller_a_wait() {
    let folder = Folder::with(&["saxpy.sm_90a.cubin"]);
    let source = folder.ok("dis --format source saxpy.sm_90a.cubin");
    let back = source.lines().find(|line| line.contains(" RET.REL")).unwrap();
    let code = format!("[B------:R-:W5:-:S01] S2UR UR60, SR_CTAID.X ;\n{back}");
    folder.write("edited.s", source.replacen(back, &code, 1));
    folder.ok("asm --check edited.s -o edited.cubin");
    assert_eq!(folder.ok("check edited.cubin --kernel $*"), "");
}

/// The assembler refuses such code, so these are patched in.
#[test]
fn flat_scratch_takes_sgprs_only_if_it_is_set_up() {
    let folder = Folder::new();
    for (setup, register, status) in [("s0", 13, 0), ("s0", 14, 1), ("flat_scratch_lo", 13, 1)] {
        let source = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack-\"
            .text
            .type k,@function
            k:
            s_mov_b32 {setup}, 0
            s_movk_i32 s9, 0x1234
            s_endpgm
            .rodata
            .amdhsa_kernel k
            .amdhsa_next_free_vgpr 1
            .amdhsa_next_free_sgpr 10
            .amdhsa_user_sgpr_flat_scratch_init 1
            .end_amdhsa_kernel"
        );
        folder.write("k.s", source);
        folder.ok("asm k.s -o k.co");
        let mut file = folder.read("k.co");
        let at = file.windows(3).position(|bytes| bytes == [0x34, 0x12, 9]).unwrap();
        file[at + 2] = register;
        folder.write("k.co", file);
        assert_eq!(folder.run("check k.co").status, status, "{setup}, s{register}");
    }
}

#[test]
fn registers_beyond_the_declared_count() {
    let folder = Folder::new();
    for (name, target, old, new, fix) in [
        (
            "saxpy.gfx942.co",
            "gfx942",
            "v_ashrrev_i32_e32 v1, 31, v0",
            "v_ashrrev_i32_e32 v40, 31, v0",
            "raise `.amdhsa_accum_offset` to at least 41",
        ),
        (
            "saxpy.sm_90a.cubin",
            "sm_90a",
            "FFMA R11, R2, UR5, R11",
            "FFMA R40, R2, UR5, R11",
            "raise `.registers` to at least 43",
        ),
    ] {
        // The first 8 bytes of SASS have the registers, and not the control code.
        let start = |text: &str| {
            folder.assemble(target, "one", text);
            let bytes = folder.read("one");
            bytes[..bytes.len().min(8)].to_vec()
        };
        let (mut file, old, new) = (sample(name), start(old), start(new));
        let at = file.windows(old.len()).position(|bytes| bytes == old).unwrap();
        file[at..][..new.len()].copy_from_slice(&new);
        folder.write(name, file);
        let found = records(&folder.run(&format!("check {name} --format json")).out);
        let counts = found.iter().filter(|finding| finding["severity"] == "error");
        let counts = counts.filter(|finding| finding["kind"] == "register-count");
        assert!(counts.map(|finding| &finding["fix"]).eq([fix]), "{found:?}");
    }
    let source = String::from_utf8(sample("sum.ia64.s")).unwrap();
    folder.write("frame.s", source.replace("mov r34 = 4", "mov r35 = 4"));
    let ran = folder.run("asm --check -t ia64 frame.s -o frame.o");
    assert!(ran.err.contains("r35 is beyond the 3 registers"), "{}", ran.err);
}

#[test]
fn random_bytes_never_stop_an_analysis() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(8));
    for target in ["sm_90a", "gfx942", "gfx1201", "g13", "ia64"] {
        for (name, len) in [("a", 6001), ("b", 3000)] {
            folder.write(name, (0..len).map(|_| random.u8(..)).collect::<Vec<_>>());
        }
        for command in
            ["check a", "cfg a", "stats a", "dis --live a", "diff --ignore-registers a b"]
        {
            let ran = folder.run(&format!("{command} --raw -t {target}"));
            assert!(
                ran.status <= 1 && !ran.err.contains("error"),
                "{command} {target}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn what_could_not_be_checked_is_a_finding() {
    let folder = Folder::new();
    let kinds = |line: &str| {
        let ran = folder.run(&format!("check {line} --format json"));
        let kinds: Vec<_> = records(&ran.out).iter().map(|found| found["kind"].clone()).collect();
        assert_eq!(ran.status, i32::from(!kinds.is_empty()));
        kinds
    };
    folder.assemble("gfx942", "reached", "s_nop 0\n.long -1, -1\ns_endpgm");
    assert_eq!(kinds("--raw -t gfx942 reached"), ["unknown-instruction"]);
    folder.assemble("gfx942", "passed", "s_endpgm\n.long -1");
    assert!(kinds("--raw -t gfx942 passed").is_empty());
    // The bundle's second code object becomes one for gfx600.
    let mut bundle = sample("saxpy.bundle");
    let object = memchr::memmem::find(&bundle, &sample("saxpy.gfx1100.co")).unwrap();
    bundle[object + 48] = 0x20;
    let name = memchr::memmem::find(&bundle, b"-gfx1100").unwrap();
    bundle[name..][..8].copy_from_slice(b"--gfx600");
    folder.write("mixed", &bundle);
    assert_eq!(kinds("mixed"), ["unknown-target"]);
    assert!(kinds("mixed -t gfx942").is_empty());
    let file = isaloom::Binary::parse(&bundle).unwrap();
    let found: Vec<_> = file.code_objects(None).flat_map(|o| o.unwrap().check().unwrap()).collect();
    assert_eq!((found.len(), found[0].severity), (1, isaloom::Severity::Error));
}

#[test]
fn the_library_returns_warnings() {
    let target = isaloom::Target::builtin("sm_90a").unwrap();
    let code = "[B------:R-:W0:-:S01] LDS R0, [R4] | [B------:R-:W1:-:S02] LDS R1, [R4] | \
        [B-1----:R-:W-:-:S05] FADD R2, R0, R1 | [B------:R-:W-:-:S05] EXIT";
    let found = target.check(&target.encode(code, 0).unwrap(), 0).unwrap();
    assert_eq!((found.len(), found[0].severity), (1, isaloom::Severity::Warning));
}
