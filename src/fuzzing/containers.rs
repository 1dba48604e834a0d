//! Checks of the file formats.

use crate::container::amd::{self, Descriptor, TargetId};
use crate::container::nvidia::attribute::Attribute;
use crate::container::{CodeObject, Container, EntryKind, without_final_zeros};
use crate::display::{demangle, printable};

/// Larger entries take long to decompress without being any more interesting.
const LARGEST_ENTRY: u64 = 1 << 20;

/// Any file is read or refused, and what is read is in bounds and safe to print.
pub fn container(data: &[u8]) {
    let file = match Container::parse(data) {
        Ok(file) => file,
        Err(error) => return assert_printable(&error),
    };
    file.require_code().unwrap_or_else(|error| assert_printable(&error));
    for entry in file.entries() {
        assert_printable(entry);
        assert!(!file.lacks_name(entry, |_| true));
        let result = file.load(entry).and_then(|bytes| code_object(&CodeObject::parse(&bytes)?));
        result.unwrap_or_else(|error| assert_printable(&error));
    }
}

fn assert_printable(message: &impl ToString) {
    let message = message.to_string();
    assert_eq!(printable(&message), message);
}

fn code_object(object: &CodeObject) -> crate::container::Result<()> {
    for section in &object.sections {
        assert!(section.functions.is_sorted_by(|a, b| a.range.start < b.range.start));
        for function in &section.functions {
            assert!(!section.bytes[function.range.clone()].is_empty());
            demangle(&function.name);
        }
        for relocation in &section.relocations {
            relocation
                .spelling(relocation.code_address().map(|_| "label"))
                .iter()
                .for_each(assert_printable);
        }
    }
    object.kernels().map(drop)
}

/// As [`container`], and an entry that is replaced reads back, with the others unchanged.
fn replace(data: &[u8]) {
    container(data);
    let contents = |bytes: &[u8]| -> Option<Vec<Option<Vec<u8>>>> {
        let file = Container::parse(bytes).ok()?;
        Some(
            file.entries()
                .iter()
                .map(|entry| {
                    file.load(entry).ok().map(|bytes| without_final_zeros(&bytes).to_vec())
                })
                .collect(),
        )
    };
    let Ok(file) = Container::parse(data) else { return };
    if file.entries().iter().any(|entry| entry.size > LARGEST_ENTRY) {
        return;
    }
    let Some(entry) = file.entries().iter().find(|entry| entry.kind != EntryKind::Host) else {
        return;
    };
    let Ok(old) = file.load(entry) else { return };
    let before = contents(data).expect("it was read before");
    let was = before[entry.number - 1].clone();
    let kept =
        if entry.kind == EntryKind::Code { &old } else { was.as_deref().unwrap_or_default() };
    let new = [kept, b"more"].concat();
    let Ok(replaced) = file.replace(&old, &new) else { return };
    let mut expected = before;
    for entry in &replaced.entries {
        expected[entry.number - 1] = Some(new.clone());
    }
    let after = contents(&replaced.pieces().concat()).expect("the result can be read");
    assert!(expected.iter().flatten().eq(after.iter().flatten()));
}

pub fn fatbin(data: &[u8]) {
    if data.starts_with(b"\x50\xed\x55\xba") {
        replace(data);
    }
}

pub fn bundle(data: &[u8]) {
    if data.starts_with(b"CCOB") || data.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") {
        replace(data);
    }
}

pub fn kpack(data: &[u8]) {
    if data.starts_with(b"KPAK") {
        replace(data);
    }
}

/// A `.nv.info` section is read to its last byte, and its offsets are among its words.
pub fn attributes(data: &[u8]) {
    let Ok(attributes) = Attribute::parse_all(data) else { return };
    let mut read = 0;
    for attribute in attributes {
        let count = attribute.words().len();
        assert!(attribute.offset_words().iter().flatten().all(|&index| index < count));
        read += 4 + attribute.data().len();
    }
    assert_eq!(read, data.len());
}

/// After a target's ELF flags come a descriptor, which its directives give back, and then edits
/// to those directives, of which any that are accepted do so too.
pub fn descriptor(data: &[u8]) {
    let Some((&[machine, features], rest)) = data.split_first_chunk() else { return };
    let Some((bytes, edits)) = rest.split_first_chunk() else { return };
    let Some(target) = TargetId::from_elf(u16::from_le_bytes([machine, features]).into(), 4) else {
        return;
    };
    let comes_back = |descriptor: Descriptor| {
        assert_eq!(Descriptor::build(&target, &descriptor.directives(&target)), Ok(descriptor));
    };
    let mut descriptor = Descriptor(*bytes);
    descriptor.0[Descriptor::ENTRY_OFFSET_AT..][..8].fill(0);
    comes_back(descriptor);

    let mut directives = descriptor.directives(&target);
    for edit in edits.chunks_exact(3) {
        let index = usize::from(edit[0]) % directives.len();
        directives[index].1 = u64::from(edit[1]).rotate_right(edit[2].into());
    }
    Descriptor::build(&target, &directives).into_iter().for_each(comes_back);
}

/// The input is tried as MessagePack and as YAML, and whatever YAML gives can be read again.
pub fn metadata(data: &[u8]) {
    if let Some(yaml) = amd::metadata::to_yaml(data) {
        yaml.lines().for_each(|line| assert_printable(&line));
    }
    match amd::metadata::from_yaml(&String::from_utf8_lossy(data)) {
        Ok(note) => assert!(rmpv::decode::read_value_ref(&mut &note[..]).is_ok()),
        Err(error) => assert_printable(&error),
    }
}
