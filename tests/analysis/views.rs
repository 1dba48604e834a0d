//! `cfg`, `stats`, and the margins of `dis`.

use serde_json::json;

use super::{Folder, records};

const NESTED: &str = "
    s_mov_b32 s0, 0
outer:
    s_mov_b32 s1, 0
inner:
    scratch_store_dword off, v0, s1
    s_add_u32 s1, s1, 4
    s_cbranch_scc0 inner
    s_add_u32 s0, s0, 1
    s_cbranch_scc0 outer
    s_endpgm";

fn live(listing: &str) -> Vec<&str> {
    listing.lines().filter_map(|line| Some(line.split_once("// live")?.1.trim())).collect()
}

#[test]
fn nested_loops_are_marked_and_counted() {
    let folder = Folder::new();
    folder.assemble("gfx942", "code", NESTED);
    let graph = &records(&folder.ok("cfg --raw -t gfx942 code --format json"))[0];
    let blocks = graph["blocks"].as_array().unwrap().iter();
    let loops: Vec<_> =
        blocks.map(|b| json!([b["address"], b["loop_header"], b["loop_depth"]])).collect();
    assert_eq!(
        json!(loops),
        json!([[0, null, 0], [4, 4, 1], [8, 8, 2], [24, 4, 1], [32, null, 0]])
    );
    let dot = folder.ok("cfg --raw -t gfx942 code");
    assert!(dot.contains("b18 -> b4 [color=red") && dot.contains("b18 -> b20\n"), "{dot}");
    let stats = &records(&folder.ok("stats --raw -t gfx942 code --format json"))[0];
    let numbers =
        ["size", "instructions", "loops", "loop_depth", "scratch_accesses"].map(|key| &stats[key]);
    assert_eq!(json!(numbers), json!([36, 8, 2, 2, 1]));
    assert_eq!(json!([stats["mix"]["scalar"], stats["peak_live"]["s"]]), json!([4, 2]));
}

#[test]
fn a_cubin_has_jump_table_and_call_edges_and_no_padding() {
    let folder = Folder::with(&["saxpy.sm_90a.cubin"]);
    let graph = &records(&folder.ok("cfg saxpy.sm_90a.cubin --kernel apply --format json"))[0];
    let edges = |mnemonic: &str| {
        let mut blocks = graph["blocks"].as_array().unwrap().iter();
        blocks.find(|block| block["instructions"].to_string().contains(mnemonic)).unwrap()["edges"]
            .clone()
    };
    assert_eq!(edges("BRX").as_array().unwrap().len(), 8);
    assert_eq!(edges("CALL")[1], json!({"to": 0x3d0, "kind": "call", "back": false}));
    let stats = records(&folder.ok("stats saxpy.sm_90a.cubin --format json"));
    assert_eq!(
        json!([stats[0]["loops"], stats[1]["loops"], stats[1]["instructions"]]),
        json!([0, 1, 24])
    );
}

#[test]
fn a_long_jump_is_followed() {
    let folder = Folder::new();
    let source =
        "top:\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, -4\ns_addc_u32 s5, s5, -1\ns_setpc_b64 s[4:5]";
    folder.assemble("gfx942", "code", source);
    assert_eq!(records(&folder.ok("stats --raw -t gfx942 code --format json"))[0]["loops"], 1);
}

