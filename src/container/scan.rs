//! Finds the entries of a file by walking archives, host sections, fatbins and bundles.

use std::ops::Range;

use object::elf::{SHT_NOBITS, SHT_PROGBITS};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, SectionKind};

use super::bytes::{self, Budget, leading_zeros, shown};
use super::elf::{self, Elf};
use super::entry::{Wrapper, WrapperKind};
use super::nvidia::fatbin;
use super::{
    Entry, EntryKind, Error, Result, bundle, code, error, identify, itanium, kpack, metal, package,
};

pub const DEPTH_LIMIT: usize = 8;
pub const ENTRY_LIMIT: usize = 1_000_000;

/// The sections that hold nothing but fatbins or bundles. PE cuts the names to eight bytes.
const DEVICE_SECTIONS: &[&str] = &[
    ".llvm.offloading",
    ".nv_fatbin",
    "__nv_relfatbin",
    ".hip_fatbin",
    ".nv_fatb",
    "__nv_rel",
    ".hip_fat",
];

pub fn too_deep() -> Error {
    error!("containers are nested more than {DEPTH_LIMIT} deep, which is the limit")
}

pub fn entries(file: &[u8]) -> Result<Vec<Entry>> {
    let budget = Budget::for_file(file);
    let mut scan = Scan { file, entries: Vec::new(), listed: 0, places: Vec::new(), budget };
    let known = scan.contents(0..file.len())?;
    scan.check_count()?;
    match &scan.entries[..] {
        [] if known => Err(error!("this is {} without GPU code", identify::describe(file))),
        [] => Err(identify::foreign(file)),
        [Entry { kind: EntryKind::Other, damage: Some(damage), place, .. }] => {
            Err(error!("{place}: {damage}"))
        }
        _ => Ok(scan.entries),
    }
}

/// What a stretch of a file may hold besides fatbins and bundles.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Region {
    /// Padding, and it is the whole file.
    File,
    /// Padding.
    Device,
    /// Anything, so that a magic number may be chance and what does not parse is passed over.
    Mixed,
}

struct Scan<'a> {
    file: &'a [u8],
    entries: Vec<Entry>,
    /// How many entries have been read from lists, whether or not they were kept.
    listed: usize,
    /// The containers that we are in, outermost first.
    places: Vec<String>,
    budget: Budget,
}

fn wrapper_kind(bytes: &[u8]) -> Option<WrapperKind> {
    let kinds = [
        (fatbin::MAGIC, WrapperKind::Fatbin),
        (bundle::MAGIC, WrapperKind::Bundle),
        (bundle::COMPRESSED_MAGIC, WrapperKind::CompressedBundle),
        (package::MAGIC, WrapperKind::Package),
    ];
    kinds.into_iter().find(|(magic, _)| bytes.starts_with(magic)).map(|(_, kind)| kind)
}

/// Packages have a section to themselves, so they are not searched for.
fn next_wrapper(bytes: &[u8]) -> usize {
    let mut starts = memchr::memchr3_iter(
        fatbin::MAGIC[0],
        bundle::MAGIC[0],
        bundle::COMPRESSED_MAGIC[0],
        bytes,
    );
    starts.find(|&at| wrapper_kind(&bytes[at..]).is_some()).unwrap_or(bytes.len())
}

