//! Puts a new code object where an old one is, compressed as that was.
//!
//! A fatbin or bundle inside another file keeps its place and size, since the host's code refers
//! to it by address. One that is a file of its own may grow.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::bytes::{field, set_field, without_final_zeros};
use super::compression::{Effort, compress};
use super::entry::{Storage, Wrapper, WrapperKind};
use super::nvidia::fatbin::{self, Record};
use super::{
    CodeObject, Compression, Container, Entry, EntryKind, Result, bundle, error, kpack, nvidia,
};
use crate::display::printable;

/// The alignment that clang gives to bundles, and at most to their entries.
const PAGE: usize = 4096;
/// How many missing kernels an error names.
const SHOWN_KERNELS: usize = 5;

/// A changed file, as the parts that differ from the original.
pub struct Replaced<'a> {
    original: &'a [u8],
    /// Ordered, and without overlap.
    patches: Vec<(Range<usize>, Vec<u8>)>,
    /// The entries that held the old code object.
    pub entries: Vec<Entry>,
}

impl Replaced<'_> {
    /// The new file's bytes, piece by piece.
    pub fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::new();
        let mut at = 0;
        for (range, bytes) in &self.patches {
            pieces.extend([&self.original[at..range.start], bytes]);
            at = range.end;
        }
        pieces.push(&self.original[at..]);
        pieces
    }
}

