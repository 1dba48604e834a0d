//! Listings pasted into `asm`, `encode` and `decode`.

use crate::common::{Folder, Ran, isaloom, isaloom_with};

fn try_assemble(target: &str, source: &str) -> Result<String, Ran> {
    let folder = Folder::new();
    folder.write("pasted.s", source);
    let ran = folder.run(&format!("asm --raw -t {target} pasted.s -o code"));
    let hex = || hex::encode(folder.read("code"));
    if ran.status == 0 { Ok(hex()) } else { Err(ran) }
}

#[track_caller]
fn assemble(target: &str, source: &str) -> String {
    try_assemble(target, source).unwrap()
}

fn encode(target: &str, lines: &str) -> String {
    isaloom_with(&["encode", "-t", target], lines.as_bytes()).ok().replace('\n', "")
}

const CUOBJDUMP: &str = "
\t\tFunction : spin
        /*0040*/                   LDS R0, [R1] ;     /* 0x0000000001007984 */
                                                      /* 0x000ea40000000800 */
        /*0050*/               @P0 BRA 0x40 ;         /* 0xfffffffc00f80947 */
                                                      /* 0x004fea000383ffff */
";
const LOAD: &str = "top: [B------:R-:W2:-:S02] LDS R0, [R1] ;\n";
const BRANCH: &str = "[B--2---:R-:W-:-:S05] @P0 BRA `(top) ;\n";

const LLVM_OBJDUMP: &str = "
0000000000001900 <spin>:
\ts_nop 1                      // 000000001900: BF800001
\ts_cbranch_scc0 65534         // 000000001904: BF84FFFE <spin>
";

const OBJDUMP: &str = "
4000000000000100:\t01 00 00 00 01 00 \t[MII]       nop.m 0x0
4000000000000106:\t00 00 00 02 00 00 \t            nop.i 0x0
400000000000010c:\t00 00 04 00       \t            nop.i 0x0;;
4000000000000110:\t11 00 00 00 01 00 \t[MIB]       nop.m 0x0
4000000000000116:\t00 00 00 02 00 00 \t            nop.i 0x0
400000000000011c:\tf0 ff ff 48       \t            br.few 4000000000000100 <spin>;;
";

#[test]
fn the_bytes_give_what_the_text_leaves_open() {
    let wanted = assemble("sm_90a", &format!("{LOAD}{BRANCH}"));
    assert_eq!(assemble("sm_90a", CUOBJDUMP), wanted);
    assert_eq!(encode("sm_90a", CUOBJDUMP), wanted);
    let row = "   0: 1209460200d88184     icmpsel          seq, r2, r3, 0, u12, r4";
    assert_eq!([assemble("g13", row), encode("g13", row)], ["1209460200d88184"; 2]);
    assert_eq!(assemble("g13", "8: ffff <disassembly failed>"), "ffff");
}

#[test]
fn edited_text_wins_over_its_bytes() {
    assert_eq!(assemble("g13", "0: 1209460200d88184 stop"), "8800");
    assert_eq!(encode("gfx942", &LLVM_OBJDUMP.replace("s_nop 1", "s_nop 2")), "020080bffeff84bf");
    let controlled = CUOBJDUMP.replace("LDS", "[B------:R-:W2:Y:S09] LDS");
    let wanted = format!("{}{BRANCH}", LOAD.replace("-:S02", "Y:S09"));
    assert_eq!(assemble("sm_90a", &controlled), assemble("sm_90a", &wanted));
}

