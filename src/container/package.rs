//! LLVM's offload packages, which OpenMP and `--offload-new-driver` put in `.llvm.offloading`.

use std::ops::Range;

use super::bytes::{self, field, shown};
use super::{Entry, EntryKind, Result, error};

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const RECORD_SIZE: usize = 40;

/// The entries and the length of the package that starts `range` of `file`.
pub fn entries(file: &[u8], range: Range<usize>) -> Result<(Vec<Entry>, usize)> {
    let header = bytes::slice(&file[range.clone()], 0, 32, "the offload package's header")?;
    // Version 2 may have several entries, and gives each property's value a size.
    let (count, property_size) = match field(header, 4, 4) {
        1 => (1, 16),
        2 => (field(header, 24, 8), 24),
        version => {
            return Err(error!(
                "the offload package has version {version}; versions 1 and 2 are known"
            ));
        }
    };
    let package =
        bytes::slice(&file[range.clone()], 0, field(header, 8, 8), "the offload package")?;
    let size = count.saturating_mul(RECORD_SIZE as u64);
    let records =
        bytes::slice(package, field(header, 16, 8), size, "the package's list of entries")?;
    let entries = records.chunks_exact(RECORD_SIZE).map(|record| {
        let mut entry = entry(package, record, property_size, range.start)?;
        entry.look_inside(file);
        Ok(entry)
    });
    Ok((entries.collect::<Result<_>>()?, package.len().max(header.len())))
}

fn entry(package: &[u8], record: &[u8], property_size: usize, start: usize) -> Result<Entry> {
    let size = field(record, 16, 8).min(64) * property_size as u64;
    let properties = bytes::slice(package, field(record, 8, 8), size, "the package's properties")?;
    let image =
        bytes::claim(package.len(), field(record, 24, 8), field(record, 32, 8), "the entry")?;
    let text = |offset: u64, longest: u64| {
        let rest = package.get(offset as usize..).unwrap_or_default();
        let rest = &rest[..rest.len().min(longest.min(256) as usize)];
        &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
    };
    let id = properties
        .chunks_exact(property_size)
        .find(|pair| text(field(pair, 0, 8), u64::MAX) == b"arch");
    let id = id.map_or(String::new(), |pair| {
        shown(text(field(pair, 8, 8), if pair.len() > 16 { field(pair, 16, 8) } else { u64::MAX }))
    });
    let kind = match field(record, 0, 2) {
        1 | 3 => EntryKind::Code,
        2 => EntryKind::Bitcode,
        5 => EntryKind::Ptx,
        6 => EntryKind::SpirV,
        _ => EntryKind::Other,
    };
    Ok(Entry::with_id(kind, &id, start + image.start..start + image.end))
}
