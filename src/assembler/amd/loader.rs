//! The tables that the loader of a code object reads: exported symbols, and addresses to fill in.

use object::elf::{self, SHF_ALLOC, SHF_WRITE};
use rustc_hash::FxHashMap;

use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::elf::tables::{HashShape, add_string};
use crate::assembler::fixup::FixupKind;
use crate::assembler::section::SectionId;
use crate::assembler::symbols::SymbolId;
use crate::assembler::value::{Base, Value};
use crate::container::amd::relocation::{ABS64, RELATIVE64};
use crate::container::elf::RelocationEntry;
use crate::container::elf::records::{Record, SymbolEntry, table_bytes};

/// A 64-bit address that the loader fills in.
struct Pointer {
    section: SectionId,
    offset: u64,
    target: Value,
    /// The symbol that the loader looks up, unless the target is sure to be in this file.
    symbol: Option<SymbolId>,
}

/// The sections that the loader reads.
pub struct Tables {
    pub dynsym: SectionId,
    pub dynstr: SectionId,
    pub relocations: SectionId,
    dynamic: SectionId,
    pub got: SectionId,
    /// The symbols of `.dynsym` after the null one, each with the offset of its name.
    exported: Vec<(SymbolId, u64)>,
    pointers: Vec<Pointer>,
    pub got_offsets: FxHashMap<SymbolId, i64>,
    /// Each tag of `.dynamic`, with the section whose address it holds or else a number.
    tags: Vec<(u32, Result<SectionId, usize>)>,
}

