//! Makes a relocatable ELF object of hand-written source, for GNU ld to link.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::relocation::{Anchor, Relocation};
use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::elf::Output;
use crate::assembler::elf::records::{FileHeader, Record, SymbolEntry, table_bytes};
use crate::assembler::elf::tables::add_string;
use crate::assembler::section::SectionId;
use crate::assembler::value::Base;
use crate::codec::Syntax;
use crate::family::Disassembler;

const RELOCATION_SIZE: u64 = 24;

struct SymbolTable {
    entries: Vec<SymbolEntry>,
    strings: Vec<u8>,
    indices: FxHashMap<Anchor, u64>,
}

impl Assembler<'_> {
    pub(in crate::assembler) fn itanium_object(&mut self) -> Outcome<Vec<u8>> {
        let relocations = self.relocations()?;
        let sections: Vec<SectionId> = self.sections.ids().collect();
        let indices: FxHashMap<SectionId, u64> = sections.iter().copied().zip(1..).collect();
        let symbols = self.symbol_table(&sections, &indices, &relocations)?;
        let mut outputs: Vec<Output> = sections.iter().map(|&id| self.output(id)).collect();

        let (symtab_index, locals) =
            (outputs.len() as u64 + 1, symbols.entries.partition_point(|entry| entry.binding == 0));
        let mut symtab = self.table_output(
            ".symtab",
            elf::SHT_SYMTAB,
            table_bytes(symbols.entries, self.encoding),
        );
        let header = &mut symtab.header;
        (header.link, header.info, header.entry_size) =
            (symtab_index + 1, locals as u64, SymbolEntry::size(self.encoding) as u64);
        outputs.extend([symtab, self.table_output(".strtab", elf::SHT_STRTAB, symbols.strings)]);

        let mut tables = vec![Vec::new(); sections.len()];
        for Relocation { section, offset, kind, anchor, addend, .. } in relocations {
            let fields =
                [offset, symbols.indices[&anchor] << 32 | u64::from(kind), addend.cast_unsigned()];
            tables[indices[&section] as usize - 1]
                .extend(fields.into_iter().flat_map(u64::to_le_bytes));
        }
        for (section, bytes) in sections.iter().zip(tables).filter(|(_, bytes)| !bytes.is_empty()) {
            let mut table = self.table_output(
                &format!(".rela{}", self.sections[*section].name),
                elf::SHT_RELA,
                bytes,
            );
            let header = &mut table.header;
            (header.link, header.info, header.entry_size) =
                (symtab_index, indices[section], RELOCATION_SIZE);
            header.flags = elf::SHF_INFO_LINK.into();
            outputs.push(table);
        }
        let header = FileHeader {
            kind: elf::ET_REL.into(),
            machine: elf::EM_IA_64.into(),
            flags: elf::EF_IA_64_ABI64.into(),
            ..FileHeader::default()
        };
        self.write_sections(header, &[], outputs)
    }

    /// Fills in the fixups, and lists what is left for the linker.
    fn relocations(&mut self) -> Outcome<Vec<Relocation>> {
        let target = self.machine()?.target();
        let (mut decoder, mut relocations) =
            (Disassembler::new(target, Syntax::Vendor), Vec::new());
        self.resolve_fixups(&mut |assembler, reference| {
            let (number, relocation) = assembler.relocate(reference, &mut decoder)?;
            relocations.extend(relocation);
            Ok(number)
        });
        Ok(relocations)
    }

    fn output(&self, id: SectionId) -> Output {
        let section = &self.sections[id];
        let mut output = Output::new(&section.name, id, section);
        // These must stay within reach of `gp`.
        if matches!(section.name.split('.').nth(1), Some("sdata" | "sbss")) {
            output.header.flags |= u64::from(elf::SHF_IA_64_SHORT);
        }
        output
    }

    fn table_output(&mut self, name: &str, kind: u32, bytes: Vec<u8>) -> Output {
        let id = self.add_table(name, kind, 0, if kind == elf::SHT_STRTAB { 1 } else { 8 }, 0);
        self.sections[id].bytes = bytes;
        Output::new(name, id, &self.sections[id])
    }

    /// The sections, then the local symbols, then the global ones, as ELF requires.
    fn symbol_table(
        &self,
        sections: &[SectionId],
        indices: &FxHashMap<SectionId, u64>,
        relocations: &[Relocation],
    ) -> Outcome<SymbolTable> {
        let symbol_of = |relocation: &Relocation| match relocation.anchor {
            Anchor::Symbol(id) => Some(id),
            _ => None,
        };
        let thread_local: FxHashSet<_> = relocations
            .iter()
            .filter(|relocation| relocation.thread_local)
            .filter_map(symbol_of)
            .collect();
        let mut symbols = self.listed_symbols();
        let mut seen: FxHashSet<_> = symbols.iter().copied().collect();
        symbols.extend(relocations.iter().filter_map(symbol_of).filter(|&id| seen.insert(id)));

        let (mut strings, mut rows) = (vec![0], vec![(Anchor::Nothing, SymbolEntry::default())]);
        rows.extend(sections.iter().map(|&id| {
            (
                Anchor::Section(id),
                SymbolEntry {
                    kind: elf::STT_SECTION.into(),
                    section: indices[&id],
                    ..SymbolEntry::default()
                },
            )
        }));
        for id in symbols {
            let mut entry = self.symbol_table_entry(id, &|section| indices[&section])?;
            entry.name_at = add_string(&mut strings, &self.symbols[id].name);
            let in_thread_section = matches!(self.symbol_value(id, 0).map(|value| value.base),
                Ok(Base::Section(section)) if self.sections[section].flags & elf::SHF_TLS != 0);
            if in_thread_section || thread_local.contains(&id) {
                entry.kind = elf::STT_TLS.into();
            }
            if entry.section == 0 {
                entry.binding = entry.binding.max(elf::STB_GLOBAL.into());
                if let Some(&align) = self.bundler.declared.commons.get(&id) {
                    (entry.section, entry.value) = (elf::SHN_COMMON.into(), align);
                }
            }
            rows.push((Anchor::Symbol(id), entry));
        }
        rows.sort_by_key(|(_, entry)| entry.binding != 0);
        let (anchors, entries): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        Ok(SymbolTable { entries, strings, indices: anchors.into_iter().zip(0..).collect() })
    }
}
