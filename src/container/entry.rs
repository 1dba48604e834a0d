//! A file as a list of entries, each unpacked only when asked for.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use bstr::ByteSlice;

use super::compression::{Compression, SIZE_LIMIT, Stream};
use super::nvidia::names;
use super::{Error, Result, bundle, code, elf, error, identify, kpack, scan};
use crate::display::printable;
use crate::family::nvidia::chip;
use crate::threads;

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Machine code, for [`CodeObject::parse`](super::CodeObject::parse).
    Code,
    Ptx,
    LtoIr,
    Bitcode,
    SpirV,
    Air,
    /// A bundle's slot for the host's code, usually empty.
    Host,
    /// Something else, or something too damaged to tell.
    Other,
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            EntryKind::Code => "code",
            EntryKind::Ptx => "PTX",
            EntryKind::LtoIr => "LTO IR",
            EntryKind::Bitcode => "LLVM bitcode",
            EntryKind::SpirV => "SPIR-V",
            EntryKind::Air => "AIR",
            EntryKind::Host => "host",
            EntryKind::Other => "unknown",
        })
    }
}

/// One item in a container. Its strings are already safe to print.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Counts from 1, in file order.
    pub number: usize,
    pub kind: EntryKind,
    /// Such as `gfx942`, `sm_90a`, `g13` or `ia64`. It may be one that has no spec, or empty.
    pub target: String,
    /// AMD's target features, such as `:sramecc+:xnack-`, or empty.
    pub features: String,
    /// What holds it, outermost first, such as `k.o, .nv_fatbin, fatbin at 0x240`.
    pub place: String,
    pub compression: Option<Compression>,
    /// The size when decompressed, as its header claims.
    pub size: u64,
    /// Why it cannot be loaded, if that is plain without trying.
    pub damage: Option<Error>,
    pub(super) storage: Storage,
    pub(super) wrapper: Option<Wrapper>,
    /// Which of the container's archives holds it, if the file itself does not.
    pub(super) archive: Option<usize>,
}

/// Where an entry's bytes are.
#[derive(Clone, Debug)]
pub(super) enum Storage {
    Plain(Range<usize>),
    /// The range may end in zeros that are not part of the entry.
    Padded(Range<usize>),
    Compressed(Compression, Range<usize>),
    /// At `offset` in what the compressed bundle at `bundle` decompresses to, `layers` times.
    Bundled {
        bundle: Range<usize>,
        layers: usize,
        offset: u64,
    },
}

/// The fatbin or bundle that lists an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Wrapper {
    pub kind: WrapperKind,
    pub range: Range<usize>,
    /// The end of the padding after it, which it may grow into.
    pub padding_end: usize,
    /// Whether nothing refers to what follows it by offset, so that it may grow freely.
    pub grows: bool,
    /// Which of its entries this is.
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WrapperKind {
    Fatbin,
    Bundle,
    CompressedBundle,
    Package,
    Kpack,
}

impl Entry {
    /// What it holds, such as `gfx908` or `sm_90 PTX`.
    pub fn contents(&self) -> String {
        match self.kind {
            EntryKind::Code => self.target.clone(),
            kind => format!("{} {kind}", self.target).trim().to_owned(),
        }
    }

    /// A damaged one may be too damaged to tell.
    pub fn may_be_code(&self) -> bool {
        self.kind == EntryKind::Code || self.damage.is_some()
    }

    pub(super) fn new(kind: EntryKind, target: &str, range: Range<usize>) -> Entry {
        Entry {
            number: 0,
            kind,
            target: target.to_owned(),
            features: String::new(),
            place: String::new(),
            compression: None,
            size: range.len() as u64,
            damage: None,
            storage: Storage::Plain(range),
            wrapper: None,
            archive: None,
        }
    }

    /// `id` is a target with its features, such as `gfx942:xnack-`.
    pub(super) fn with_id(kind: EntryKind, id: &str, range: Range<usize>) -> Entry {
        let (target, features) = id.split_at(id.find(':').unwrap_or(id.len()));
        Entry { features: features.into(), ..Entry::new(kind, target, range) }
    }

    pub(super) fn damaged(at: usize, damage: Error) -> Entry {
        Entry { damage: Some(damage), ..Entry::new(EntryKind::Other, "", at..at) }
    }

    /// Corrects a plain entry by its bytes, since a list may not tell bitcode from code or name a
    /// target.
    pub(super) fn look_inside(&mut self, file: &[u8]) {
        let bytes = &file[self.stored()];
        if self.kind != EntryKind::Host {
            self.kind = identify::intermediate(bytes).unwrap_or(self.kind);
        }
        if self.kind == EntryKind::Other
            && let Some((_, target, features)) =
                elf::Elf::parse(bytes).ok().as_ref().and_then(code::elf_target)
        {
            (self.kind, self.target, self.features) = (EntryKind::Code, target, features);
        }
    }

