//! LLVM's offload packages, which OpenMP and `--offload-new-driver` put in `.llvm.offloading`.

use std::ops::Range;

use super::bytes::{self, field, shown};
use super::{Entry, EntryKind, Result, error};

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// The one entry and the length of the package that starts `range` of `file`.
pub fn entries(file: &[u8], range: Range<usize>) -> Result<(Vec<Entry>, usize)> {
    let header = bytes::slice(&file[range.clone()], 0, 32, "the offload package's header")?;
    let version = field(header, 4, 4);
    if version != 1 {
        return Err(error!("the offload package has version {version}; only version 1 is known"));
    }
    let package =
        bytes::slice(&file[range.clone()], 0, field(header, 8, 8), "the offload package")?;
    let record = bytes::slice(package, field(header, 16, 8), 40, "the package's entry")?;
    let strings = bytes::slice(
        package,
        field(record, 8, 8),
        field(record, 16, 8).min(64) * 16,
        "the package's properties",
    )?;
    let image =
        bytes::claim(package.len(), field(record, 24, 8), field(record, 32, 8), "the entry")?;

    let text = |offset: u64| {
        let rest = package.get(offset as usize..).unwrap_or_default();
        let rest = &rest[..rest.len().min(256)];
        &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
    };
    let id = strings.chunks_exact(16).find(|pair| text(field(pair, 0, 8)) == b"arch");
    let id = id.map_or(String::new(), |pair| shown(text(field(pair, 8, 8))));
    let (target, features) = id.split_at(id.find(':').unwrap_or(id.len()));
    let kind = match field(record, 0, 2) {
        1 | 3 => EntryKind::Code,
        2 => EntryKind::Bitcode,
        5 => EntryKind::Ptx,
        6 => EntryKind::SpirV,
        _ => EntryKind::Other,
    };
    let mut entry = Entry::new(kind, target, range.start + image.start..range.start + image.end);
    entry.features = features.into();
    entry.look_inside(file);
    Ok((vec![entry], package.len()))
}