#[test]
fn a_name_stays_text_in_a_graph() {
    let folder = Folder::new();
    let mut file = super::sample("saxpy.gfx942.co");
    for at in 0..file.len() - 5 {
        if &file[at..at + 5] == b"saxpy" {
            file[at..at + 5].copy_from_slice(b"\"]&\x1b\\");
        }
    }
    folder.write("odd.co", file);
    assert!(folder.ok("cfg odd.co").contains(r#"label="\"]&amp;\\u{1b}\\ (gfx942)\l""#));
}

#[test]
fn live_registers_go_round_loops() {
    let folder = Folder::new();
    let source = "MOV R2, 0x0 ;\ntop:\nMOV R3, 0x1 ;\nISETP.NE.AND P0, PT, R2, R3, PT ;\n@P0 BRA top ;\nEXIT ;";
    folder.assemble("sm_90a", "code", source);
    let listing = folder.ok("dis --live --raw -t sm_90a code");
    assert_eq!(live(&listing), ["2 R1-R2", "3 R1-R3", "3 R1-R3 P0", "2 R1-R2 P0", "1 R1"]);
}

#[test]
fn only_the_vendors_rules_lose_a_value_at_a_guarded_write() {
    let folder = Folder::new();
    let source = "MOV R2, 0x0 ;\nBRA a ;\na:\n@P0 MOV R2, 0x1 ;\nBRA b ;\nb:\nMOV R3, R2 ;\nEXIT ;";
    folder.assemble("sm_90a", "code", source);
    assert_eq!(live(&folder.ok("dis --live --raw -t sm_90a code"))[1], "2 R1-R2 P0");
    assert_eq!(live(&folder.ok("dis --live --syntax vendor --raw -t sm_90a code"))[1], "1 R1 P0");
}

#[test]
fn guards_that_agree_or_complete_each_other_end_a_value() {
    let folder = Folder::new();
    for (first, second, is_live) in [
        ("@P0 MOV R2, 0x1 ;\n@!P0 MOV R2, 0x2", "MOV R3, R2", false),
        ("@P0 MOV R2, 0x1", "@P0 MOV R3, R2", false),
        ("@P0 MOV R2, 0x1", "@!P0 MOV R3, R2", true),
        ("@P0 MOV R2, 0x1", "@P0 MOV R3, R2 ;\n@P1 MOV R4, R2", true),
        ("@P0 MOV R2, 0x1 ;\nISETP.NE.AND P0, PT, R0, RZ, PT", "@P0 MOV R3, R2", true),
        ("@P0 MOV R2, 0x1", "@P1 BRA c ;\n@P0 MOV R3, R2 ;\nEXIT ;\nc:\nMOV R3, R2", true),
    ] {
        let source = format!("BRA a ;\na:\n{first} ;\nBRA b ;\nb:\n{second} ;\nEXIT ;");
        folder.assemble("sm_90a", "code", &source);
        let listing = folder.ok("dis --live --raw -t sm_90a code");
        assert_eq!(live(&listing)[0].contains("R2"), is_live, "{listing}");
    }
}

#[test]
fn a_guarded_exit_ends_no_block_under_the_vendors_rules() {
    let folder = Folder::new();
    let source = "MOV R2, 0x0 ;\n@P1 EXIT ;\n@P0 MOV R2, 0x1 ;\nBRA a ;\na:\nMOV R3, R2 ;\nEXIT ;";
    folder.assemble("sm_90a", "code", source);
    assert_eq!(
        live(&folder.ok("dis --live --syntax vendor --raw -t sm_90a code"))[1],
        "2 R1-R2 P0-P1"
    );
}

#[test]
fn a_sass_function_keeps_its_callers_saved_registers_alive() {
    let folder = Folder::new();
    folder.assemble("sm_90a", "code", "MOV R4, RZ ;\nRET.ABS.NODEC R20 0x0 ;");
    assert_eq!(live(&folder.ok("dis --live --raw -t sm_90a code"))[0], "11 R1-R2 R4 R16-R23");
}

#[test]
fn each_call_keeps_only_its_own_registers_alive() {
    let folder = Folder::new();
    let source = "
        s_mov_b32 s8, 0
        s_call_b64 s[30:31], callee
        s_mov_b32 s9, s8
        s_call_b64 s[30:31], callee
        s_mov_b32 s10, s9
        s_endpgm
    callee:
        s_mov_b32 s1, s0
        s_setpc_b64 s[30:31]";
    folder.assemble("gfx942", "code", source);
    let listing = folder.ok("dis --live --raw -t gfx942 code");
    let expected = ["0 s0 s8", "0 s0 s8 s30-s31", "0 s0 s8-s9", "0 s0 s9 s30-s31", "0 s9-s10", "0"];
    assert_eq!(live(&listing)[..6], expected);
}

#[test]
fn source_lines_stand_above_their_code() {
    for (binary, source, code, line) in [
        (
            "saxpy.lineinfo.sm_90a.cubin",
            "saxpy.cu",
            "FFMA R11, R2",
            "saxpy.cu:7  y[i] = a * x[i] + y[i];",
        ),
        ("saxpy.lineinfo.sm_90a.cubin", "saxpy.cu", "BAR.SYNC", "saxpy.cu:16  __syncthreads();"),
        (
            "saxpy.lines.gfx942.o",
            "saxpy.hip",
            " s_barrier",
            "saxpy.hip:22  __builtin_amdgcn_s_barrier();",
        ),
    ] {
        let above = |folder: Folder| {
            let listing = folder.ok(&format!("dis --lines {binary}"));
            let before = listing.split_once(code).unwrap().0;
            before.lines().rfind(|line| line.starts_with("// ")).unwrap().to_owned()
        };
        assert!(above(Folder::with(&[binary, source])).ends_with(line), "{line}");
        assert!(above(Folder::with(&[binary])).ends_with(line.split_once(' ').unwrap().0));
    }
    let ran = Folder::with(&["saxpy.gfx942.co"]).run("dis --lines saxpy.gfx942.co");
    assert!(ran.status == 0 && ran.err.contains("no line table"), "{}", ran.err);
}

#[test]
fn json_has_the_live_registers_and_the_source_line_of_each_instruction() {
    let folder = Folder::with(&["saxpy.lineinfo.sm_90a.cubin"]);
    let command = "dis saxpy.lineinfo.sm_90a.cubin --kernel saxpy --format json";
    let all = records(&folder.ok(&format!("{command} --live --lines")));
    let product = all.iter().find(|record| record["mnemonic"] == "FFMA").unwrap();
    assert_eq!(product["source"]["line"], 7);
    assert!(product["source"]["file"].as_str().unwrap().ends_with("saxpy.cu"));
    assert_eq!(all[0]["live"], json!(["R1"]));
    assert!(!folder.ok(command).contains("\"live\""));
}

#[test]
fn a_listing_can_show_the_ptx_that_a_cubin_holds() {
    let folder = Folder::with(&["saxpy.lineinfo.sm_90a.cubin"]);
    let listing = folder.ok("dis --lines=ptx -k saxpy saxpy.lineinfo.sm_90a.cubin");
    let before_sum = listing.split("FFMA").next().unwrap().lines().nth_back(1).unwrap();
    assert!(before_sum.contains("fma.rn.f32"), "{listing}");
}