    /// Whether it is for a target such as `gfx942`, `gfx90a:xnack-` or `sm_90a`.
    pub fn is_for(&self, wanted: &str) -> bool {
        let wanted = wanted.to_ascii_lowercase();
        let (name, features) = wanted.split_once(':').unwrap_or((&wanted, ""));
        chip(name) == chip(&self.target)
            && features.split(':').all(|feature| self.features.contains(feature))
    }

    /// The bytes of the file that hold it. A compressed bundle's entries share theirs.
    pub fn stored(&self) -> Range<usize> {
        match &self.storage {
            Storage::Plain(range) | Storage::Padded(range) | Storage::Compressed(_, range) => {
                range.clone()
            }
            Storage::Bundled { bundle, .. } => bundle.clone(),
        }
    }
}

/// Names the entry in a message: `entry 3 (sm_90a PTX in .nv_fatbin, fatbin at 0x240)`.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "entry {} (", self.number)?;
        if !self.target.is_empty() {
            write!(f, "{}{} ", self.target, self.features)?;
        }
        match self.kind {
            EntryKind::Other => f.write_str("data")?,
            kind => write!(f, "{kind}")?,
        }
        if !self.place.is_empty() {
            write!(f, " in {}", self.place)?;
        }
        f.write_str(")")
    }
}

/// A file that holds code objects, or is one.
pub struct Container<'a> {
    pub(super) bytes: &'a [u8],
    /// The archives that a library keeps its code in.
    archives: Vec<&'a [u8]>,
    description: String,
    entries: Vec<Entry>,
    /// The compressed bundle last read, by file offset, so that its entries cost one pass in all.
    open_bundle: Mutex<Option<(usize, Stream<'a>)>>,
}

impl<'a> Container<'a> {
    /// Lists the entries. A file without any is an error that says what the file is.
    pub fn parse(bytes: &'a [u8]) -> Result<Container<'a>> {
        Container::with_archives(bytes, &[])
    }

    /// The same for a library that may keep its code in these archives, each with its name.
    pub fn with_archives(bytes: &'a [u8], archives: &[(&str, &'a [u8])]) -> Result<Container<'a>> {
        let mut entries = match kpack::Reference::of(bytes)? {
            Some(reference) => archived(&reference, archives)?,
            None => scan::entries(bytes)?,
        };
        let archives: Vec<&[u8]> = archives.iter().map(|(_, bytes)| *bytes).collect();
        refuse_excess(
            &mut entries,
            archives.iter().chain([&bytes]).map(|part| part.len() as u64).sum(),
        );
        let description = identify::describe(bytes);
        Ok(Container { bytes, archives, description, entries, open_bundle: Mutex::new(None) })
    }

    fn stored(&self, entry: &Entry) -> &'a [u8] {
        &entry.archive.map_or(self.bytes, |index| self.archives[index])[entry.stored()]
    }

    /// What the file is, such as `an x86-64 ELF shared library`.
    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Whether the file is itself a code object.
    pub fn is_bare(&self) -> bool {
        matches!(&self.entries[..], [only] if only.kind == EntryKind::Code && only.place.is_empty())
    }

    pub(super) fn first_damage(&self) -> Option<(&Entry, &Error)> {
        self.entries.iter().find_map(|entry| Some((entry, entry.damage.as_ref()?)))
    }

    /// Says what the file holds instead, if it has no entry of machine code.
    pub fn require_code(&self) -> Result<()> {
        if self.entries.iter().any(|entry| entry.kind == EntryKind::Code) {
            return Ok(());
        }
        if let Some((entry, damage)) = self.first_damage() {
            return Err(error!("{entry}: {damage}"));
        }
        let holds = |kind| self.entries.iter().any(|entry| entry.kind == kind);
        if holds(EntryKind::Air) {
            return Err(error!("{}", identify::ONLY_AIR));
        }
        let mut held: Vec<_> =
            self.entries.iter().map(|e| format!("{} {}", e.target, e.kind)).collect();
        held.sort();
        held.dedup();
        let held: Vec<_> = held.iter().map(|text| text.trim()).collect();
        let advice = if holds(EntryKind::Ptx) {
            "; `extract` writes the PTX, and ptxas compiles it"
        } else {
            ""
        };
        Err(error!(
            "this is {} with no machine code, only {}{advice}",
            self.description,
            held.join(", ")
        ))
    }

    /// Whether the start of a compressed cubin shows that none of its names is `wanted`, so that the
    /// rest need not be decompressed.
    pub fn lacks_name(&self, entry: &Entry, wanted: impl Fn(&str) -> bool) -> bool {
        let Storage::Compressed(method @ Compression::Zstd, _) = entry.storage else {
            return false;
        };
        let stored = self.stored(entry);
        // A bomb could hold millions of names.
        let is_modest = entry.size <= 64 * stored.len() as u64;
        let stream = is_modest.then(|| Stream::open(method, stored, entry.size).ok()).flatten();
        let tables = stream.and_then(names::string_tables);
        tables.is_some_and(|tables| !tables.to_str_lossy().split('\0').any(wanted))
    }

    /// The bytes of one of this container's entries. Loading them in order is fastest.
    pub fn load(&self, entry: &Entry) -> Result<Cow<'a, [u8]>> {
        if let Some(damage) = &entry.damage {
            return Err(damage.clone());
        }
        let stored = self.stored(entry);
        match entry.storage {
            Storage::Plain(_) => Ok(Cow::Borrowed(stored)),
            Storage::Padded(_) => Ok(Cow::Borrowed(elf::without_padding(stored))),
            Storage::Compressed(method, _) => match unpack_at_once(method, stored, entry.size) {
                Some(bytes) => Ok(Cow::Owned(bytes)),
                None => read(&mut Stream::open(method, stored, entry.size)?, entry),
            },
            Storage::Bundled { ref bundle, layers, offset } => {
                let mut open = threads::lock(&self.open_bundle);
                let mut stream = match open.take() {
                    Some((at, stream)) if at == bundle.start && stream.position() <= offset => {
                        stream
                    }
                    _ => bundle::open(stored, layers)?,
                };
                let bytes = stream.skip_to(offset).and_then(|()| read(&mut stream, entry));
                *open = Some((bundle.start, stream));
                bytes
            }
        }
    }
}