impl Assembler<'_> {
    pub(super) fn is_exported(&self, id: SymbolId) -> bool {
        let attributes = &self.symbols[id].attributes;
        attributes.binding != elf::STB_LOCAL
            && matches!(attributes.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
    }

    fn pointer(
        &self,
        section: SectionId,
        offset: u64,
        target: Value,
        symbol: Option<SymbolId>,
    ) -> Pointer {
        let may_be_elsewhere = |&id: &SymbolId| {
            self.is_exported(id)
                && (self.symbols[id].attributes.visibility == elf::STV_DEFAULT
                    || target.base == Base::Undefined(id))
        };
        Pointer { section, offset, target, symbol: symbol.filter(may_be_elsewhere) }
    }

    /// The addresses in data, and the entries that `sym@gotpcrel32` asks for in `got`.
    fn pointers(&self, got: SectionId) -> (Vec<Pointer>, FxHashMap<SymbolId, i64>) {
        let (mut pointers, mut got_offsets) = (Vec::new(), FxHashMap::default());
        for fixup in &self.fixups {
            let is_pointer = matches!(fixup.kind, FixupKind::Integer(_))
                && fixup.len == 8
                && self.sections[fixup.section].flags & SHF_ALLOC != 0;
            for expr in fixup.operands().into_iter().map(|operand| &operand.expr) {
                match (expr.modifier.as_deref(), expr.symbols().next()) {
                    (None | Some("abs64"), symbol) if is_pointer => {
                        let target =
                            self.evaluate(&expr.steps).ok().filter(|v| v.absolute().is_none());
                        pointers.extend(target.map(|to| {
                            self.pointer(fixup.section, fixup.offset as u64, to, symbol)
                        }));
                    }
                    (Some(modifier), Some(id)) if modifier.starts_with("gotpcrel") => {
                        let offset = got_offsets.len() as i64 * 8;
                        if let Ok(target) = self.symbol_value(id, 0)
                            && *got_offsets.entry(id).or_insert(offset) == offset
                        {
                            pointers.push(self.pointer(
                                got,
                                offset.cast_unsigned(),
                                target,
                                Some(id),
                            ));
                        }
                    }
                    _ => {}
                }
            }
        }
        // `DT_RELACOUNT` counts the relative ones, which come first.
        pointers.sort_by_key(|pointer| pointer.symbol.is_some());
        (pointers, got_offsets)
    }

    /// Adds the loader's sections. Those that hold addresses only get their sizes.
    pub(super) fn loader_tables(&mut self) -> Tables {
        let mut symbols = self.listed_symbols();
        symbols.retain(|&id| self.is_exported(id));
        let is_defined = |id: SymbolId| self.symbols.is_defined(&self.symbols[id].name);
        let defined = symbols.iter().filter(|&&id| is_defined(id)).count() as u32;
        let gnu = HashShape {
            buckets: (defined / 4).max(1),
            first: symbols.len() as u32 - defined + 1,
            bloom_words: (defined * 12 / 64 + 1).next_power_of_two(),
            shift: 26,
        };
        let bucket = |id: SymbolId| elf::gnu_hash(self.symbols[id].name.as_bytes()) % gnu.buckets;
        symbols.sort_by_cached_key(|&id| is_defined(id).then(|| bucket(id)));
        let mut strings = vec![0];
        let exported: Vec<_> = symbols
            .iter()
            .map(|&id| (id, add_string(&mut strings, &self.symbols[id].name)))
            .collect();
        let names = symbols.iter().map(|&id| self.symbols[id].name.as_bytes());
        let names: Vec<&[u8]> = [&b""[..]].into_iter().chain(names).collect();
        let system_v = HashShape { buckets: names.len() as u32, ..HashShape::default() };
        let [gnu, system_v] =
            [gnu, system_v].map(|shape| shape.table(&names, self.encoding).unwrap_or_default());

        let (entry_size, strings_len) = (SymbolEntry::size(self.encoding), strings.len());
        let entries = vec![0; (symbols.len() + 1) * entry_size];
        let dynsym = self.add_table(".dynsym", elf::SHT_DYNSYM, SHF_ALLOC, 8, entries);
        let gnu = self.add_table(".gnu.hash", elf::SHT_GNU_HASH, SHF_ALLOC, 8, gnu);
        let system_v = self.add_table(".hash", elf::SHT_HASH, SHF_ALLOC, 4, system_v);
        let dynstr = self.add_table(".dynstr", elf::SHT_STRTAB, SHF_ALLOC, 1, strings);
        let relocations = self.add_table(".rela.dyn", elf::SHT_RELA, SHF_ALLOC, 8, Vec::new());
        let writable = SHF_ALLOC | SHF_WRITE;
        let dynamic = self.add_table(".dynamic", elf::SHT_DYNAMIC, writable, 8, Vec::new());
        let got = self.add_table(".got", elf::SHT_PROGBITS, writable, 8, Vec::new());
        let (pointers, got_offsets) = self.pointers(got);
        let relative = pointers.iter().filter(|pointer| pointer.symbol.is_none()).count();
        let (mut tags, relocation_size) = (Vec::new(), RelocationEntry::size(self.encoding, true));
        if !pointers.is_empty() {
            tags.push((elf::DT_RELA, Ok(relocations)));
            tags.push((elf::DT_RELASZ, Err(pointers.len() * relocation_size)));
            tags.push((elf::DT_RELAENT, Err(relocation_size)));
        }
        tags.extend((relative > 0).then_some((elf::DT_RELACOUNT, Err(relative))));
        tags.extend([
            (elf::DT_SYMTAB, Ok(dynsym)),
            (elf::DT_SYMENT, Err(entry_size)),
            (elf::DT_STRTAB, Ok(dynstr)),
            (elf::DT_STRSZ, Err(strings_len)),
            (elf::DT_GNU_HASH, Ok(gnu)),
            (elf::DT_HASH, Ok(system_v)),
            (elf::DT_NULL, Err(0)),
        ]);
        self.sections[relocations].bytes.resize(pointers.len() * relocation_size, 0);
        self.sections[dynamic].bytes.resize(tags.len() * 16, 0);
        self.sections[got].bytes.resize(got_offsets.len() * 8, 0);
        Tables { dynsym, dynstr, relocations, dynamic, got, exported, pointers, got_offsets, tags }
    }

    pub(super) fn fill_loader_tables(
        &mut self,
        tables: &Tables,
        index_of: &dyn Fn(SectionId) -> u64,
    ) -> Outcome {
        let mut entries = vec![SymbolEntry::default()];
        for &(id, name_at) in &tables.exported {
            entries.push(SymbolEntry { name_at, ..self.symbol_table_entry(id, index_of)? });
        }
        self.sections[tables.dynsym].bytes = table_bytes(entries, self.encoding);

        let indices: FxHashMap<SymbolId, u64> =
            tables.exported.iter().map(|&(id, _)| id).zip(1..).collect();
        let address = |value: Value| self.address_of(value).unwrap_or(value.offset).cast_unsigned();
        let relocations = tables.pointers.iter().flat_map(|pointer| {
            let offset = self.sections[pointer.section].address + pointer.offset;
            let (kind, symbol, addend) = match pointer
                .symbol
                .and_then(|id| Some((indices.get(&id)?, self.symbol_value(id, 0).ok()?)))
            {
                Some((&index, start)) => {
                    (ABS64.into(), index, address(pointer.target).wrapping_sub(address(start)))
                }
                None => (RELATIVE64.into(), 0, address(pointer.target)),
            };
            RelocationEntry { offset, kind, symbol, addend: Some(addend.cast_signed()) }
                .to_bytes(self.encoding)
        });
        let relocations = relocations.collect();
        let tags = tables.tags.iter().flat_map(|&(tag, value)| {
            [tag.into(), value.map_or_else(|number| number as u64, |id| self.sections[id].address)]
        });
        self.sections[tables.dynamic].bytes = tags.flat_map(u64::to_le_bytes).collect();
        self.sections[tables.relocations].bytes = relocations;
        Ok(())
    }
}
