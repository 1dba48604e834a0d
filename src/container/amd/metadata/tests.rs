use super::*;
use crate::container::elf::Elf;

fn packed(key: &str, value: Value) -> Vec<u8> {
    let mut note = Vec::new();
    rmpv::encode::write_value(&mut note, &Value::Map(vec![(key.into(), value)])).unwrap();
    note
}

#[test]
fn clangs_note_comes_back_from_its_yaml() {
    let file = Elf::parse(include_bytes!("../../../../tests/samples/saxpy.gfx942.co")).unwrap();
    let note = file.notes(NOTE_OWNER, NOTE_TYPE).unwrap()[0];
    let yaml = to_yaml(note).unwrap();
    assert!(yaml.contains("\n      - { .offset: 4, .size: 4, .value_kind: by_value }\n"), "{yaml}");
    assert_eq!(from_yaml(&yaml.replace('\n', "\r\n")).unwrap(), note);
}

#[test]
fn keys_are_sorted_and_scalars_typed_as_by_llvm() {
    let note = from_yaml("---\nb: [0x100, '7', -1, true, !str 7]\n.name: n\n...\n").unwrap();
    assert_eq!(note, b"\x82\xa5.name\xa1n\xa1b\x95\xcd\x01\x00\x07\xff\xc3\xa17");
}

#[test]
fn any_text_stays_on_its_line() {
    for text in
        ["", "no", "12", "a: b", "x\n.end_amdgpu_metadata", "; # // /*", "\"\\", "\u{1b}[2J", "é😀"]
    {
        let yaml = to_yaml(&packed("key", text.into())).unwrap_or_else(|| panic!("{text:?}"));
        assert_eq!(yaml.lines().count(), 3, "{yaml}");
        assert!(yaml.is_ascii() && !yaml.contains([';', '#', '/', '\u{1b}']), "{yaml}");
    }
}

#[test]
fn bytes_that_yaml_would_change_have_none() {
    assert!(to_yaml(b"\x82\xa1a\x01\xa1b\x01").is_some());
    assert_eq!(to_yaml(b"\x82\xa1b\x01\xa1a\x01"), None, "keys out of order");
    assert_eq!(to_yaml(b"\x81\xa1a\xcc\x01"), None, "a longer number than needed");
    assert_eq!(to_yaml(b"\x81\xa1a\x01\x00"), None, "a byte too many");
    assert_eq!(to_yaml(&[0x91; 100_000]), None, "endless nesting");
}

#[test]
fn a_mistake_names_its_line() {
    let deep = format!("a:\n  {}1", "- ".repeat(100_000));
    let cases = [
        ("a: 1\nb: 2\na: 3", 2, "given twice"),
        ("a: &x 1\nb: *x", 1, "aliases"),
        ("- 1", 0, "one map"),
        (&deep, 1, "nested"),
    ];
    for (yaml, line, message) in cases {
        let error = from_yaml(yaml).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{error:?}");
    }
}
