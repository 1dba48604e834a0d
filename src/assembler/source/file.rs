//! A file taken apart so that each of its bytes is in a header, a section or a piece.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{self, ET_REL, SHF_ALLOC, SHF_EXECINSTR};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::labels::Labels;
use super::{Layout, SourceError};
use crate::assembler::elf::tables::StringIndex;
use crate::assembler::elf::{Encoding, occupies_file};
use crate::container::elf::records::{FileHeader, Record, SectionHeader, Segment, SymbolEntry};
use crate::container::elf::string_at;
use crate::family::Family;

pub struct File<'a> {
    pub family: Family,
    pub header: Option<FileHeader>,
    pub encoding: Encoding,
    pub segments: Vec<Segment>,
    /// The sections by index, and then the pieces.
    pub parts: Vec<Part<'a>>,
    pub fixed_layout: Option<String>,
    /// The entries of each symbol table that can be written as `.symbol` lines.
    pub symbols: BTreeMap<usize, Vec<Symbol<'a>>>,
    /// The parts that have addresses, in their order.
    by_address: Vec<usize>,
}

#[derive(Default)]
pub struct Part<'a> {
    /// `None` for a piece.
    pub name: Option<&'a [u8]>,
    pub header: SectionHeader,
    pub bytes: &'a [u8],
    pub shares: Option<usize>,
    pub fixed: Option<String>,
    /// Whether it is a debug table, all of whose positions are written with labels.
    pub follows_code: bool,
    pub labels: BTreeMap<u64, Labels<'a>>,
    pub code: Option<Code>,
    /// Lines that stand for a run of the bytes, by its offset, with its length.
    pub items: BTreeMap<u64, (u64, String)>,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub entry: SymbolEntry,
    /// The part that holds it, and its offset there.
    pub home: Option<(usize, u64)>,
}

impl Part<'_> {
    pub fn is_code(&self) -> bool {
        self.header.has(SHF_EXECINSTR) && self.header.is(elf::SHT_PROGBITS) && self.shares.is_none()
    }

    pub fn name_starts_with(&self, start: &str) -> bool {
        self.name.is_some_and(|name| name.starts_with(start.as_bytes()))
    }

    /// Has one text stand for all the bytes.
    pub fn replace_all(&mut self, text: String) {
        self.items = BTreeMap::from([(0, (self.bytes.len() as u64, text))]);
    }
}

fn slice<'a>(bytes: &'a [u8], at: u64, len: u64, what: &str) -> Result<&'a [u8], SourceError> {
    let range = usize::try_from(at).ok().zip(usize::try_from(at.saturating_add(len)).ok());
    let found = range.and_then(|(start, end)| bytes.get(start..end)).or((len == 0).then_some(&[]));
    found.ok_or_else(|| SourceError::Damaged(format!("{what} lies outside the file")))
}

fn piece(bytes: &[u8], range: Range<usize>, code_address: Option<u64>) -> Part<'_> {
    let header = SectionHeader {
        kind: elf::SHT_PROGBITS.into(),
        flags: code_address.map_or(0, |_| (SHF_ALLOC | SHF_EXECINSTR).into()),
        address: code_address.unwrap_or(0),
        offset: range.start as u64,
        size: range.len() as u64,
        ..SectionHeader::default()
    };
    Part { header, bytes: &bytes[range], ..Part::default() }
}

