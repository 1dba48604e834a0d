//! `isaloom explain`

use super::{isaloom, run};

/// Whether some line has just these words.
fn has_line(sheet: &str, words: &str) -> bool {
    sheet.lines().any(|line| line.split_whitespace().eq(words.split_whitespace()))
}

/// What it draws for bytes that are no instruction.
fn failure(target: &str, hex: &str) -> String {
    let output = run(&["explain", "-t", target, hex], "");
    assert_eq!(output.status, 1);
    output.out
}

#[test]
fn hex_and_text_give_one_diagram() {
    let sheet = isaloom(&["explain", "-t", "gfx942", "v_add_f32 v1, 0x1234, v4"]);
    assert_eq!(sheet, isaloom(&["explain", "-t", "gfx942", "020208FF", "00001234"]));
    assert!(
        sheet.contains("|0 0 0 0 0 0 1|0 0 0 0 0 0 0 1|0 0 0 0 0 1 0 0|0 1 1 1 1 1 1 1 1|"),
        "{sheet}"
    );
    assert!(has_line(&sheet, "c 16:9 4 addend 2 v4 (read)"), "{sheet}");
    assert!(has_line(&sheet, "writes v1"), "{sheet}");
    assert!(!sheet.contains('\x1b'));
}

#[test]
fn control_codes_and_register_pairs_are_explained() {
    let sheet =
        isaloom(&["explain", "-t", "sm_90a", "[B------:R-:W2:-:S04] LDTRAM.AB R6, a[UR4+0x10]"]);
    assert!(sheet.contains("W2  (barrier held until the result is written)"), "{sheet}");
    assert!(has_line(&sheet, "e 71:64 4 address offset 0x10 (read)"), "{sheet}");
    assert!(has_line(&sheet, "writes R6–R7"), "{sheet}");
}

#[test]
fn a_bundle_has_a_diagram_for_each_slot() {
    let sheet =
        isaloom(&["explain", "-t", "ia64", "0x40: [MIB] ld8 r1=[r2] | add r3=r4,r5 | br.few 0x80"]);
    assert_eq!(sheet.matches("MEANING").count(), 3);
    assert!(sheet.contains("0x80"), "{sheet}");
}

#[test]
fn unknown_bytes_get_the_nearest_form() {
    // `stop` is 8800.
    let sheet = failure("g13", "8840");
    assert!(has_line(&sheet, "stop") && sheet.contains("differ at 14."), "{sheet}");
    let sheet = failure("g13", "0e05000224000000");
    assert!(sheet.contains("iadd") && sheet.contains("Bits 43:42, 25:16 hold a value"), "{sheet}");
    assert!(failure("g13", "0e05").contains("It has 8 bytes, and the input ends after 2."));
    assert!(failure("ia64", "0e05").contains("A bundle has 16 bytes"));
}

#[test]
fn bad_text_and_bad_hex_get_their_own_messages() {
    let error = |item| run(&["explain", "-t", "g13", item], "").err;
    assert!(error("iadd r0, r1, r999").contains("r999"));
    assert!(error("0e0").contains("has 3 digits"));
    assert!(error("").contains("expected an instruction"));
}

#[test]
fn any_bytes_are_drawn() {
    let mut random = fastrand::Rng::with_seed(7);
    for target in ["sm_90a", "gfx1201", "g13", "ia64"] {
        for _ in 0..15 {
            let hex: String = (0..random.usize(1..=2) * 16 - random.usize(..2) * 13)
                .map(|_| format!("{:02x}", random.u8(..)))
                .collect();
            let output = run(&["explain", "-t", target, &hex], "");
            assert!(output.err.is_empty() && !output.out.is_empty(), "{target} {hex}: {output:?}");
        }
    }
}
