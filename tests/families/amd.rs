//! The AMD specs, against answers recorded from llvm-mc (see `vectors/amd/remake`).

use std::fs;

use crate::common::{isaloom, isaloom_with};
use serde_json::Value;

const TARGETS: [&str; 7] =
    ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

/// The line that `isaloom ARGS` prints for each item.
fn answers(args: &[&str], items: &[impl AsRef<str>]) -> Vec<String> {
    let input: String = items.iter().flat_map(|item| [item.as_ref(), "\n"]).collect();
    let ran = isaloom_with(args, input.as_bytes());
    let lines: Vec<String> = ran.out.lines().map(String::from).collect();
    assert_eq!(lines.len(), items.len(), "{}", ran.err);
    lines
}

fn table(name: &str) -> Vec<Vec<String>> {
    let text =
        fs::read_to_string(format!("{}/tests/vectors/amd/{name}.tsv", env!("CARGO_MANIFEST_DIR")));
    text.unwrap().lines().map(|line| line.split('\t').map(String::from).collect()).collect()
}

#[test]
fn random_words_agree_with_llvm() {
    for target in TARGETS {
        let rows = table(target);
        assert!(rows.len() > 400, "{target}");
        let (codes, texts): (Vec<&str>, Vec<&str>) =
            rows.iter().map(|row| (&*row[0], &*row[1])).unzip();
        let printed = answers(&["decode", "-t", target, "--syntax", "vendor"], &codes);
        let accepted = answers(&["encode", "-t", target], &texts);
        let rebuilt =
            answers(&["encode", "-t", target], &answers(&["decode", "-t", target], &codes));
        for (index, (code, text)) in codes.iter().zip(&texts).enumerate() {
            assert_eq!(printed[index], *text, "{target} {code}");
            assert_eq!(accepted[index], *code, "{target} {text}");
            assert_eq!(rebuilt[index], *code, "{target} {text}");
        }
    }
}

#[test]
fn what_people_write_assembles_or_is_refused_as_by_llvm() {
    for rows in table("spellings").chunk_by(|a, b| a[0] == b[0]) {
        let texts: Vec<&str> = rows.iter().map(|row| &*row[1]).collect();
        for (row, made) in rows.iter().zip(answers(&["encode", "-t", &rows[0][0]], &texts)) {
            assert_eq!(made.split(':').next().unwrap(), row[2], "{row:?}: {made}");
        }
    }
}

#[test]
fn modifiers_come_in_any_order() {
    let made = answers(
        &["encode", "-t", "gfx942"],
        &[
            "buffer_load_dword v0, v1, s[0:3], 0 offen offset:4 sc0 nt",
            "buffer_load_dword v0, v1, s[0:3], 0 nt offset:4, sc0 offen",
        ],
    );
    assert_eq!(made, ["045052e001000080"; 2]);
}

#[test]
fn a_double_that_needs_its_low_half_is_refused() {
    let made = answers(&["encode", "-t", "gfx942"], &["v_cvt_f32_f64 v0, 0.1"]);
    assert!(made[0].starts_with("error: "), "{made:?}");
}

#[test]
fn bits_that_llvm_drops_have_names() {
    let cases = [
        (
            "gfx942",
            "00008fd301050218",
            "v_pk_add_f16 v0, v1, v2 unused_op_sel_hi:0",
            "v_pk_add_f16 v0, v1, v2",
        ),
        (
            "gfx942",
            "ff02004c9cffffff",
            "v_add_u16_e32 v0, -100, v1",
            "v_add_u16_e32 v0, 0xff9c, v1",
        ),
        ("gfx942", "ffff8cbf", "s_waitcnt 0xffff", "s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(15)"),
        ("gfx90a", "0080a0e000000000", "buffer_wbl2 scc", "buffer_wbl2"),
        (
            "gfx1030",
            "0000d4d402000200",
            "v_cmpx_gt_u32_e64 s2, v0 unused_dst:0",
            "v_cmpx_gt_u32_e64 s2, v0",
        ),
        (
            "gfx1201",
            "004832d501050200",
            "v_add_f16_e64 v0, v1, v2 op_sel:[1,0,0,1]",
            "v_add_f16_e64 v0, v1, v2",
        ),
    ];
    for (target, code, exact, vendor) in cases {
        assert_eq!(answers(&["decode", "-t", target], &[code]), [exact]);
        assert_eq!(answers(&["decode", "-t", target, "--syntax", "vendor"], &[code]), [vendor]);
        assert_eq!(answers(&["encode", "-t", target], &[exact]), [code]);
    }
}

