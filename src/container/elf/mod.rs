//! ELF of either class and byte order. Its [`records`] serve all that reads or writes such a file.

mod headers;
mod notes;
pub mod records;
mod relocations;

use std::borrow::Cow;

use object::elf;

pub use self::notes::Note;
use self::records::{Encoding, FileHeader, Record, SectionHeader, SymbolEntry};
pub use self::relocations::RelocationEntry;
use super::bytes::{self, Budget, shown};
use super::{CodeSection, Relocation, Result, Symbol, SymbolKind, error};

pub const MAGIC: &[u8] = b"\x7fELF";

/// The string at an offset of a string table, if a zero ends it.
pub fn string_at(table: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = table.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}

pub struct Section<'a> {
    pub name: Cow<'a, str>,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: usize,
    pub info: usize,
}

impl Section<'_> {
    pub fn is_code(&self) -> bool {
        self.flags & u64::from(elf::SHF_EXECINSTR) != 0 && self.kind != elf::SHT_NOBITS
    }

    pub fn is_loaded(&self) -> bool {
        self.flags & u64::from(elf::SHF_ALLOC) != 0
    }
}

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: FileHeader,
    pub sections: Vec<Section<'a>>,
    budget: Budget,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>> {
        let header = FileHeader::parse(bytes)?;
        if header.tables_end() > bytes.len() as u64 {
            return Err(error!(
                "cut or damaged: its ELF header describes at least {} bytes, but there are only {}",
                header.tables_end(),
                bytes.len()
            ));
        }
        let (headers, budget) = (header.sections(bytes)?, Budget::for_file(bytes));
        let names = headers.get(header.names_index(&headers));
        let names = names.map(|names| {
            bytes::slice(bytes, names.offset, names.size, "the table of section names")
        });
        let names = names.transpose()?.unwrap_or_default();
        let section = |(index, header): (usize, &SectionHeader)| {
            let name = string_at(names, header.name_at);
            Ok(Section {
                name: budget.name(name.ok_or_else(|| {
                    error!("damaged: the name of section {index} lies outside its table")
                })?)?,
                kind: header.kind as u32,
                flags: header.flags,
                address: header.address,
                offset: header.offset,
                size: header.size,
                link: header.link as usize,
                info: header.info as usize,
            })
        };
        let sections = headers.iter().enumerate().map(section).collect::<Result<_>>()?;
        Ok(Elf { bytes, header, sections, budget })
    }

    pub fn encoding(&self) -> Encoding {
        self.header.encoding()
    }

    pub fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn sections_of(&self, kind: u32) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(move |section| section.kind == kind)
    }

    pub fn data(&self, section: &Section) -> Result<&'a [u8]> {
        let data = bytes::slice(self.bytes, section.offset, section.size, "it")
            .map_err(|cause| error!("section {}: {cause}", shown(section.name.as_bytes())))?;
        self.budget.spend(data.len())?;
        Ok(data)
    }

    /// The `size` bytes that a symbol names.
    pub fn data_at(&self, symbol: &Symbol, size: u64) -> Option<&'a [u8]> {
        let section = self.sections.get(symbol.section?)?;
        let offset = section.offset.checked_add(symbol.address.checked_sub(section.address)?)?;
        bytes::slice(self.bytes, offset, size, "").ok()
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.kind == u64::from(elf::ET_REL)
    }

    /// The whole of the first symbol table of `kind`, so that indices hold.
    pub fn symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        self.read_symbols(kind, |_| true)
    }

    /// Those that a section defines. An AMD file has eight more for each kernel, with names as long.
    pub fn defined_symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        self.read_symbols(kind, |section| !matches!(section, elf::SHN_UNDEF | elf::SHN_ABS))
    }

    pub fn relocation_tables(&self) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(|section| matches!(section.kind, elf::SHT_REL | elf::SHT_RELA))
    }

    /// The symbols whose `st_shndx` is `wanted`.
    fn read_symbols(&self, kind: u32, wanted: fn(u16) -> bool) -> Result<Vec<Symbol<'a>>> {
        let Some(table) = self.sections_of(kind).next() else { return Ok(Vec::new()) };
        let strings = self
            .sections
            .get(table.link)
            .ok_or_else(|| error!("damaged: its symbols have no string table"))?;
        let strings = self.data(strings)?;
        let extended =
            self.sections_of(elf::SHT_SYMTAB_SHNDX).next().map(|s| self.data(s)).transpose()?;
        let read = |(index, entry): (usize, SymbolEntry)| {
            let section = match entry.section as u16 {
                elf::SHN_XINDEX => extended
                    .and_then(|table| table.get(index * 4..index * 4 + 4))
                    .map(|word| self.encoding().read(word) as usize),
                elf::SHN_UNDEF | elf::SHN_LORESERVE.. => None,
                index => Some(usize::from(index)),
            };
            let home = section.and_then(|index| self.sections.get(index));
            let kind = match entry.kind as u8 {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_NOTYPE => SymbolKind::Label,
                elf::STT_SECTION => SymbolKind::Section,
                elf::STT_FILE => SymbolKind::File,
                _ => SymbolKind::Data,
            };
            let name = strings.get(entry.name_at as usize..).ok_or_else(|| {
                error!("damaged: the name of symbol {index} lies outside the string table")
            })?;
            let mut name =
                self.budget.name(&name[..memchr::memchr(0, name).unwrap_or(name.len())])?;
            if let Some(home) = home.filter(|_| kind == SymbolKind::Section && name.is_empty()) {
                self.budget.spend(home.name.len())?;
                name = home.name.clone();
            }
            let base = home.filter(|_| self.is_relocatable()).map_or(0, |home| home.address);
            Ok(Symbol {
                name,
                kind,
                section: home.and(section),
                address: entry.value.wrapping_add(base),
                size: entry.size,
                global: entry.binding != u64::from(elf::STB_LOCAL),
                other: entry.other as u8,
            })
        };
        let records = SymbolEntry::read_all(self.data(table)?, self.encoding()).enumerate();
        records.filter(|(_, entry)| wanted(entry.section as u16)).map(read).collect()
    }

    /// The code sections, with their relocations. `symbols` is the static symbol table.
    pub fn code_sections(&self, symbols: &[Symbol<'a>]) -> Result<Vec<CodeSection<'a>>> {
        let mut code = Vec::new();
        for (index, section) in self.sections.iter().enumerate().filter(|(_, s)| s.is_code()) {
            let bytes = self.data(section)?;
            code.push(CodeSection::new(
                section.name.clone(),
                index,
                section.address,
                section.offset,
                bytes,
            )?);
        }
        for table in self.relocation_tables() {
            let is_static =
                self.sections.get(table.link).is_some_and(|s| s.kind == elf::SHT_SYMTAB);
            if let (true, Ok(at)) = (is_static, code.binary_search_by_key(&table.info, |s| s.index))
            {
                let base = if self.is_relocatable() { 0 } else { code[at].address };
                code[at].relocations.append(&mut self.relocations(table, symbols, base)?);
            }
        }
        for section in &mut code {
            section.relocations.sort_by_key(|relocation| relocation.offset);
        }
        Ok(code)
    }

    /// The entries of a table, with their offsets counted from `base`.
    pub fn relocations(
        &self,
        table: &Section,
        symbols: &[Symbol<'a>],
        base: u64,
    ) -> Result<Vec<Relocation<'a>>> {
        let size = RelocationEntry::size(self.encoding(), table.kind == elf::SHT_RELA);
        let mut relocations = Vec::new();
        for record in self.data(table)?.chunks_exact(size) {
            let entry = RelocationEntry::read(record, self.encoding());
            let symbol = symbols.get(entry.symbol as usize).ok_or_else(|| {
                error!(
                    "damaged: {} names a symbol that does not exist",
                    shown(table.name.as_bytes())
                )
            })?;
            if let Cow::Owned(name) = &symbol.name {
                self.budget.spend(name.len())?;
            }
            relocations.push(Relocation {
                offset: entry.offset.wrapping_sub(base),
                machine: self.header.machine as u16,
                kind: entry.kind as u32,
                symbol: symbol.clone(),
                addend: entry.addend.unwrap_or(0),
            });
        }
        Ok(relocations)
    }

    /// The contents of each note of `kind` by `owner`.
    pub fn notes(&self, owner: &[u8], kind: u32) -> Result<Vec<&'a [u8]>> {
        let mut found = Vec::new();
        for section in self.sections_of(elf::SHT_NOTE) {
            for note in Note::all_in(self.data(section)?, self.encoding()) {
                let note = note?;
                if note.owner.strip_suffix(b"\0") == Some(owner) && note.kind == kind {
                    found.push(note.content);
                }
            }
        }
        Ok(found)
    }
}

/// Drops the zeros that a container added after an ELF file. Anything else stays as it is.
pub fn without_padding(bytes: &[u8]) -> &[u8] {
    let Ok(file) = Elf::parse(bytes) else { return bytes };
    let stored = file.sections.iter().filter(|section| section.kind != elf::SHT_NOBITS);
    let ends = stored.map(|section| section.offset.saturating_add(section.size));
    // Some of a cubin's section types have a size but no bytes, and so may seem to pass the end.
    let end = ends.filter(|&end| end <= bytes.len() as u64).fold(file.header.tables_end(), u64::max)
        as usize;
    let is_padding = file.header.section_count > 0 && bytes[end..].iter().all(|&byte| byte == 0);
    if is_padding { &bytes[..end] } else { bytes }
}
