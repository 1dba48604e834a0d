//! ELF of either class and byte order, in one shape.

use std::borrow::Cow;

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::FileHeader;

use super::bytes::{self, Budget, shown};
use super::{CodeSection, Relocation, Result, Symbol, SymbolKind, error};

pub const MAGIC: &[u8] = b"\x7fELF";

#[derive(Clone, Copy)]
pub struct Header {
    pub is_64: bool,
    pub big_endian: bool,
    pub abi_version: u8,
    pub kind: u16,
    pub machine: u16,
    pub flags: u32,
    pub section_count: u16,
    /// Where the later of the section and segment tables ends.
    pub tables_end: u64,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Header> {
        match bytes.get(4) {
            _ if bytes.len() < 52 => {
                Err(error!("cut: the file ends after {} bytes, inside its ELF header", bytes.len()))
            }
            Some(&elf::ELFCLASS32) => Header::read::<FileHeader32<Endianness>>(bytes),
            _ => Header::read::<FileHeader64<Endianness>>(bytes),
        }
    }

    fn read<H: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Result<Header> {
        let header = H::parse(bytes)?;
        let order = header.endian()?;
        let end = |start: u64, count: u16, size: u16| {
            start.saturating_add(u64::from(count) * u64::from(size))
        };
        let sections =
            end(header.e_shoff(order).into(), header.e_shnum(order), header.e_shentsize(order));
        let segments =
            end(header.e_phoff(order).into(), header.e_phnum(order), header.e_phentsize(order));
        Ok(Header {
            is_64: header.is_class_64(),
            big_endian: header.is_big_endian(),
            abi_version: header.e_ident().abi_version,
            kind: header.e_type(order),
            machine: header.e_machine(order),
            flags: header.e_flags(order),
            section_count: header.e_shnum(order),
            tables_end: sections.max(segments),
        })
    }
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
}

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: Header,
    pub sections: Vec<Section<'a>>,
    budget: Budget,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>> {
        let header = Header::parse(bytes)?;
        if header.tables_end > bytes.len() as u64 {
            return Err(error!(
                "cut or damaged: its ELF header describes at least {} bytes, but there are only {}",
                header.tables_end,
                bytes.len()
            ));
        }
        let mut file = Elf { bytes, header, sections: Vec::new(), budget: Budget::for_file(bytes) };
        file.sections = match header.is_64 {
            true => file.read_sections::<FileHeader64<Endianness>>()?,
            false => file.read_sections::<FileHeader32<Endianness>>()?,
        };
        Ok(file)
    }

    fn read_sections<H: FileHeader<Endian = Endianness>>(&self) -> Result<Vec<Section<'a>>> {
        use object::read::elf::SectionHeader;
        let header = H::parse(self.bytes)?;
        let order = header.endian()?;
        let table = header.sections(order, self.bytes)?;
        let read = |section: &H::SectionHeader| {
            Ok(Section {
                name: self.budget.name(table.section_name(order, section)?)?,
                kind: section.sh_type(order),
                flags: section.sh_flags(order).into(),
                address: section.sh_addr(order).into(),
                offset: section.sh_offset(order).into(),
                size: section.sh_size(order).into(),
                link: section.sh_link(order) as usize,
                info: section.sh_info(order) as usize,
            })
        };
        table.iter().map(read).collect()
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

    fn number(&self, record: &[u8], at: usize, width: usize) -> u64 {
        let little = bytes::field(record, at, width);
        if self.header.big_endian { little.swap_bytes() >> (64 - 8 * width) } else { little }
    }

    fn is_relocatable(&self) -> bool {
        self.header.kind == elf::ET_REL
    }

    /// The whole of the first symbol table of `kind`, so that indices hold.
    pub fn symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        self.read_symbols(kind, |_| true)
    }

    /// Those that a section defines. An AMD file has eight more for each kernel, with names as long.
    pub fn defined_symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        self.read_symbols(kind, |section| !matches!(section, elf::SHN_UNDEF | elf::SHN_ABS))
    }

    pub fn has_relocations(&self) -> bool {
        self.sections.iter().any(|section| matches!(section.kind, elf::SHT_REL | elf::SHT_RELA))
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
        let (size, info_at, value_at, word) =
            if self.header.is_64 { (24, 4, 8, 8) } else { (16, 12, 4, 4) };
        let section_of = |record: &[u8]| self.number(record, info_at + 2, 2) as u16;
        let read = |(index, record): (usize, &[u8])| {
            let section = match section_of(record) {
                elf::SHN_XINDEX => extended
                    .and_then(|table| table.get(index * 4..index * 4 + 4))
                    .map(|word| self.number(word, 0, 4) as usize),
                elf::SHN_UNDEF | elf::SHN_LORESERVE.. => None,
                index => Some(usize::from(index)),
            };
            let home = section.and_then(|index| self.sections.get(index));
            let kind = match record[info_at] & 15 {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_NOTYPE => SymbolKind::Label,
                elf::STT_SECTION => SymbolKind::Section,
                elf::STT_FILE => SymbolKind::File,
                _ => SymbolKind::Data,
            };
            let name = strings.get(self.number(record, 0, 4) as usize..).ok_or_else(|| {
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
                address: self.number(record, value_at, word).wrapping_add(base),
                size: self.number(record, value_at + word, word),
                global: record[info_at] >> 4 != elf::STB_LOCAL,
                other: record[info_at + 1],
            })
        };
        let records = self.data(table)?.chunks_exact(size).enumerate();
        records.filter(|(_, record)| wanted(section_of(record))).map(read).collect()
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
        for table in self.sections.iter().filter(|s| matches!(s.kind, elf::SHT_REL | elf::SHT_RELA))
        {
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
        let (word, type_bits) = if self.header.is_64 { (8, 32) } else { (4, 8) };
        let has_addend = table.kind == elf::SHT_RELA;
        let mut relocations = Vec::new();
        for record in self.data(table)?.chunks_exact(word * if has_addend { 3 } else { 2 }) {
            let info = self.number(record, word, word);
            let symbol = symbols.get((info >> type_bits) as usize).ok_or_else(|| {
                error!(
                    "damaged: {} names a symbol that does not exist",
                    shown(table.name.as_bytes())
                )
            })?;
            if let Cow::Owned(name) = &symbol.name {
                self.budget.spend(name.len())?;
            }
            let addend = match (has_addend, word) {
                (false, _) => 0,
                (true, 8) => self.number(record, 16, 8) as i64,
                (true, _) => i64::from(self.number(record, 8, 4) as i32),
            };
            relocations.push(Relocation {
                offset: self.number(record, 0, word).wrapping_sub(base),
                machine: self.header.machine,
                kind: (info & ((1 << type_bits) - 1)) as u32,
                symbol: symbol.clone(),
                addend,
            });
        }
        Ok(relocations)
    }

    /// The contents of each note of `kind` by `owner`.
    pub fn notes(&self, owner: &[u8], kind: u32) -> Result<Vec<&'a [u8]>> {
        let mut found = Vec::new();
        for section in self.sections_of(elf::SHT_NOTE) {
            let mut rest = self.data(section)?;
            while let Some(header) = rest.get(..12) {
                let [name_size, size, note_kind] = [0, 4, 8].map(|at| self.number(header, at, 4));
                let name = bytes::slice(rest, 12, name_size, "a note's name")?;
                let range =
                    bytes::claim(rest.len(), 12 + name_size.next_multiple_of(4), size, "a note")?;
                if name.strip_suffix(b"\0") == Some(owner) && note_kind == u64::from(kind) {
                    found.push(&rest[range.clone()]);
                }
                rest = rest.get(range.end.next_multiple_of(4)..).unwrap_or_default();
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
    let end = ends.filter(|&end| end <= bytes.len() as u64).fold(file.header.tables_end, u64::max)
        as usize;
    let is_padding = file.header.section_count > 0 && bytes[end..].iter().all(|&byte| byte == 0);
    if is_padding { &bytes[..end] } else { bytes }
}