impl<'a> Container<'a> {
    /// Replaces every entry that equals `old`, apart from padding, by `new`.
    pub fn replace(&self, old: &[u8], new: &[u8]) -> Result<Replaced<'a>> {
        // In a damaged file, what seems an entry may be part of something else.
        if let Some((entry, damage)) = self.first_damage() {
            return Err(error!("a damaged file is not rewritten: {entry}: {damage}"));
        }
        let entries = self.find(old)?;
        if let Some(entry) = entries.iter().find(|entry| entry.archive.is_some()) {
            return Err(error!(
                "{entry} is not in this file; give `replace` that archive in its place"
            ));
        }
        let mut new = Cow::Borrowed(new);
        match entries[0].kind {
            EntryKind::Code => check_interchangeable(old, &new)?,
            EntryKind::Ptx if without_final_zeros(&new).contains(&0) => {
                return Err(error!("the old entry is PTX text, and the new one is not"));
            }
            // The driver reads PTX up to a zero.
            EntryKind::Ptx if !new.ends_with(&[0]) => new.to_mut().push(0),
            EntryKind::LtoIr => {
                return Err(error!("LTO IR cannot be replaced: its encoding is not known"));
            }
            _ => {}
        }
        let mut patches: Vec<(Range<usize>, Vec<u8>)> = Vec::new();
        if without_final_zeros(old) != without_final_zeros(&new) {
            let home =
                |entry: &Entry| entry.wrapper.as_ref().map_or(entry.stored(), |w| w.range.clone());
            let mut ordered: Vec<&Entry> = entries.iter().collect();
            ordered.sort_by_key(|entry| home(entry).start);
            for group in ordered.chunk_by(|a, b| home(a) == home(b)) {
                let patch = self
                    .patch(group, old, &new)
                    .map_err(|cause| error!("{}: {cause}", group[0]))?;
                if patches.last().is_some_and(|last| last.0.end > patch.0.start) {
                    return Err(error!(
                        "{}: it lies inside another container that would change too",
                        group[0]
                    ));
                }
                patches.push(patch);
            }
        }
        Ok(Replaced { original: self.bytes, patches, entries })
    }

    fn find(&self, old: &[u8]) -> Result<Vec<Entry>> {
        let wanted = without_final_zeros(old);
        let mut found = Vec::new();
        let mut damaged = 0;
        for entry in self.entries() {
            // A compressed entry has little padding, so its size rules most out unopened.
            let could_match = entry.size >= wanted.len() as u64
                && (entry.compression.is_none() || entry.size <= (old.len() + PAGE) as u64);
            if could_match && !wanted.is_empty() {
                match self.load(entry) {
                    Ok(bytes) if without_final_zeros(&bytes) == wanted => found.push(entry.clone()),
                    Ok(_) => {}
                    Err(_) => damaged += 1,
                }
            }
        }
        if found.is_empty() {
            let unread =
                if damaged > 0 { format!(" ({damaged} could not be read)") } else { String::new() };
            return Err(error!(
                "no entry equals the old code object{unread}; `extract` writes the entries as they are"
            ));
        }
        Ok(found)
    }

    /// The change that replaces these entries, which share a wrapper.
    fn patch(&self, entries: &[&Entry], old: &[u8], new: &[u8]) -> Result<(Range<usize>, Vec<u8>)> {
        let Some(wrapper) =
            entries[0].wrapper.as_ref().filter(|wrapper| wrapper.kind != WrapperKind::Package)
        else {
            let range = entries[0].stored();
            if !self.is_bare() && new.len() != range.len() {
                let (difference, word) = (
                    new.len().abs_diff(range.len()),
                    if new.len() > range.len() { "long" } else { "short" },
                );
                return Err(error!(
                    "it must keep its size of {} bytes, and the new one is {difference} bytes too {word}",
                    range.len()
                ));
            }
            return Ok((range, new.to_vec()));
        };
        let chosen: Vec<usize> =
            entries.iter().filter_map(|entry| Some(entry.wrapper.as_ref()?.index)).collect();
        let stored = &self.bytes[wrapper.range.clone()];
        let room = wrapper.padding_end - wrapper.range.start;
        let rebuild = |effort| match wrapper.kind {
            WrapperKind::Fatbin => self.rebuild_fatbin(wrapper, &chosen, (old, new), effort),
            WrapperKind::Kpack => kpack::rebuild(stored, &chosen, new, effort),
            WrapperKind::Bundle => {
                rebuild_bundle(stored, &chosen, new, if wrapper.grows { usize::MAX } else { room })
            }
            _ => rebuild_compressed(stored, entries[0], &chosen, new, effort),
        };
        let mut bytes = rebuild(Effort::Usual)?;
        if bytes.len() > room && !wrapper.grows && wrapper.kind != WrapperKind::Bundle {
            bytes = rebuild(Effort::Utmost)?;
        }
        let is_last = wrapper.padding_end == self.bytes.len();
        if wrapper.grows && is_last {
            return Ok((wrapper.range.clone(), bytes));
        }
        let excess = bytes.len().saturating_sub(room);
        if excess > 0 && !wrapper.grows {
            return Err(error!(
                "the new code object does not fit: it needs {excess} more bytes than the {room} that its container has in this file"
            ));
        }
        if wrapper.kind == WrapperKind::CompressedBundle {
            fill_compressed(&mut bytes, stored.len())?;
        }
        let alignment = if wrapper.kind == WrapperKind::Fatbin { 8 } else { PAGE };
        bytes.resize(room + excess.next_multiple_of(alignment), 0);
        Ok((wrapper.range.start..wrapper.padding_end, bytes))
    }

    /// The result is never shorter than the original, since the next fatbin must follow at once.
    fn rebuild_fatbin(
        &self,
        wrapper: &Wrapper,
        chosen: &[usize],
        (old, new): (&[u8], &[u8]),
        effort: Effort,
    ) -> Result<Vec<u8>> {
        let stored = &self.bytes[wrapper.range.clone()];
        let mut parts = Vec::new();
        let mut at = fatbin::HEADER_SIZE;
        while at < stored.len() {
            let record = Record::parse(stored, at)?;
            at += record.stored_size();
            parts.push(record);
        }
        for (_, part) in parts.iter_mut().enumerate().filter(|(index, _)| chosen.contains(index)) {
            part.store(new, effort)?;
            update_compatibility(part.header.to_mut(), old, new)?;
        }
        let length = |parts: &[Record]| {
            fatbin::HEADER_SIZE + parts.iter().map(Record::stored_size).sum::<usize>()
        };
        if effort == Effort::Utmost {
            // Room may be won by compressing the other entries harder.
            let siblings = self
                .entries()
                .iter()
                .filter(|entry| matches!(entry.storage, Storage::Compressed(..)));
            for entry in siblings {
                let index = entry
                    .wrapper
                    .as_ref()
                    .filter(|other| other.range == wrapper.range)
                    .map(|other| other.index);
                let needed = length(&parts) > wrapper.padding_end - wrapper.range.start;
                if let Some(index) = index.filter(|index| needed && !chosen.contains(index)) {
                    let mut smaller = parts[index].clone();
                    smaller.store(&self.load(entry)?, effort)?;
                    if smaller.payload.len() < parts[index].payload.len() {
                        parts[index] = smaller;
                    }
                }
            }
        }
        let spare = stored.len().saturating_sub(length(&parts));
        parts[chosen[0]].pad(spare)?;
        let mut bytes = stored[..fatbin::HEADER_SIZE].to_vec();
        set_field(&mut bytes, 8, 8, (length(&parts) - fatbin::HEADER_SIZE) as u64)?;
        for part in parts {
            bytes.extend_from_slice(&part.header);
            bytes.extend_from_slice(&part.payload);
        }
        Ok(bytes)
    }
}

/// The container goes on saying what the entry is for, so that must stay true.
fn check_interchangeable(old: &[u8], new: &[u8]) -> Result<()> {
    let new = CodeObject::parse(new).map_err(|cause| error!("the new code object: {cause}"))?;
    let Ok(old) = CodeObject::parse(old) else { return Ok(()) };
    let runs =
        new.target == old.target && (new.features == old.features || new.features.is_empty());
    if !runs {
        return Err(error!(
            "the new code object is for {}{}, and the old one for {}{}",
            new.target, new.features, old.target, old.features
        ));
    }
    if new.relocatable != old.relocatable {
        let state = |object: &CodeObject| if object.relocatable { "relocatable" } else { "linked" };
        return Err(error!(
            "the new code object is {}, and the old one {}",
            state(&new),
            state(&old)
        ));
    }
    // The host's code launches kernels by name.
    let kept: FxHashSet<&str> = kernel_names(&new).collect();
    let lost: Vec<&str> = kernel_names(&old).filter(|name| !kept.contains(name)).collect();
    if !lost.is_empty() {
        let shown: Vec<_> = lost.iter().take(SHOWN_KERNELS).map(|name| printable(name)).collect();
        let more = if lost.len() > shown.len() { ", ..." } else { "" };
        return Err(error!(
            "the new code object lacks {} of the old one's kernels: {}{more}",
            lost.len(),
            shown.join(", ")
        ));
    }
    Ok(())
}