impl<'a> File<'a> {
    pub fn read(bytes: &'a [u8], family: Family, layout: Layout) -> Result<File<'a>, SourceError> {
        let mut file = File {
            family,
            header: None,
            encoding: Encoding { wide: true, big_endian: false },
            segments: Vec::new(),
            parts: Vec::new(),
            fixed_layout: None,
            symbols: BTreeMap::new(),
            by_address: Vec::new(),
        };
        let mut covered = Vec::new();
        match layout {
            Layout::Elf => covered = file.read_elf(bytes)?,
            Layout::Raw { base } => file.parts.push(piece(bytes, 0..bytes.len(), Some(base))),
            Layout::Other { code } => {
                for (range, address) in code {
                    slice(bytes, range.start as u64, range.len().max(1) as u64, "a code section")?;
                    file.parts.push(piece(bytes, range, Some(address)));
                }
                file.fix_layout("the headers of this format are kept as data".into());
            }
        }
        covered.extend(file.parts.iter().map(|part| (part.header.offset, part.bytes.len() as u64)));
        file.add_gaps(bytes, covered);
        file.by_address = (0..file.parts.len()).filter(|&at| file.has_address(at)).collect();
        file.by_address
            .sort_by_key(|&at| (file.parts[at].header.address, file.parts[at].header.size));
        // Its symbols and relocations would still count from the start of their sections.
        let is_unlinked = file.header.is_some_and(|header| header.kind == u64::from(ET_REL));
        if is_unlinked && !file.by_address.is_empty() {
            file.fix_layout("this file is not linked, yet its sections have addresses".into());
        }
        Ok(file)
    }

    /// Returns where the headers are, as offsets and lengths.
    fn read_elf(&mut self, bytes: &'a [u8]) -> Result<Vec<(u64, u64)>, SourceError> {
        let damaged = |what: &str| SourceError::Damaged(what.to_owned());
        let header = FileHeader::parse(bytes)?;
        let (encoding, sections) = (header.encoding(), header.sections(bytes)?);
        (self.header, self.encoding) = (Some(header), encoding);
        self.segments = header.segments(bytes)?;
        let mut first_with = FxHashMap::default();
        for &section in &sections {
            let len = if occupies_file(&section, header.machine) { section.size } else { 0 };
            let index = self.parts.len();
            let bytes = slice(bytes, section.offset, len, &format!("section {index}"))?;
            if section.size >= 1 << 62 || section.address.checked_add(section.size).is_none() {
                return Err(damaged(&format!("section {index} has an impossible size")));
            }
            let first = *first_with.entry((section.offset, len)).or_insert(index);
            let shares = Some(first).filter(|&first| first != index && len > 0);
            self.parts.push(Part { header: section, bytes, shares, ..Part::default() });
        }
        let held: usize =
            self.parts.iter().filter(|p| p.shares.is_none()).map(|p| p.bytes.len()).sum();
        if held > 2 * bytes.len() {
            return Err(damaged("its sections lie on top of each other"));
        }
        self.name_sections(header.names_index(&sections))?;
        self.symbols =
            (0..self.parts.len()).filter_map(|at| Some((at, self.read_symbols(at)?))).collect();
        let header_size = FileHeader::size(encoding) as u64;
        Ok(vec![
            (0, header_size),
            (header.segments_at, (self.segments.len() * Segment::size(encoding)) as u64),
            (header.sections_at, (sections.len() * SectionHeader::size(encoding)) as u64),
        ])
    }

    fn name_sections(&mut self, index: usize) -> Result<(), SourceError> {
        let table = self.parts.get(index).filter(|part| part.shares.is_none());
        if table.is_some_and(Part::is_code) {
            return Err(SourceError::Damaged("the names of its sections are in its code".into()));
        }
        let table = table.map_or(&[][..], |part| part.bytes);
        let strings = StringIndex::new(table);
        for (index, part) in self.parts.iter_mut().enumerate() {
            let name = string_at(table, part.header.name_at).or(table.is_empty().then_some(&[]));
            part.name = Some(name.ok_or_else(|| {
                SourceError::Damaged(format!("the name of section {index} lies outside its table"))
            })?);
            part.header.name_at = strings.hint_for(part.header.name_at);
        }
        Ok(())
    }

    fn read_symbols(&self, index: usize) -> Option<Vec<Symbol<'a>>> {
        let (part, size) = (&self.parts[index], SymbolEntry::size(self.encoding));
        let is_table = part.header.is(elf::SHT_SYMTAB) || part.header.is(elf::SHT_DYNSYM);
        let names = self
            .parts
            .get(part.header.link as usize)
            .filter(|names| names.header.is(elf::SHT_STRTAB))?;
        if !is_table
            || part.shares.or(names.shares).is_some()
            || !part.bytes.len().is_multiple_of(size)
        {
            return None;
        }
        let strings = StringIndex::new(names.bytes);
        let symbol = |bytes| {
            let mut entry = SymbolEntry::read(bytes, self.encoding)?;
            let name = string_at(names.bytes, entry.name_at)?;
            entry.name_at = strings.hint_for(entry.name_at);
            let section = Some(entry.section as usize).filter(|index| (1..0xff00).contains(index));
            let home = section.and_then(|section| {
                let header = self.parts.get(section)?.header;
                let offset = entry.value.checked_sub(header.address)?;
                (offset <= header.size).then_some((section, offset))
            });
            Some(Symbol { name, entry, home })
        };
        part.bytes.chunks(size).map(symbol).collect()
    }

    /// Adds a piece for each stretch that nothing covers, unless it is only padding.
    fn add_gaps(&mut self, bytes: &'a [u8], mut covered: Vec<(u64, u64)>) {
        covered.retain(|&(_, len)| len > 0);
        covered.sort_unstable();
        let mut end = 0;
        for (start, len) in covered.into_iter().chain([(bytes.len() as u64, 0)]) {
            let (start, gap) = (start as usize, bytes.get(end..start as usize).unwrap_or(&[]));
            if gap.iter().any(|&byte| byte != 0) || (len == 0 && !gap.is_empty()) {
                self.parts.push(piece(bytes, end..start, None));
            }
            end = end.max(start + len as usize);
        }
    }

    pub fn machine(&self) -> u64 {
        self.header.map_or(0, |header| header.machine)
    }

    /// Whether the file's addresses tell this part from the others.
    fn has_address(&self, index: usize) -> bool {
        let header = &self.parts[index].header;
        header.has(SHF_ALLOC) && (header.address != 0 || self.header.is_none())
    }

    /// The part that holds `address`, and the offset there. The part `near` is tried first.
    pub fn locate(&self, address: u64, near: Option<usize>) -> Option<(usize, u64)> {
        let inside = |index: usize, slack: u64| {
            let header = &self.parts[index].header;
            let offset = address.wrapping_sub(header.address);
            (offset < header.size + slack).then_some((index, offset))
        };
        let after = self.by_address.partition_point(|&at| self.parts[at].header.address <= address);
        let candidate = after.checked_sub(1).map(|at| self.by_address[at]);
        // The end of a section counts as in it only if no other starts there.
        let found =
            |slack| near.into_iter().chain(candidate).find_map(|index| inside(index, slack));
        found(0).or_else(|| found(1))
    }

    pub fn fix_layout(&mut self, reason: String) {
        self.fixed_layout.get_or_insert(reason);
    }

    /// Forbids moves in a section, and of all that is loaded if its code can reach other sections.
    pub fn fix(&mut self, index: usize, reason: String) {
        if self.has_address(index) {
            self.fix_layout(reason);
        } else {
            self.parts[index].fixed.get_or_insert(reason);
        }
    }
}
