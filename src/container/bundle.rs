//! Clang offload bundles, plain and compressed (`CCOB`).

use std::ops::Range;

use super::bytes::{self, field, shown};
use super::compression::{Compression, Stream};
use super::entry::Storage;
use super::scan::{DEPTH_LIMIT, too_deep};
use super::{Entry, EntryKind, Result, error};

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// A bundle has one entry for each target, so a list longer than these allow is damage.
const MOST_ENTRIES: u64 = 1024;
const LONGEST_ID: u64 = 1024;
const MOST_PADDING: u64 = 1 << 16;

/// A line in a bundle's list of entries.
pub struct Item {
    /// Where the line starts in the bundle.
    pub record: usize,
    pub offset: u64,
    pub size: u64,
    id: String,
}

/// Reads the list, ordered by offset, and its length. `next` gives the bundle's next bytes.
fn read_items(mut next: impl FnMut(u64) -> Result<Vec<u8>>) -> Result<(Vec<Item>, usize)> {
    let header = next(32)?;
    if !header.starts_with(MAGIC) {
        return Err(error!("damaged: it does not decompress to an offload bundle"));
    }
    let count = field(&header, 24, 8);
    if !(1..=MOST_ENTRIES).contains(&count) {
        return Err(error!(
            "damaged: the bundle claims {count} entries, and may have 1 to {MOST_ENTRIES}"
        ));
    }
    let mut items = Vec::new();
    let mut record = header.len();
    for _ in 0..count {
        let line = next(24)?;
        let [offset, size, id_size] = [0, 8, 16].map(|at| field(&line, at, 8));
        if !(1..=LONGEST_ID).contains(&id_size) {
            return Err(error!("damaged: an entry of the bundle claims a name of {id_size} bytes"));
        }
        items.push(Item { record, offset, size, id: shown(&next(id_size)?) });
        record += 24 + id_size as usize;
    }
    items.sort_by_key(|item| (item.offset, item.size));
    Ok((items, record))
}

pub fn items(bundle: &[u8]) -> Result<(Vec<Item>, usize)> {
    let mut at = 0;
    read_items(|size| {
        let part = bytes::slice(bundle, at, size, "the bundle's list of entries")?;
        at += size;
        Ok(part.to_vec())
    })
}

/// An entry as its id describes it, such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`.
pub fn entry_for(id: &str, range: Range<usize>) -> Entry {
    let (name, features) = id.split_at(id.find(':').unwrap_or(id.len()));
    let processor =
        ["-gfx", "-sm_"].iter().find_map(|start| name.find(start)).map(|at| &name[at + 1..]);
    let (kind, target) = match processor {
        _ if id.starts_with("host") => (EntryKind::Host, ""),
        Some(processor) => (EntryKind::Code, processor),
        None if id.contains("spirv") => (EntryKind::SpirV, ""),
        None => (EntryKind::Other, name),
    };
    Entry { features: features.into(), ..Entry::new(kind, target, range) }
}

/// An entry for each item, with ranges in the `available` bytes of the bundle, and where they end.
fn place(items: &[Item], list_end: usize, available: usize) -> (Vec<Entry>, usize) {
    let mut end = list_end;
    let mut place = |item: &Item| {
        let range = bytes::claim(available, item.offset, item.size, "the entry")?;
        if range.start < end && !range.is_empty() {
            return Err(error!("damaged: it overlaps what comes before it in the bundle"));
        }
        end = end.max(range.end);
        Ok(range)
    };
    let entries = items.iter().map(|item| match place(item) {
        Ok(range) => entry_for(&item.id, range),
        Err(damage) => Entry { damage: Some(damage), size: item.size, ..entry_for(&item.id, 0..0) },
    });
    (entries.collect(), end)
}

/// The entries and length of the plain bundle that starts `range` of `file`.
pub fn entries(file: &[u8], range: Range<usize>) -> Result<(Vec<Entry>, usize)> {
    let (items, list_end) = items(&file[range.clone()])?;
    let (mut entries, length) = place(&items, list_end, range.len());
    for entry in &mut entries {
        let stored = range.start + entry.stored().start..range.start + entry.stored().end;
        entry.storage = Storage::Plain(stored);
        entry.look_inside(file);
    }
    Ok((entries, length))
}