fn kernel_names<'o>(object: &'o CodeObject) -> impl Iterator<Item = &'o str> {
    let functions = object.sections.iter().flat_map(|section| &section.functions);
    functions.filter(|function| function.is_kernel).map(|function| &*function.name)
}

/// From sm_100 on, an entry's header repeats the cubin's `.nv.compat` section.
fn update_compatibility(header: &mut [u8], old: &[u8], new: &[u8]) -> Result<()> {
    let old = nvidia::compatibility(old).filter(|section| !section.is_empty());
    let Some((old, at)) = old.and_then(|old| Some((old, memchr::memmem::find(header, old)?)))
    else {
        return Ok(());
    };
    let new = nvidia::compatibility(new).filter(|new| new.len() == old.len());
    let new = new.ok_or_else(|| error!("the new cubin's .nv.compat section differs in size from the copy in the fatbin; build it with the same toolkit"))?;
    header[at..at + new.len()].copy_from_slice(new);
    Ok(())
}

/// Entries stay where they are while there is space. Those that must move keep their alignment,
/// or as much of it as fits in `room`.
fn rebuild_bundle(stored: &[u8], chosen: &[usize], new: &[u8], room: usize) -> Result<Vec<u8>> {
    let (items, list_end) = bundle::items(stored)?;
    let offsets =
        items.iter().filter(|item| item.size > 0).fold(PAGE as u64, |all, item| all | item.offset);
    let alignment = 1 << offsets.trailing_zeros();
    let lay_out = |keep_places: bool| {
        let mut bytes = stored[..list_end].to_vec();
        for (index, item) in items.iter().enumerate() {
            let old = super::bytes::slice(stored, item.offset, item.size, "an entry")?;
            let contents = if chosen.contains(&index) { new } else { old };
            let earliest = bytes.len().next_multiple_of(alignment);
            let offset = if keep_places && item.offset as usize >= bytes.len() {
                item.offset as usize
            } else {
                earliest
            };
            let more = offset + contents.len() - bytes.len();
            bytes
                .try_reserve(more)
                .map_err(|_| error!("there is not enough memory to rewrite its bundle"))?;
            bytes.resize(offset, 0);
            bytes.extend(contents);
            set_field(&mut bytes, item.record, 8, offset as u64)?;
            set_field(&mut bytes, item.record + 8, 8, contents.len() as u64)?;
        }
        Ok(bytes)
    };
    lay_out(true).and_then(|bytes| if bytes.len() <= room { Ok(bytes) } else { lay_out(false) })
}

fn rebuild_compressed(
    stored: &[u8],
    entry: &Entry,
    chosen: &[usize],
    new: &[u8],
    effort: Effort,
) -> Result<Vec<u8>> {
    if !matches!(entry.storage, Storage::Bundled { layers: 1, .. }) {
        return Err(error!("its bundle is compressed more than once, and cannot be rewritten"));
    }
    let header = bundle::Compressed::parse(stored)?;
    let mut plain = Vec::new();
    header.stream(stored)?.append(header.size, &mut plain)?;
    let plain = rebuild_bundle(&plain, chosen, new, usize::MAX)?;
    let mut bytes = stored[..header.header_size].to_vec();
    bytes.extend(compress(header.method, &plain, effort)?);
    let hash_at = header.header_size - 8;
    if header.stored_size.is_some() {
        let total = bytes.len() as u64;
        set_field(&mut bytes, 8, header.width, total)?;
    }
    set_field(&mut bytes, hash_at - header.width, header.width, plain.len() as u64)?;
    set_field(&mut bytes, hash_at, 8, field(&md5::compute(&plain).0, 0, 8))?;
    Ok(bytes)
}

/// Lengthens a zstd bundle with a skippable frame, since clang-offload-bundler refuses zeros there.
fn fill_compressed(bytes: &mut Vec<u8>, length: usize) -> Result<()> {
    const SKIPPABLE_FRAME: u32 = 0x184d_2a50;
    let header = bundle::Compressed::parse(bytes)?;
    let gap = length.checked_sub(bytes.len() + 8).and_then(|gap| u32::try_from(gap).ok());
    if let (Some(gap), Compression::Zstd, Some(_)) = (gap, header.method, header.stored_size) {
        bytes.extend([SKIPPABLE_FRAME, gap].into_iter().flat_map(u32::to_le_bytes));
        bytes.resize(length, 0);
        set_field(bytes, 8, header.width, length as u64)?;
    }
    Ok(())
}
