//! Sections and symbols that a described file gains.

use object::elf::{self, SHF_ALLOC, SHT_DYNSYM, SHT_NOBITS, SHT_SYMTAB};

use super::tables::StringIndex;
use super::{Part, SymbolName};
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::expression::{Expr, Space};
use crate::assembler::fixup::{Fixup, FixupKind, Operand};
use crate::assembler::section::SectionId;
use crate::assembler::value::Base;
use crate::container::elf::records::{Record, SectionHeader, Segment, SymbolEntry};
use crate::family::Family;

/// From here on, a section's index has another meaning.
const MOST_SECTIONS: u64 = 0xff00;

impl Assembler<'_> {
    /// Makes a section of the source a part of the file, and returns its index.
    pub(in crate::assembler) fn adopt(
        &mut self,
        id: SectionId,
        [link, info]: [u64; 2],
        origin: &Origin,
    ) -> Outcome<u64> {
        let (description, section) = (&mut self.description, &self.sections[id]);
        let index = description.by_index.len() as u64;
        if index >= MOST_SECTIONS || description.header.is_none() {
            return Err(Problem::from(
                origin,
                "only an ELF file of under 65,280 sections can gain one",
            ));
        }
        let original = SectionHeader {
            kind: section.kind.into(),
            flags: section.flags.into(),
            align: section.align,
            entry_size: section.entry_size,
            link,
            info,
            ..SectionHeader::default()
        };
        let identity = Some((index, section.name.clone().into_bytes()));
        description.by_index.insert(index, description.parts.len());
        description.by_section.insert(id, description.parts.len());
        description
            .parts
            .push(Part { is_new: true, ..Part::new(id, identity, original, origin.clone()) });
        Ok(index)
    }

    /// Appends an entry to the first table of a kind, and returns its index. `place` is its value and its size.
    pub(in crate::assembler) fn append_symbol(
        &mut self,
        kind: u32,
        name: &str,
        entry: SymbolEntry,
        place: [Option<Expr>; 2],
        origin: &Origin,
    ) -> Outcome<u64> {
        let part = self
            .description
            .parts
            .iter_mut()
            .find(|part| part.original.is(kind) && !part.symbols.is_empty());
        let part = part.ok_or_else(|| {
            Problem::from(origin, "the file has no symbol table that could gain this")
        })?;
        let (section, bytes) = (part.section, &mut self.sections[part.section].bytes);
        let (offset, index) = (bytes.len(), part.symbols.len() as u64);
        entry.append_to(bytes, self.encoding);
        part.symbols.push(SymbolName {
            name: name.into(),
            offset,
            hint: 0,
            origin: origin.clone(),
        });
        if entry.binding == 0 {
            part.original.info = index + 1;
        }
        for (field, expr) in
            ["value", "size"].into_iter().filter_map(SymbolEntry::position).zip(place)
        {
            let at = SymbolEntry::FIELDS[field].place(self.encoding);
            let kind =
                expr.map(|expr| FixupKind::Integer(Operand { expr, origin: origin.clone() }));
            self.fixups.extend(kind.map(|kind| Fixup {
                section,
                offset: offset + at.start,
                len: at.len(),
                kind,
            }));
        }
        part.gained += 1;
        let space = if kind == SHT_SYMTAB { Space::Symtab } else { Space::Dynsym };
        self.symbols.define_index(space, name, index);
        Ok(index)
    }

    /// Takes in the sections that `.section` has opened.
    pub(super) fn gain_sections(&mut self) -> Outcome {
        for id in self.sections.ids() {
            let section = &self.sections[id];
            if section.len() == 0 || self.description.by_section.contains_key(&id) {
                continue;
            }
            let Some(origin) = self.description.opened.get(&id).cloned() else {
                return Err(Problem::new(
                    "code or data stands outside every `.elf_section` and `.piece`",
                ));
            };
            let is_address = |fixup: &&Fixup| match &fixup.kind {
                FixupKind::Integer(Operand { expr, .. })
                    if fixup.section == id && expr.modifier.is_none() =>
                {
                    self.evaluate(&expr.steps).is_ok_and(|value| value.absolute().is_none())
                }
                _ => false,
            };
            if section.flags & SHF_ALLOC != 0
                && self.family != Family::Nvidia
                && self.fixups.iter().any(|fixup| is_address(&fixup))
            {
                return Err(Problem::from(
                    &origin,
                    "a new section cannot hold addresses, since the loader would not correct them",
                ));
            }
            self.adopt(id, [0, 0], &origin)?;
        }
        Ok(())
    }

    /// Lists the symbols that `.globl` and its kin have described.
    pub(super) fn gain_symbols(&mut self) -> Outcome {
        for (id, origin) in std::mem::take(&mut self.description.declared) {
            let (name, attributes) =
                (self.symbols[id].name.clone(), self.symbols[id].attributes.clone());
            let known =
                self.symbols.find(Space::Symtab, &name).or(self.symbols.find(Space::Dynsym, &name));
            if known.is_some_and(|known| self.symbols[known].is_defined()) {
                return Err(Problem::from(
                    &origin,
                    format!("the file has a `{name}` already; change its `.symbol` line instead"),
                ));
            }
            let value = self
                .symbol_value(id, 0)
                .map_err(|why| Problem::from(&origin, self.explain(why)))?;
            let section = match value.base {
                Base::Absolute => elf::SHN_ABS.into(),
                Base::Undefined(_) => 0,
                Base::Section(section) => self.description.index_of(section).unwrap_or(0),
            };
            let (kind, other) = (attributes.kind.into(), attributes.visibility.into());
            // A local symbol would have to come before the others, and renumber them.
            if attributes.binding == elf::STB_LOCAL && self.family != Family::Nvidia {
                continue;
            }
            let entry = SymbolEntry {
                kind,
                other,
                section,
                binding: attributes.binding.into(),
                ..SymbolEntry::default()
            };
            let place = [
                (section != 0).then(|| self.symbols.mention(id)),
                attributes.size.map(|size| size.expr.clone()),
            ];
            let has = |kind: u32| self.description.parts.iter().any(|part| part.original.is(kind));
            let is_exported = has(SHT_DYNSYM)
                && matches!(attributes.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED);
            for (table, _) in [(SHT_SYMTAB, has(SHT_SYMTAB)), (SHT_DYNSYM, is_exported)]
                .into_iter()
                .filter(|table| table.1)
            {
                self.append_symbol(table, &name, entry, place.clone(), &origin)?;
            }
        }
        Ok(())
    }

    /// Appends each name that its string table lacks.
    pub(super) fn gain_names(&mut self) {
        let description = &self.description;
        let section_names = description.file_header().map_or(0, |header| header.section_names);
        let sections = description
            .parts
            .iter()
            .filter_map(|part| Some((section_names, &part.identity.as_ref()?.1)));
        let symbols = description
            .parts
            .iter()
            .flat_map(|part| part.symbols.iter().map(|symbol| (part.original.link, &symbol.name)));
        let mut wanted: Vec<_> = sections.chain(symbols).collect();
        wanted.sort_by_key(|&(table, _)| table);
        for names in wanted.chunk_by(|a, b| a.0 == b.0) {
            let Some(table) = description.section_with_index(names[0].0.cast_signed()) else {
                continue;
            };
            let table = &mut self.sections[table];
            let strings = StringIndex::new(&table.bytes);
            let missing = names.iter().filter(|(_, name)| strings.find(name, 0).is_none());
            let added: Vec<u8> =
                missing.flat_map(|(_, name)| name.iter().copied().chain([0])).collect();
            if table.kind == elf::SHT_STRTAB {
                table.bytes.extend(added);
            }
        }
    }

    /// Puts each new section after all else, in the file and in memory, and a loaded one in a segment of its own.
    pub(super) fn place_new_sections(&mut self) {
        let description = &mut self.description;
        let Some((header, _)) = &description.header else { return };
        let is_load = |segment: &Segment| segment.kind == u64::from(elf::PT_LOAD);
        let page = description
            .segments
            .iter()
            .filter(|segment| is_load(segment))
            .map(|segment| segment.align)
            .max();
        let ends = description.parts.iter().filter(|part| !part.original.is(SHT_NOBITS));
        let table_end = header
            .sections_at
            .saturating_add(header.section_count.saturating_mul(header.section_size));
        let mut offset = ends
            .map(|part| part.original.offset.saturating_add(part.original.size))
            .fold(table_end, u64::max);
        let mut address = description
            .parts
            .iter()
            .map(|part| part.original.address.saturating_add(self.sections[part.section].len()))
            .max()
            .unwrap_or(0);
        for Part { original, section, .. } in
            description.parts.iter_mut().filter(|part| part.is_new)
        {
            let page = page.filter(|_| original.has(SHF_ALLOC));
            let align = page.unwrap_or(1).max(original.align).clamp(1, 1 << 30);
            (original.offset, original.size) =
                (offset.min(1 << 62).next_multiple_of(align), self.sections[*section].len());
            let file_size = if original.is(SHT_NOBITS) { 0 } else { original.size };
            offset = original.offset + file_size;
            if page.is_none() {
                continue;
            }
            original.address = address.min(1 << 62).next_multiple_of(align);
            address = original.address + original.size;
            let flag = |section: u32, segment: u32| if original.has(section) { segment } else { 0 };
            let segment = Segment {
                kind: elf::PT_LOAD.into(),
                flags: (elf::PF_R
                    | flag(elf::SHF_WRITE, elf::PF_W)
                    | flag(elf::SHF_EXECINSTR, elf::PF_X))
                .into(),
                offset: original.offset,
                address: original.address,
                physical_address: original.address,
                file_size,
                memory_size: original.size,
                align,
            };
            let last = description.segments.iter().rposition(is_load).map_or(0, |last| last + 1);
            description.segments.insert(last, segment);
        }
    }
}
