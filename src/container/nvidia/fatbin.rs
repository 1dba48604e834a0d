//! Fatbins: a header, then entries that each have a header and a payload.

use std::borrow::Cow;
use std::ops::Range;

use crate::container::bytes::{self, field, set_field};
use crate::container::compression::{Effort, compress};
use crate::container::entry::Storage;
use crate::container::scan::ENTRY_LIMIT;
use crate::container::{Compression, Entry, EntryKind, Result, error};

pub const MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub const HEADER_SIZE: usize = 16;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;

/// One entry as it is stored.
#[derive(Clone)]
pub struct Record<'a> {
    pub header: Cow<'a, [u8]>,
    /// With its padding.
    pub payload: Cow<'a, [u8]>,
}

impl<'a> Record<'a> {
    /// The record at `at` in `fatbin`.
    pub fn parse(fatbin: &'a [u8], at: usize) -> Result<Record<'a>> {
        let start = bytes::slice(fatbin, at as u64, 16, "an entry's header")?;
        let header_size = field(start, 4, 4);
        if header_size < 48 {
            return Err(error!(
                "damaged: the entry at offset {at:#x} claims a header of {header_size} bytes"
            ));
        }
        let header = bytes::slice(fatbin, at as u64, header_size, "an entry's header")?;
        let payload =
            bytes::slice(fatbin, at as u64 + header_size, field(start, 8, 8), "an entry")?;
        Ok(Record { header: header.into(), payload: payload.into() })
    }

    pub fn stored_size(&self) -> usize {
        self.header.len() + self.payload.len()
    }

    fn compression(&self) -> Option<Compression> {
        match field(&self.header, 40, 8) {
            _ if self.header.len() < 64 => None,
            flags if flags & ZSTD != 0 => Some(Compression::Zstd),
            flags if flags & LZ4 != 0 => Some(Compression::Lz4),
            _ => None,
        }
    }

    /// The entry, given where the payload starts in the file.
    fn entry(&self, start: usize) -> Entry {
        let kind = match field(&self.header, 0, 2) {
            1 => EntryKind::Ptx,
            2 => EntryKind::Code,
            8 => EntryKind::LtoIr,
            _ => EntryKind::Other,
        };
        let suffix = match field(&self.header, 40, 8) {
            flags if flags & ARCHITECTURE_SPECIFIC != 0 => "a",
            flags if flags & FAMILY_SPECIFIC != 0 => "f",
            _ => "",
        };
        let range = start..start + self.payload.len();
        let mut entry =
            Entry::new(kind, &format!("sm_{}{suffix}", field(&self.header, 28, 4)), range.clone());
        entry.storage = Storage::Padded(range);
        // LTO IR is scrambled after compression, so it can only be handed on as it is stored.
        if let Some(method) = self.compression().filter(|_| kind != EntryKind::LtoIr) {
            entry.compression = Some(method);
            entry.size = field(&self.header, 56, 8);
            match bytes::claim(
                self.payload.len(),
                0,
                field(&self.header, 16, 4),
                "the compressed data",
            ) {
                Ok(data) => entry.storage = Storage::Compressed(method, start..start + data.end),
                Err(damage) => entry.damage = Some(damage),
            }
        }
        entry
    }

    /// Makes `contents` the payload, compressed as the header says.
    pub fn store(&mut self, contents: &[u8], effort: Effort) -> Result<()> {
        match self.compression() {
            Some(method) => {
                self.payload = compress(method, contents, effort)?.into();
                set_field(self.header.to_mut(), 16, 4, self.payload.len() as u64)?;
                set_field(self.header.to_mut(), 56, 8, contents.len() as u64)?;
            }
            None => self.payload = contents.to_vec().into(),
        }
        self.pad(self.payload.len().next_multiple_of(8) - self.payload.len())
    }

    pub fn pad(&mut self, zeros: usize) -> Result<()> {
        self.payload.to_mut().extend(std::iter::repeat_n(0, zeros));
        set_field(self.header.to_mut(), 8, 8, self.payload.len() as u64)
    }
}

/// The entries and length of the fatbin that starts `range` of `file`. It stops one past the limit.
pub fn entries(file: &[u8], range: Range<usize>) -> Result<(Vec<Entry>, usize)> {
    let bytes = &file[range.clone()];
    let header = bytes::slice(bytes, 0, HEADER_SIZE as u64, "the fatbin's header")?;
    let (version, header_size) = (field(header, 4, 2), field(header, 6, 2));
    if (version, header_size) != (1, HEADER_SIZE as u64) {
        return Err(error!(
            "the fatbin has version {version} and a {header_size}-byte header; only version 1 with 16 bytes is known"
        ));
    }
    let claimed = field(header, 8, 8).saturating_add(header_size);
    let fatbin = &bytes[..claimed.min(bytes.len() as u64) as usize];
    let mut entries = Vec::new();
    let mut at = HEADER_SIZE;
    while (at as u64) < claimed && entries.len() <= ENTRY_LIMIT {
        match Record::parse(fatbin, at) {
            Ok(record) => {
                entries.push(record.entry(range.start + at + record.header.len()));
                at += record.stored_size();
            }
            Err(damage) => {
                entries.push(Entry::damaged(range.start + at, damage));
                break;
            }
        }
    }
    Ok((entries, at))
}
