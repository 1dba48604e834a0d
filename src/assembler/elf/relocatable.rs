//! Makes a relocatable ELF object, for a linker to link.

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Output;
use super::tables::add_string;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::fixup::Reference;
use crate::assembler::section::{Group, SectionId};
use crate::assembler::symbols::{Symbol, SymbolId};
use crate::assembler::value::Base;
use crate::container::elf::RelocationEntry;
use crate::container::elf::records::{FileHeader, SymbolEntry};

/// What a relocation counts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Nothing,
    Section(SectionId),
    Symbol(SymbolId),
}

pub struct Relocation {
    pub section: SectionId,
    /// In code, the bundle's offset plus the slot's number.
    pub offset: u64,
    pub kind: u32,
    pub anchor: Anchor,
    pub addend: i64,
    pub thread_local: bool,
}

struct SymbolTable {
    entries: Vec<SymbolEntry>,
    strings: Vec<u8>,
    indices: FxHashMap<Anchor, u64>,
}

impl Assembler<'_> {
    /// `header` needs only its machine, ABI and flags.
    pub(in crate::assembler) fn relocatable_object(
        &mut self,
        header: FileHeader,
        relocations: Vec<Relocation>,
    ) -> Outcome<Vec<u8>> {
        let sections: Vec<SectionId> = self.sections.ids().collect();
        // A group comes before its members.
        let mut groups: Vec<_> =
            sections.iter().filter_map(|&id| self.sections[id].group).collect();
        groups.sort_unstable();
        groups.dedup();
        let first = groups.len() as u64 + 1;
        let indices: FxHashMap<SectionId, u64> = sections.iter().copied().zip(first..).collect();
        let symbols = self.symbol_table(&indices, &relocations, &groups)?;
        let mut outputs: Vec<Output> =
            sections.iter().map(|&id| self.output(id, &indices)).collect();
        let mut members: FxHashMap<_, Vec<u64>> = FxHashMap::default();
        for id in &sections {
            members.entry(self.sections[*id].group).or_default().push(indices[id]);
        }

        let symtab_index = outputs.len() as u64 + first;
        outputs.extend(self.symbol_outputs(symbols.entries, symbols.strings, symtab_index));

        let mut tables = vec![Vec::new(); sections.len()];
        for Relocation { section, offset, kind, anchor, addend, .. } in relocations {
            let entry = RelocationEntry {
                offset,
                kind: kind.into(),
                symbol: symbols.indices[&anchor],
                addend: Some(addend),
            };
            tables[(indices[&section] - first) as usize].extend(entry.to_bytes(self.encoding));
        }
        for (section, bytes) in sections.iter().zip(tables).filter(|(_, bytes)| !bytes.is_empty()) {
            let mut table = self.table_output(
                &format!(".rela{}", self.sections[*section].name),
                elf::SHT_RELA,
                bytes,
            );
            let header = &mut table.header;
            (header.link, header.info, header.entry_size) =
                (symtab_index, indices[section], RelocationEntry::size(self.encoding, true) as u64);
            header.flags =
                (elf::SHF_INFO_LINK | self.sections[*section].flags & elf::SHF_GROUP).into();
            members
                .entry(self.sections[*section].group)
                .or_default()
                .push(outputs.len() as u64 + first);
            outputs.push(table);
        }
        let tables = groups.into_iter().map(|group| {
            let words = members[&Some(group)].iter().map(|&index| index as u32);
            let words = [u32::from(group.is_comdat) * elf::GRP_COMDAT].into_iter().chain(words);
            let bytes = words.flat_map(u32::to_le_bytes).collect();
            let mut table = self.table_output(".group", elf::SHT_GROUP, bytes);
            let header = &mut table.header;
            (header.link, header.entry_size, header.align) = (symtab_index, 4, 4);
            header.info = symbols.indices[&Anchor::Symbol(group.signature)];
            table
        });
        let outputs = tables.chain(outputs).collect();
        self.write_sections(FileHeader { kind: elf::ET_REL.into(), ..header }, &[], outputs)
    }

    fn output(&self, id: SectionId, indices: &FxHashMap<SectionId, u64>) -> Output {
        let section = &self.sections[id];
        let mut output = Output::new(&section.name, id, section);
        if let Some(code) = section.describes {
            (output.header.link, output.header.info) = (indices[&code], indices[&code]);
        }
        output
    }

    /// The sections, then the local symbols, then the global ones, as ELF requires.
    fn symbol_table(
        &self,
        indices: &FxHashMap<SectionId, u64>,
        relocations: &[Relocation],
        groups: &[Group],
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
        let signatures = groups.iter().map(|group| group.signature);
        let group_indices: FxHashMap<_, u64> = signatures.clone().zip(1..).collect();
        let linked: FxHashSet<_> = relocations.iter().filter_map(symbol_of).collect();
        let used = relocations.iter().filter_map(symbol_of).chain(signatures);
        symbols.extend(used.filter(|&id| seen.insert(id)));

        let (mut strings, mut rows) = (vec![0], vec![(Anchor::Nothing, SymbolEntry::default())]);
        for id in self.sections.ids() {
            let (kind, section) = (elf::STT_SECTION.into(), indices[&id]);
            rows.push((
                Anchor::Section(id),
                SymbolEntry { kind, section, ..SymbolEntry::default() },
            ));
        }
        for id in symbols {
            let mut entry = self.symbol_table_entry(id, &|section| indices[&section])?;
            let Symbol { name, attributes, .. } = &self.symbols[id];
            entry.name_at = add_string(&mut strings, attributes.alias.as_ref().unwrap_or(name));
            let in_thread_section = matches!(self.symbol_value(id, 0).map(|value| value.base),
                Ok(Base::Section(section)) if self.sections[section].flags & elf::SHF_TLS != 0);
            if in_thread_section || thread_local.contains(&id) {
                entry.kind = elf::STT_TLS.into();
            }
            // A name that only a group has stands for that group's own section.
            if entry.section == 0 && entry.binding == 0 && !linked.contains(&id) {
                entry.section = group_indices.get(&id).copied().unwrap_or(0);
            }
            if entry.section == 0 {
                entry.binding = entry.binding.max(elf::STB_GLOBAL.into());
                if let Some(align) = self.symbols[id].attributes.common_alignment {
                    (entry.section, entry.value) = (elf::SHN_COMMON.into(), align);
                }
            }
            rows.push((Anchor::Symbol(id), entry));
        }
        rows.sort_by_key(|(_, entry)| entry.binding != 0);
        let (anchors, entries): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        Ok(SymbolTable { entries, strings, indices: anchors.into_iter().zip(0..).collect() })
    }

    /// The symbol or section that a reference counts from, and how far.
    pub(in crate::assembler) fn anchor(
        &self,
        reference: &Reference,
        needs_symbol: bool,
    ) -> Result<(Anchor, i64), String> {
        let Reference { expr, value, .. } = *reference;
        let is_local = |id: SymbolId| self.symbols[id].attributes.binding == elf::STB_LOCAL;
        let section = match value.base {
            Base::Absolute => return Ok((Anchor::Nothing, value.offset)),
            Base::Undefined(id) => {
                let name = &*self.symbols[id].name;
                if name.starts_with(".L") || name.starts_with(|c: char| c.is_ascii_digit()) {
                    return Err(format!("`{name}` is not defined"));
                }
                return Ok((Anchor::Symbol(id), value.offset));
            }
            Base::Section(section) => section,
        };
        // The linker moves the pieces of a merged section apart.
        let needs_symbol = needs_symbol || self.sections[section].flags & elf::SHF_MERGE != 0;
        let mut symbols = expr.symbols().filter_map(|id| {
            let start = self.symbol_value(id, 0).ok().filter(|start| start.base == value.base)?;
            Some((id, value.offset.wrapping_sub(start.offset)))
        });
        Ok(match (symbols.next(), symbols.next()) {
            (Some((id, addend)), None) if needs_symbol || !is_local(id) => {
                (Anchor::Symbol(id), addend)
            }
            _ => (Anchor::Section(section), value.offset),
        })
    }
}