/// The header of a compressed bundle.
pub struct Compressed {
    pub method: Compression,
    pub header_size: usize,
    /// The width of the two sizes, which start at offset 8.
    pub width: usize,
    /// With the header. Version 1 does not say.
    pub stored_size: Option<u64>,
    pub size: u64,
}

impl Compressed {
    fn header_size(start: &[u8]) -> Result<u64> {
        match field(start, 4, 2) {
            1 => Ok(20),
            2 => Ok(24),
            3 => Ok(32),
            version => Err(error!(
                "the compressed bundle has version {version}; versions 1 to 3 are known"
            )),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Compressed> {
        const WHAT: &str = "the compressed bundle's header";
        let header = bytes::slice(
            bytes,
            0,
            Compressed::header_size(bytes::slice(bytes, 0, 8, WHAT)?)?,
            WHAT,
        )?;
        let method = match field(header, 6, 2) {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            other => {
                return Err(error!(
                    "the bundle's compression method {other} is neither zlib nor zstd"
                ));
            }
        };
        let header_size = header.len();
        let width = if header_size == 32 { 8 } else { 4 };
        let stored_size = (header_size > 20).then(|| field(header, 8, width));
        if stored_size.is_some_and(|size| size <= header_size as u64) {
            return Err(error!(
                "damaged: the compressed bundle claims to be no longer than its header"
            ));
        }
        Ok(Compressed {
            method,
            header_size,
            width,
            stored_size,
            size: field(header, header_size - 8 - width, width),
        })
    }

    /// What the bytes after this header decompress to.
    pub fn stream<'a>(&self, stored: &'a [u8]) -> Result<Stream<'a>> {
        Stream::open(self.method, &stored[self.header_size..], self.size)
    }
}

/// Undoes `layers` of compression, and gives what is inside from its start.
pub fn open(stored: &[u8], layers: usize) -> Result<Stream<'_>> {
    let mut stream = Compressed::parse(stored)?.stream(stored)?;
    for _ in 1..layers {
        let mut bytes = Vec::new();
        stream.append(8, &mut bytes)?;
        stream.append(Compressed::header_size(&bytes)? - 8, &mut bytes)?;
        let header = Compressed::parse(&bytes)?;
        stream = stream.nest(header.method, header.size)?;
    }
    Ok(stream)
}

/// The entries and length of the compressed bundle that starts `range` of `file`, which is `depth`
/// containers deep. Only the list of entries is decompressed.
pub fn compressed_entries(
    file: &[u8],
    range: Range<usize>,
    depth: usize,
) -> Result<(Vec<Entry>, usize)> {
    let header = Compressed::parse(&file[range.clone()])?;
    let stored_size = header.stored_size.unwrap_or(range.len() as u64);
    let length = bytes::claim(range.len(), 0, stored_size, "the compressed bundle")?.end;
    let bundle = range.start..range.start + length;
    for layers in 1..=DEPTH_LIMIT - depth {
        let mut stream = open(&file[bundle.clone()], layers)?;
        let (mut start, size) = (Vec::new(), stream.claimed);
        stream.append(COMPRESSED_MAGIC.len() as u64, &mut start)?;
        if start == COMPRESSED_MAGIC {
            continue;
        }
        let (items, list_end) = read_items(|size| {
            let mut part = std::mem::take(&mut start);
            stream.append(size - part.len() as u64, &mut part)?;
            Ok(part)
        })?;
        let (mut entries, end) =
            place(&items, list_end, usize::try_from(size).unwrap_or(usize::MAX));
        // Nothing reads past the last entry, so a false size would go unnoticed there.
        if size.saturating_sub(end as u64) > MOST_PADDING
            && entries.iter().all(|entry| entry.damage.is_none())
        {
            return Err(error!(
                "damaged: it claims {size} bytes when decompressed, but its entries end at {end}"
            ));
        }
        for entry in &mut entries {
            entry.storage = Storage::Bundled {
                bundle: bundle.clone(),
                layers,
                offset: entry.stored().start as u64,
            };
            entry.compression = Some(header.method);
        }
        if header.stored_size.is_some() {
            return Ok((entries, length));
        }
        let packed = &file[bundle.start + header.header_size..bundle.end];
        let packed_length = header.method.stored_length(packed, header.size)?;
        return Ok((entries, header.header_size + packed_length));
    }
    Err(too_deep())
}