impl Scan<'_> {
    fn push(&mut self, mut entry: Entry) {
        let own = Some(entry.place.as_str()).filter(|place| !place.is_empty());
        entry.place =
            self.places.iter().map(String::as_str).chain(own).collect::<Vec<_>>().join(", ");
        entry.number = self.entries.len() + 1;
        self.entries.push(entry);
    }

    fn check_count(&self) -> Result<()> {
        if self.entries.len().max(self.listed) > ENTRY_LIMIT {
            return Err(error!("it has more than {ENTRY_LIMIT} entries, which is the limit"));
        }
        Ok(())
    }

    /// Runs `read` on the part at offset `at`. A failure becomes an entry, and the scan goes on.
    fn inside(
        &mut self,
        place: String,
        at: usize,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.check_count()?;
        self.places.push(place);
        let result = if self.places.len() > DEPTH_LIMIT { Err(too_deep()) } else { read(self) };
        if let Err(damage) = result {
            self.push(Entry::damaged(at, damage));
        }
        self.places.pop();
        Ok(())
    }

    /// Adds the entries of the file that is `range`, and tells whether its format can hold any.
    fn contents(&mut self, range: Range<usize>) -> Result<bool> {
        let bytes = &self.file[range.clone()];
        if bytes.starts_with(elf::MAGIC) {
            self.elf(range)?;
        } else if wrapper_kind(bytes).is_some() {
            self.region(range, if self.places.is_empty() { Region::File } else { Region::Device })?;
        } else if bytes.starts_with(identify::ARCHIVE) && !bytes[8..].starts_with(b"debian-binary")
        {
            self.archive(range)?;
        } else if bytes.starts_with(kpack::MAGIC) {
            kpack::entries(self.file, range, None)?.into_iter().for_each(|entry| self.push(entry));
        } else if metal::is_fat(bytes) || metal::is_thin(bytes) {
            metal::entries(self.file, range)?.into_iter().for_each(|entry| self.push(entry));
        } else if let Some(machine) = identify::windows_machine(bytes) {
            self.windows(range, machine)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn elf(&mut self, range: Range<usize>) -> Result<()> {
        let file = match Elf::parse(&self.file[range.clone()]) {
            Ok(file) => file,
            Err(damage) => return self.salvage(range, damage),
        };
        if let Some((_, target, features)) = code::elf_target(&file) {
            self.push(Entry { features, ..Entry::new(EntryKind::Code, &target, range) });
            return Ok(());
        }
        if file.sections.is_empty() {
            return self.region(range, Region::Mixed);
        }
        for section in file.sections.iter().filter(|section| section.kind != SHT_NOBITS) {
            let is_data = section.kind == SHT_PROGBITS && section.is_loaded() && !section.is_code();
            self.host_section(&range, &section.name, is_data, (section.offset, section.size))?;
        }
        Ok(())
    }

    /// A cut library has lost its section table, but maybe not its GPU code.
    fn salvage(&mut self, range: Range<usize>, damage: Error) -> Result<()> {
        let before = self.entries.len();
        self.region(range.clone(), Region::Mixed)?;
        if self.entries.len() == before {
            let bytes = &self.file[range];
            return Err(match elf::records::FileHeader::parse(bytes) {
                Ok(_) => error!("this is {}, but {damage}", identify::describe(bytes)),
                Err(_) => damage,
            });
        }
        self.push(Entry {
            place: "the section table".into(),
            ..Entry::damaged(range.start, damage)
        });
        Ok(())
    }

    fn windows(&mut self, range: Range<usize>, machine: u16) -> Result<()> {
        if machine == itanium::PE_MACHINE {
            self.push(Entry::new(EntryKind::Code, itanium::TARGET, range));
            return Ok(());
        }
        for section in object::File::parse(&self.file[range.clone()])?.sections() {
            let is_data = matches!(section.kind(), SectionKind::Data | SectionKind::ReadOnlyData);
            if let Some(extent) = section.file_range() {
                let name = self.budget.name(section.name_bytes()?)?;
                self.host_section(&range, &name, is_data, extent)?;
            }
        }
        Ok(())
    }

    fn host_section(
        &mut self,
        host: &Range<usize>,
        name: &str,
        is_data: bool,
        (offset, size): (u64, u64),
    ) -> Result<()> {
        // An object that clang has bundled has a section for each entry, named after it.
        let id = name.as_bytes().strip_prefix(bundle::MAGIC).map(shown);
        let is_device = DEVICE_SECTIONS.contains(&name);
        if !is_data && !is_device && id.is_none() {
            return Ok(());
        }
        self.inside(shown(name.as_bytes()), host.start, |scan| {
            let range = bytes::claim_in(host, offset, size, "the section")?;
            scan.budget.spend(range.len())?;
            let Some(id) = id else {
                return scan.region(range, if is_device { Region::Device } else { Region::Mixed });
            };
            let mut entry = bundle::entry_for(&id, range);
            entry.look_inside(scan.file);
            scan.push(entry);
            Ok(())
        })
    }

    fn archive(&mut self, range: Range<usize>) -> Result<()> {
        for member in ArchiveFile::parse(&self.file[range.clone()])?.members() {
            let member = match member {
                Ok(member) => member,
                Err(cause) => {
                    return self.inside("the archive".into(), range.start, |_| Err(cause.into()));
                }
            };
            self.budget.spend(member.name().len())?;
            self.inside(shown(member.name()), range.start, |scan| {
                let (offset, size) = member.file_range();
                scan.contents(bytes::claim_in(&range, offset, size, "the member")?).map(drop)
            })?;
        }
        Ok(())
    }

    /// Adds the entries of all the fatbins and bundles in `range`.
    fn region(&mut self, range: Range<usize>, region: Region) -> Result<()> {
        let mut at = range.start;
        let is_mixed = region == Region::Mixed;
        // After damage, only a magic number tells where the next one starts.
        let mut lost = is_mixed;
        loop {
            let rest = &self.file[at..range.end];
            at += if lost { next_wrapper(rest) } else { leading_zeros(rest) };
            if at == range.end {
                return Ok(());
            }
            let kind = wrapper_kind(&self.file[at..range.end]);
            let (name, found) = match kind {
                Some(WrapperKind::Fatbin) => ("fatbin", fatbin::entries(self.file, at..range.end)),
                Some(WrapperKind::Bundle) => ("bundle", bundle::entries(self.file, at..range.end)),
                Some(WrapperKind::Package) => {
                    ("package", package::entries(self.file, at..range.end))
                }
                Some(WrapperKind::CompressedBundle) => (
                    "compressed bundle",
                    bundle::compressed_entries(self.file, at..range.end, self.places.len()),
                ),
                Some(WrapperKind::Kpack) | None => {
                    ("bytes", Err(error!("damaged: neither a fatbin nor a bundle starts here")))
                }
            };
            self.listed += found.as_ref().map_or(0, |(entries, _)| entries.len());
            self.check_count()?;
            let place = format!("{name} at {at:#x}");
            match (kind, found) {
                (Some(kind), Ok((entries, length)))
                    if !is_mixed || entries.iter().any(|e| e.damage.is_none()) =>
                {
                    let end = at + length;
                    let padding =
                        if is_mixed { 0 } else { leading_zeros(&self.file[end..range.end]) };
                    let wrapper = Wrapper {
                        kind,
                        range: at..end,
                        padding_end: end + padding,
                        grows: region == Region::File,
                        index: 0,
                    };
                    lost = is_mixed || entries.iter().any(|entry| entry.damage.is_some());
                    self.inside(place, at, |scan| scan.wrapped(entries, &wrapper))?;
                    at = end;
                }
                (_, found) => {
                    if let (false, Err(damage)) = (is_mixed, found) {
                        self.inside(place, at, |_| Err(damage))?;
                    }
                    // Each false start may have read a list of entries.
                    self.budget.spend(if kind.is_some() { 4096 } else { 0 })?;
                    lost = true;
                    at += 1;
                }
            }
        }
    }

    fn wrapped(&mut self, entries: Vec<Entry>, wrapper: &Wrapper) -> Result<()> {
        for (index, entry) in entries.into_iter().enumerate() {
            let stored = &self.file[entry.stored()];
            let is_plain = entry.compression.is_none() && entry.damage.is_none();
            if is_plain && (wrapper_kind(stored).is_some() || stored.starts_with(identify::ARCHIVE))
            {
                self.contents(entry.stored())?;
            } else {
                self.push(Entry { wrapper: Some(Wrapper { index, ..wrapper.clone() }), ..entry });
            }
        }
        Ok(())
    }
}
