//! `dis --format json`

use std::fs;

use serde_json::{Value, json};

use super::isaloom;

fn records(args: &[&str]) -> Vec<Value> {
    let output = isaloom(&[&["dis", "--format", "json"], args].concat());
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn records_cover_the_code_and_follow_the_schema() {
    let path = "tests/samples/collatz.g13.bin";
    let records = records(&["--raw", "-t", "g13", "--base", "0x100", path]);
    let bytes: String = records.iter().map(|record| record["bytes"].as_str().unwrap()).collect();
    assert_eq!(bytes, hex::encode(fs::read(path).unwrap()));

    let find =
        |mnemonic: &str| records.iter().find(|record| record["mnemonic"] == mnemonic).unwrap();
    let (r3, r5) = (
        json!([{"file": "rh", "first": 6, "count": 2}]),
        json!([{"file": "rh", "first": 10, "count": 2}]),
    );
    let expected = json!({
        "target": "g13", "object": 0, "address": 0x120, "bytes": "7e1546128000", "text": "and r5, r3, 1", "mnemonic": "and",
        "operands": [
            {"text": "r5", "role": "write", "kind": "register", "registers": r5},
            {"text": "r3", "role": "read", "kind": "register", "registers": r3},
            {"text": "1", "role": "read", "kind": "number", "value": 1, "registers": []},
        ],
        "modifiers": [], "reads": r3, "writes": r5, "tags": {"kind": "int"},
    });
    assert_eq!(find("and"), &expected);
    assert_eq!(find("jmp_exec_any")["branch"], 0x120);
}

#[test]
fn data_has_no_mnemonic() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [0x88, 0x40, 0x88, 0x00]).unwrap();
    let records = records(&["--raw", "-t", "g13", file.path().to_str().unwrap()]);
    assert_eq!(
        (&records[0]["mnemonic"], &records[0]["text"]),
        (&Value::Null, &json!(".short 0x4088"))
    );
    assert_eq!(records[1]["mnemonic"], "stop");
}

#[test]
fn records_say_where_in_a_fat_file_they_stand() {
    let records = records(&["tests/samples/saxpy.bundle"]);
    let (first, last) = (&records[0], records.last().unwrap());
    assert_eq!((&first["object"], &last["object"]), (&json!(0), &json!(1)));
    assert_ne!(first["target"], last["target"]);
    assert_eq!(first["section"], ".text");
    assert!(first["function"].is_string());
}

#[test]
fn records_have_modifiers_control_codes_and_values() {
    let folder = crate::common::Folder::new();
    let first = |target: &str, line: &str| {
        folder.assemble(target, "code", line);
        records(&["--raw", "-t", target, folder.path("code").to_str().unwrap()]).remove(0)
    };
    let load = first("sm_90a", "[B-1----:R-:W2:Y:S04] LDG.E.64 R2, desc[UR4][R8.64+0x10] ;");
    assert_eq!(load["modifiers"], json!([{"name": "E"}, {"name": "64"}]));
    assert_eq!(
        load["control"],
        json!({"wait": 2, "read": null, "write": 2, "yields": true, "stall": 4})
    );
    assert_eq!(
        (&load["operands"][1]["kind"], &load["operands"][1]["value"]),
        (&json!("address"), &json!(16))
    );
    let add = first("gfx942", "v_pk_add_f16 v0, -0.5, v0 op_sel:[0,1] clamp");
    let selection = json!({"name": "op_sel", "value": "[0,1]", "numbers": [0, 1]});
    assert_eq!(add["modifiers"], json!([selection, {"name": "clamp"}]));
    assert_eq!(
        (&add["operands"][1]["kind"], &add["operands"][1]["value"]),
        (&json!("float"), &json!(-0.5))
    );
}

#[test]
fn a_spec_s_quotes_and_backslashes_are_escaped() {
    let folder = crate::common::Folder::new();
    let forms = r#"form "say \"{dec 6:0 read}\\" len=1 7=1"#;
    folder.write("toy.isa", format!("framing plain granule=1\ntarget toy\n{forms}\n"));
    folder.write("code", [0x85]);
    let line = folder.ok("dis --spec toy.isa --raw -t toy --format json code");
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["text"], r#"say "5\"#);
}