#[test]
fn a_branch_follows_the_line_that_it_names() {
    let nop = "[B------:R-:W-:Y:S01] NOP ;\n";
    let grown = CUOBJDUMP.replace("        /*0050*/", &format!("{nop}/*0050*/"));
    assert_eq!(assemble("sm_90a", &grown), assemble("sm_90a", &format!("{LOAD}{nop}{BRANCH}")));
    let grown = LLVM_OBJDUMP.replace("\ts_cbranch", "s_nop 7\n s_cbranch");
    assert_eq!(assemble("gfx942", &grown), "010080bf070080bffdff84bf");
    let gdb = "Dump of assembler code for function spin:
        => 0x00007ffff7e01900 <+0>:\ts_nop 1
           s_nop 7
           0x00007ffff7e01904 <+4>:\ts_cbranch_scc0 65534 # 0x7ffff7e01900 <spin>
        End of assembler dump.";
    assert_eq!(assemble("gfx942", gdb), "010080bf070080bffdff84bf");
    let bundle = "[MII] nop.m 0 | nop.i 0 | nop.i 0;;\n";
    let grown = OBJDUMP.replace("4000000000000110", &format!("{bundle}4000000000000110"));
    let wanted = format!("top: {bundle}{bundle}[MIB] nop.m 0 | nop.i 0 | br.few top;;");
    assert_eq!(assemble("ia64", &grown), assemble("ia64", &wanted));
}

#[test]
fn a_new_line_may_name_a_listed_address() {
    let jump = "[B------:R-:W-:-:S05] BRA";
    let wanted = format!("{jump} `(top) ;\n{LOAD}{BRANCH}");
    let pasted = format!("{jump} 0x40 ;\n{CUOBJDUMP}");
    assert_eq!(assemble("sm_90a", &pasted), assemble("sm_90a", &wanted));
}

#[test]
fn each_function_has_its_own_addresses() {
    let second = CUOBJDUMP.replace("Function : spin", "");
    let both = assemble("sm_90a", &format!("{CUOBJDUMP}{second}"));
    assert_eq!(both, assemble("sm_90a", CUOBJDUMP).repeat(2));
}

#[test]
fn what_cannot_be_known_is_an_error() {
    let error = |target, source: &str, message| {
        try_assemble(target, source).unwrap_err().fails(1, message);
    };
    error("sm_90a", &CUOBJDUMP.replace("BRA 0x40", "BRA 0x30"), "0x30, and no line");
    error("gfx942", &LLVM_OBJDUMP.replace("65534", "1"), "0x190c, and no line");
    let twice = CUOBJDUMP.replace("BRA 0x40", "BRA 0x50") + "/*0050*/ NOP ;";
    error("sm_90a", &twice, "0x50, and more than one line");
    error("gfx942", &format!("{LLVM_OBJDUMP}\t\t...\n"), "`-z`");
    error("g13", "8: 3800", "bytes but no instruction");
}

#[test]
fn decode_reads_whole_listings() {
    let decode =
        |target, lines: &str| isaloom_with(&["decode", "-t", target], lines.as_bytes()).ok();
    assert_eq!(decode("gfx942", LLVM_OBJDUMP), "s_nop 1\ns_cbranch_scc0 65534\n");
    assert!(decode("sm_90a", CUOBJDUMP).ends_with("[B--2---:R-:W-:-:S05] @P0 BRA 0x40 ;\n"));
    let bundles = decode("ia64", OBJDUMP);
    assert!(bundles.lines().count() == 2 && bundles.ends_with("br.few 0x4000000000000100;;\n"));
    assert_eq!(encode("ia64", OBJDUMP), assemble("ia64", OBJDUMP));
}

#[test]
fn encode_and_asm_read_the_same_lines() {
    for (target, line) in [
        ("gfx942", "v_add_f32\u{a0}v0, v[1+2], v2"),
        ("gfx942", "again: s_movk_i32 s0, max(1, 3) | 8"),
        ("gfx942", "s_branch . + 8"),
        ("gfx942", ".long 1 << 4, 7"),
        ("sm_90a", "[B------:R-:W-:Y:S04] IADD3 R0, R1, 4 * 4, RZ ;"),
        ("ia64", "[MII] adds r1 = 2 * 3, r2 | nop.i 0 | nop.i 0"),
    ] {
        assert_eq!(encode(target, line), assemble(target, line), "{line}");
    }
    assert!(isaloom(&["encode", "-t", "gfx942", "..."]).out.contains("`-z`"));
    assert_eq!(assemble("gfx942", ".ascii\u{a0}\"\u{a0}\""), "c2a0");
}
