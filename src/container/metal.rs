//! Metal binary archives: a fat file whose Apple GPU slice holds a Mach-O for each shader stage.
//!
//! The layout is as applegpu's extractor reads it.

use std::ops::Range;

use object::read::macho::MachOFile64;
use object::{Endianness, Object, ObjectSection};

use super::bytes::{self, Budget, field};
use super::{
    CodeObject, CodeSection, Entry, EntryKind, Format, Result, Symbol, SymbolKind, identify,
};

pub const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe";
const FAT: u32 = 0xcbfe_babe;
const APPLE_GPU: u32 = 0x100_0013;
const AIR: u32 = 0x100_0017;
/// The CPU subtypes that name a GPU, as macOS's `file` has them. 0 names none.
const GPUS: [(&[u32], &str); 2] = [(&[0, 290, 322, 530, 562, 594], "g13"), (&[275], "g15")];
/// The file type of a dynamic library, whose `__text` is a Mach-O of its own.
const GPU_DYLIB: u64 = 0xe;
const STAGES: [&str; 3] = ["__vertex", "__fragment", "__compute"];

pub fn is_fat(bytes: &[u8]) -> bool {
    bytes.starts_with(&FAT.to_be_bytes()) || bytes.starts_with(&FAT.to_le_bytes())
}

fn processor(bytes: &[u8]) -> Option<u32> {
    Some(field(bytes.strip_prefix(MACH_O)?.get(..4)?, 0, 4) as u32)
}

/// The GPU that a Mach-O's code is for.
fn target(bytes: &[u8]) -> String {
    let header = bytes.get(..12).filter(|_| processor(bytes) == Some(APPLE_GPU));
    // The high byte holds flags.
    let subtype = header.map_or(0, |header| field(header, 8, 3) as u32);
    let known = GPUS.iter().find(|(subtypes, _)| subtypes.contains(&subtype));
    known.map_or_else(|| format!("applegpu-{subtype}"), |(_, name)| (*name).into())
}

/// Whether this is a slice on its own, or a shader taken out of one.
pub fn is_thin(bytes: &[u8]) -> bool {
    matches!(processor(bytes), Some(APPLE_GPU | AIR))
        || bytes.starts_with(MACH_O) && code_object(bytes).is_ok()
}

/// The entries of the fat or thin file that is `range` of `file`.
pub fn entries(file: &[u8], range: Range<usize>) -> Result<Vec<Entry>> {
    let bytes = &file[range.clone()];
    if !is_fat(bytes) {
        return slice_entries(
            file,
            range,
            processor(bytes).filter(|&p| p == AIR).unwrap_or(APPLE_GPU),
        );
    }
    let word = |record: &[u8], at| {
        let little = field(record, at, 4) as u32;
        if bytes[0] == 0xcb { little.swap_bytes() } else { little }
    };
    let count = word(bytes::slice(bytes, 0, 8, "the archive's header")?, 4);
    let budget = Budget::for_file(bytes);
    let mut entries = Vec::new();
    for (index, record) in bytes::slice(bytes, 8, u64::from(count) * 20, "the list of slices")?
        .chunks_exact(20)
        .enumerate()
    {
        let slice =
            bytes::claim_in(&range, word(record, 8).into(), word(record, 12).into(), "the slice");
        budget.spend(slice.as_ref().map_or(0, Range::len))?;
        let found = slice.and_then(|slice| slice_entries(file, slice, word(record, 0)));
        for mut entry in found.unwrap_or_else(|damage| vec![Entry::damaged(range.start, damage)]) {
            let separator = if entry.place.is_empty() { "" } else { ", " };
            entry.place = format!("slice {}{separator}{}", index + 1, entry.place);
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn slice_entries(file: &[u8], range: Range<usize>, processor: u32) -> Result<Vec<Entry>> {
    match processor {
        APPLE_GPU => {}
        AIR => return Ok(vec![Entry::new(EntryKind::Air, "", range)]),
        other => {
            return Ok(vec![Entry::new(EntryKind::Other, &format!("cputype-{other:#x}"), range)]);
        }
    }
    let bytes = &file[range.clone()];
    let (slice, target) = (MachOFile64::<Endianness>::parse(bytes)?, &target(bytes));
    let holders = if field(bytes, 12, 4) == GPU_DYLIB { &["__text"][..] } else { &STAGES };
    let mut entries = Vec::new();
    for section in slice.sections() {
        let stage = section.name().ok().filter(|name| holders.contains(name));
        let (Some(stage), Some((offset, size @ 1..))) = (stage, section.file_range()) else {
            continue;
        };
        let entry = match bytes::claim_in(&range, offset, size, "the section") {
            Ok(stored) => Entry::new(EntryKind::Code, target, stored),
            Err(damage) => Entry::damaged(range.start, damage),
        };
        entries.push(Entry { place: stage.into(), ..entry });
    }
    if entries.is_empty() {
        entries.push(Entry::new(EntryKind::Code, target, range));
    }
    Ok(entries)
}

/// One shader: `_agc.main` and its constant program, in `__text`.
pub fn code_object(bytes: &[u8]) -> Result<CodeObject<'_>> {
    let file = MachOFile64::<Endianness>::parse(bytes)?;
    let budget = Budget::for_file(bytes);
    let symbols = file.symbols().map(|symbol| Symbol::read(&symbol, SymbolKind::Function, &budget));
    let symbols = symbols.collect::<Result<Vec<_>>>()?;
    if processor(bytes) != Some(APPLE_GPU)
        && !symbols.iter().any(|symbol| symbol.name == "_agc.main")
    {
        return Err(identify::foreign(bytes));
    }
    let mut sections = Vec::new();
    if let Some(text) = file.section_by_name("__text") {
        let offset = text.file_range().map_or(0, |(offset, _)| offset);
        sections.push(CodeSection::new(
            "__text".into(),
            text.index().0,
            text.address(),
            offset,
            text.data()?,
        )?);
    }
    let mut object = CodeObject::new(bytes, Format::MachO, target(bytes), sections, symbols);
    object.find_functions();
    for function in object.sections.iter_mut().flat_map(|section| &mut section.functions) {
        function.is_kernel = function.name == "_agc.main";
    }
    Ok(object)
}
