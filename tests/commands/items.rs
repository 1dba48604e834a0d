//! `decode`, `encode` and `targets`.

use crate::common::{isaloom, isaloom_with};

#[test]
fn hex_is_read_as_people_paste_it() {
    let spellings = [
        "00030bd103070200",
        "00 03 0B D1 03 07 02 00",
        "[0x00,0x03,0x0b,0xd1,0x03,0x07,0x02,0x00]",
        "D10B0300 00020703",
        "0x00020703d10b0300",
    ];
    let out = isaloom(&[&["decode", "-t", "gfx942"][..], &spellings].concat()).ok();
    assert_eq!(out, "v_max_f32_e64 v0, |v3|, |v3|\n".repeat(spellings.len()));
}

#[test]
fn nvdisasm_s_words_are_little_endian() {
    let out =
        isaloom(&["decode", "-t", "sm_90a", "/* 0x00000a00ff017b82 */ /* 0x000fe20000000800 */"])
            .ok();
    assert_eq!(out, "[B------:R-:W-:-:S01] LDC R1, c[0x0][0x28] ;\n");
}

#[test]
fn a_bad_item_gets_an_error_in_its_place() {
    let ran = isaloom(&["decode", "-t", "gfx942", "000081bf", "0x123", "xyz", "000080bf"]);
    let lines: Vec<&str> = ran.out.lines().collect();
    assert_eq!((ran.status, lines.len(), lines[0], lines[3]), (1, 4, "s_endpgm", "s_nop 0"));
    assert!(
        lines[1].starts_with("error: `0x123` has 3 digits")
            && lines[2] == "error: `xyz` is not hex",
        "{lines:?}"
    );
}

#[test]
fn standard_input_may_have_comments_blank_lines_a_bom_and_crlf() {
    let input = "\u{feff}S_NOP\t1 ; wait\r\n\r\n// nothing\r\n# nor here\r0x100: s_endpgm // done";
    assert_eq!(
        isaloom_with(&["encode", "-t", "GFX942"], input.as_bytes()).ok(),
        "010080bf\n000081bf\n"
    );
}

#[test]
fn unknown_bytes_are_data_with_one_warning() {
    let ran = isaloom(&["decode", "-t", "gfx942", "ffffffff", "ffffffff01"]);
    assert_eq!(ran.err, "warning: 9 bytes are no known instruction, and are shown as data\n");
    assert_eq!(ran.ok(), ".long 0xffffffff\n.long 0xffffffff | .byte 0x01\n");
}

#[test]
fn an_encoding_error_names_the_operand_and_what_it_takes() {
    let error = |text: &str| isaloom(&["encode", "-t", "gfx942", text]).out;
    assert!(
        error("v_add_f32_e32 v0, v1, v256")
            .contains("operand 3 of `v_add_f32_e32`: found `v256`, expected `v<0..255>`")
    );
    assert!(error("s_movk_i32 s0, 0x10000").contains("operand 2 of `s_movk_i32`: found `0x10000`"));
    assert!(
        error("s_add_u32 s0, 0x1234, 0x5678")
            .contains("operand 3 of `s_add_u32`: `0x5678` differs from an earlier constant")
    );
    assert!(error("v_mov_b23 v0, v1").contains("did you mean `v_mov_b32`?"));
}

#[test]
fn sass_without_a_control_code_waits_for_everything() {
    let hex =
        isaloom(&["encode", "-t", "sm_90a", "NOP ;", "LDS R0, [R1]", "FADD R0, R1.reuse, R2"]).ok();
    let text = isaloom_with(&["decode", "-t", "sm_90a"], hex.as_bytes()).ok();
    let controls: Vec<&str> = text.lines().map(|line| &line[..21]).collect();
    assert_eq!(
        controls,
        ["[B012345:R-:W-:Y:S15]", "[B012345:R1:W0:Y:S15]", "[B012345:R-:W-:-:S11]"]
    );
}

#[test]
fn targets_are_listed_and_suggested() {
    let listed = isaloom(&["targets"]).ok();
    assert!(
        ["sm_90a", "gfx942", "g13", "ia64"]
            .iter()
            .all(|name| listed.lines().any(|line| line.starts_with(name))),
        "{listed}"
    );
    isaloom(&["decode", "-t", "gfx924", "00"]).fails(1, "did you mean `gfx942`?");
    isaloom(&["decode", "00"]).fails(2, "-t TARGET");
}

#[test]
fn a_real_target_that_is_lacking_gets_the_way_to_it() {
    let ran = isaloom(&["decode", "-t", "sm_61", "00"]);
    ran.fails(1, "nvdisasm");
    assert!(!ran.err.contains("did you mean"), "{}", ran.err);
    assert!(isaloom(&["targets"]).ok().contains("MI300"));
}

#[test]
fn specs_add_to_the_built_in_targets() {
    let folder = crate::common::Folder::new();
    for name in ["one", "two"] {
        folder.write(name, format!("target {name}\nform \"{name}\" len=1 7:0=0"));
    }
    for (target, text) in [("one", "one"), ("two", "two"), ("g13", "stop")] {
        let hex = if target == "g13" { "8800" } else { "00" };
        let ran = folder.ok(&format!("decode --spec one --spec two -t {target} {hex}"));
        assert_eq!(ran.trim(), text);
    }
}