/// The entries that these archives have for a library.
fn archived(reference: &kpack::Reference, archives: &[(&str, &[u8])]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (index, &(name, bytes)) in archives.iter().enumerate() {
        let found = kpack::entries(bytes, 0..bytes.len(), Some(&reference.library));
        for entry in found.map_err(|cause| error!("{}: {cause}", printable(name)))? {
            let place = format!("{}, {}", printable(name), entry.place);
            entries.push(Entry { number: entries.len() + 1, place, archive: Some(index), ..entry });
        }
    }
    if entries.is_empty() {
        let (library, paths) = (printable(&reference.library), reference.archives.join(" or "));
        return Err(error!(
            "its GPU code is not in this file, but under the name {library} in the archive {}",
            printable(&paths)
        ));
    }
    Ok(entries)
}

/// Marks the entries that would take the file's decompressed size past its limit, so that many
/// compression bombs take no longer than one. Real libraries are some ten times their stored size.
fn refuse_excess(entries: &mut [Entry], file_size: u64) {
    const RATIO: u64 = 256;
    let mut left = SIZE_LIMIT + RATIO * file_size;
    let is_readable = |entry: &&mut Entry| entry.damage.is_none() && entry.size <= SIZE_LIMIT;
    for entry in entries.iter_mut().filter(|entry| entry.compression.is_some()).filter(is_readable)
    {
        match left.checked_sub(entry.size) {
            Some(rest) => left = rest,
            None => {
                entry.damage = Some(error!(
                    "with it, the file would decompress past the limit of 4 GiB and {RATIO} times its size"
                ))
            }
        }
    }
}

/// Past this size, data has to look right before memory is spent on it.
const TRUSTED: u64 = 16 << 20;

/// The usual entry, without the second buffer that a stream needs. A stream explains any failure.
fn unpack_at_once(method: Compression, stored: &[u8], size: u64) -> Option<Vec<u8>> {
    let is_usual = method == Compression::Zstd && size <= TRUSTED && !stored.is_empty();
    let bytes = is_usual.then(|| zstd::bulk::decompress(stored, size as usize))?;
    bytes.ok().filter(|bytes| bytes.len() as u64 == size)
}

fn read(stream: &mut Stream, entry: &Entry) -> Result<Cow<'static, [u8]>> {
    let mut bytes = Vec::new();
    stream.append(entry.size.min(TRUSTED), &mut bytes)?;
    if entry.size > TRUSTED {
        if !identify::could_be(entry.kind, &bytes, entry.size) {
            return Err(error!(
                "damaged: it claims {} bytes, but does not start like {} of that size",
                entry.size, entry.kind
            ));
        }
        stream.append(entry.size - TRUSTED, &mut bytes)?;
    }
    Ok(Cow::Owned(bytes))
}
