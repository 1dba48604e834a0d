//! The data that code refers to: constant banks, and what lies at an address of a linked file.

use std::borrow::Cow;
use std::sync::OnceLock;

use object::elf::{SHT_DYNSYM, SHT_NOBITS, SHT_REL, SHT_RELA, SHT_SYMTAB};
use rustc_hash::FxHashMap;

use super::code::symbols_in;
use super::elf::Elf;
use super::nvidia::bank_of;
use super::{CodeObject, CodeSection, Result, Symbol, bytes};

/// A loaded section that holds no code.
#[derive(Debug)]
pub struct DataSection<'a> {
    pub name: Cow<'a, str>,
    pub index: usize,
    pub address: u64,
    pub size: u64,
    /// Empty if it takes no room in the file.
    pub bytes: &'a [u8],
    /// In a cubin, the index of the code section that it belongs to.
    pub owner: usize,
}

#[derive(Debug, Default)]
pub struct Data<'a> {
    /// Ordered by address, and then by owner.
    sections: Vec<DataSection<'a>>,
    /// The places where the loader puts a symbol's address, in order.
    pointers: Vec<(u64, Cow<'a, str>)>,
    /// Each function's section index and offset, once one is looked for.
    pub(super) functions: OnceLock<FxHashMap<String, (usize, usize)>>,
}

/// What lies at an address.
pub enum Referent<'o> {
    /// A symbol, and how far into it the address is.
    Symbol(&'o str, u64),
    /// The address of this symbol, which the loader fills in.
    Pointer(&'o str),
    /// A section, and its bytes from the address to the next symbol.
    Unnamed(&'o str, &'o [u8]),
}

impl<'a> Data<'a> {
    pub(super) fn read(file: &Elf<'a>) -> Result<Data<'a>> {
        let all = file.sections.iter().enumerate();
        let loaded = all.filter(|(_, s)| s.is_loaded() && !s.is_code());
        let mut data = Data::default();
        for (index, section) in loaded {
            let stored = bytes::slice(file.bytes, section.offset, section.size, "");
            data.sections.push(DataSection {
                name: section.name.clone(),
                index,
                address: section.address,
                size: section.size,
                bytes: stored.ok().filter(|_| section.kind != SHT_NOBITS).unwrap_or_default(),
                owner: section.info,
            });
        }
        data.sections.sort_by_key(|section| (section.address, section.owner));
        let is_dynamic =
            |link: usize| file.sections.get(link).is_some_and(|s| s.kind == SHT_DYNSYM);
        if let Some(table) = file.sections_of(SHT_RELA).find(|table| is_dynamic(table.link)) {
            let relocations = file.relocations(table, &file.symbols(SHT_DYNSYM)?, 0)?;
            let named = relocations.into_iter().filter(|entry| !entry.symbol.name.is_empty());
            data.pointers.extend(named.map(|entry| (entry.offset, entry.symbol.name)));
            data.pointers.sort();
        }
        Ok(data)
    }

    /// In a cubin, the sections that belong to this code section, or for 0, to all of them.
    fn owned_by(&self, owner: usize) -> impl Iterator<Item = &DataSection<'a>> {
        let first = self.sections.partition_point(|s| (s.address, s.owner) < (0, owner));
        self.sections[first..].iter().take_while(move |section| section.owner == owner)
    }
}

impl CodeObject<'_> {
    /// The constants that ptxas made for a cubin's code section, such as its jump tables.
    pub fn constant_banks(&self, code: &CodeSection) -> impl Iterator<Item = &DataSection<'_>> {
        // Bank 0 only makes room for the parameters.
        self.data.owned_by(code.index).filter(|s| bank_of(&s.name) > Some(0))
    }

    /// The number and size of each constant bank that a cubin's kernel can read.
    pub fn bank_sizes(&self, code: &CodeSection) -> Vec<(u8, u64)> {
        let bank = |section: &DataSection| Some((bank_of(&section.name)?, section.size));
        self.data.owned_by(code.index).chain(self.data.owned_by(0)).filter_map(bank).collect()
    }

    /// The symbols whose addresses the loader puts in a cubin's common constant banks, in order of bank and offset.
    pub fn bank_pointers(&self) -> Vec<((u8, u64), String)> {
        let Ok(file) = Elf::parse(self.bytes) else { return Vec::new() };
        let mut pointers = Vec::new();
        for table in file.sections_of(SHT_RELA).chain(file.sections_of(SHT_REL)) {
            let bank = file
                .sections
                .get(table.info)
                .and_then(|section| section.name.strip_prefix(".nv.constant")?.parse().ok());
            let Some(bank) = bank else { continue };
            let found =
                file.symbols(SHT_SYMTAB).and_then(|symbols| file.relocations(table, &symbols, 0));
            pointers.extend(
                found
                    .into_iter()
                    .flatten()
                    .map(|entry| ((bank, entry.offset), entry.symbol.name.into_owned())),
            );
        }
        pointers.sort();
        pointers
    }

    /// What lies at an address of a linked file.
    pub fn referent(&self, address: u64) -> Option<Referent<'_>> {
        if let Ok(at) = self.data.pointers.binary_search_by_key(&address, |(place, _)| *place) {
            return Some(Referent::Pointer(&self.data.pointers[at].1));
        }
        let code = self.sections.iter().map(|s| (s.index, &s.name, s.address, s.bytes, 0));
        let data =
            self.data.sections.iter().map(|s| (s.index, &s.name, s.address, s.bytes, s.size));
        let (index, name, start, bytes, _) =
            code.chain(data).find(|&(.., start, bytes, size)| {
                address.wrapping_sub(start) < size.max(bytes.len() as u64)
            })?;
        let symbols = symbols_in(&self.symbols, index);
        let (before, after) = symbols.split_at(symbols.partition_point(|s| s.address <= address));
        let nearest = before.chunk_by(|a, b| a.address == b.address).next_back();
        let holds = |symbol: &&Symbol| address - symbol.address < symbol.size.max(1);
        if let Some(symbol) = nearest.and_then(|aliases| aliases.iter().find(holds)) {
            return Some(Referent::Symbol(&symbol.name, address - symbol.address));
        }
        let rest = bytes.get(address.wrapping_sub(start) as usize..).unwrap_or_default();
        let len = after.first().map_or(u64::MAX, |next| next.address - address);
        Some(Referent::Unnamed(name, &rest[..len.min(rest.len() as u64) as usize]))
    }
}