#[test]
fn rdna3_wmma_spells_one_over_two_pi_as_a_double() {
    let text = &answers(&["decode", "-t", "gfx1100"], &["614041cc3bebe31b"])[0];
    assert!(text.ends_with(", 0.15915494309189532"), "{text}");
}

#[test]
fn wave64_widens_lane_masks() {
    let code = ["000011d401050200"];
    assert_eq!(answers(&["decode", "-t", "gfx1100"], &code), ["v_cmp_lt_f32_e64 s0, v1, v2"]);
    assert_eq!(
        answers(&["decode", "-t", "gfx1100", "--wave64"], &code),
        ["v_cmp_lt_f32_e64 s[0:1], v1, v2"]
    );
}

#[test]
fn siblings_have_names_and_older_chips_none() {
    for (target, known) in
        [("gfx1031", true), ("gfx12-generic", true), ("gfx1150", true), ("gfx700", false)]
    {
        let ran = isaloom(&["encode", "-t", target, "s_nop 0"]);
        assert_eq!(ran.status == 0, known, "{target}");
    }
}

#[test]
fn registers_and_counters_include_the_implicit_ones() {
    let cases = [
        ("gfx942", "v_fmac_f32 v0, s1, v2", "v0 s1 v2 exec_lo exec_hi", "v0", None),
        (
            "gfx942",
            "s_and_saveexec_b64 s[0:1], vcc",
            "vcc_lo vcc_hi exec_lo exec_hi",
            "s0+2 exec_lo exec_hi scc",
            None,
        ),
        (
            "gfx942",
            "flat_load_dwordx2 a[2:3], v[4:5]",
            "v4+2 exec_lo exec_hi",
            "a2+2",
            Some("vm/lgkm"),
        ),
        ("gfx1100", "v_cmpx_lt_f32 v1, v2", "v1 v2 exec_lo", "exec_lo", None),
        ("gfx1100", "buffer_atomic_add_u32 v0, off, s[0:3], 0", "v0 s0+4 exec_lo", "", Some("vs")),
        (
            "gfx1100",
            "buffer_atomic_add_u32 v0, off, s[0:3], 0 glc",
            "v0 s0+4 exec_lo",
            "v0",
            Some("vm"),
        ),
        ("gfx1201", "s_load_b64 s[4:5], s[0:1], m0", "s0+2 m0", "s4+2", Some("km")),
    ];
    let names = |registers: &Value| {
        let name = |register: &Value| {
            let first = register["first"].as_u64().map_or(String::new(), |first| first.to_string());
            let count = register["count"]
                .as_u64()
                .filter(|&count| count > 1)
                .map_or(String::new(), |count| format!("+{count}"));
            format!("{}{first}{count}", register["file"].as_str().unwrap())
        };
        registers.as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(" ")
    };
    for (target, text, reads, writes, counter) in cases {
        let hex = &answers(&["encode", "-t", target], &[text])[0];
        let code = hex::decode(hex).unwrap();
        let json =
            isaloom_with(&["dis", "--raw", "--format", "json", "-t", target, "-"], &code).ok();
        let record: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(
            (&*names(&record["reads"]), &*names(&record["writes"])),
            (reads, writes),
            "{text}"
        );
        assert_eq!(record["tags"]["counter"].as_str(), counter, "{text}");
    }
}
