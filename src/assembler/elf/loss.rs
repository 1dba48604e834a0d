//! Sections and symbols that a described file loses: those whose lines or labels are gone, and what hangs on them.

use std::collections::BTreeSet;
use std::ops::Range;

use object::elf::{SHF_ALLOC, SHF_INFO_LINK, SHT_NULL, SHT_REL, SHT_RELA, SHT_SYMTAB};

use super::Part;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::expression::Space;
use crate::assembler::nvidia::placed_attributes;
use crate::assembler::section::{Section, SectionId};
use crate::assembler::symbols::Definition;
use crate::assembler::value::Base;
use crate::container::elf::RelocationEntry;
use crate::container::elf::records::{Record, SectionHeader, SymbolEntry};
use crate::container::nvidia::CALL_GRAPH;
use crate::container::nvidia::attribute::INFO_SECTION;

impl Assembler<'_> {
    /// Takes runs of bytes, which are in order, out of a section, with what was to be filled in there.
    fn cut(&mut self, section: SectionId, runs: &[Range<usize>]) {
        if runs.is_empty() {
            return;
        }
        let is_kept = |at: usize| {
            runs.get(runs.partition_point(|run| run.end <= at)).is_none_or(|run| at < run.start)
        };
        let before: Vec<usize> = runs
            .iter()
            .scan(0, |sum, run| Some(std::mem::replace(sum, *sum + run.len()) + run.len()))
            .collect();
        self.fixups.retain(|fixup| fixup.section != section || is_kept(fixup.offset));
        for fixup in self.fixups.iter_mut().filter(|fixup| fixup.section == section) {
            fixup.offset -=
                before[..runs.partition_point(|run| run.end <= fixup.offset)].last().unwrap_or(&0);
        }
        let mut offsets = 0..;
        self.sections[section].bytes.retain(|_| offsets.next().is_some_and(is_kept));
    }

    /// Leaves a null section for each that is missing, and for each that belongs to one, so that no index changes.
    /// Returns their indices.
    pub(super) fn lose_sections(&mut self) -> Outcome<BTreeSet<u64>> {
        let Some((header, origin)) = self.description.header.clone() else {
            return Ok(BTreeSet::new());
        };
        let count = self
            .description
            .by_index
            .keys()
            .map(|index| index + 1)
            .fold(header.section_count, u64::max);
        let mut lost = BTreeSet::new();
        for index in (0..count).filter(|index| !self.description.by_index.contains_key(index)) {
            // A source that lacks its last line may have been cut by accident.
            if index >= header.section_count
                || index == header.section_names
                || !self.description.has_original_sizes()
            {
                return Err(Problem::from(&origin, format!("no `.elf_section` has index {index}")));
            }
            lost.insert(index);
        }
        for &index in &lost {
            self.reports.note(&origin, || format!("section {index} is left out"));
            let section = self.sections.add(Section { align: 1, ..Section::default() });
            self.description.by_index.insert(index, self.description.parts.len());
            self.description.parts.push(Part::new(
                section,
                Some((index, Vec::new())),
                SectionHeader::default(),
                origin.clone(),
            ));
        }
        if let Some((_, origin)) =
            self.description.early_exits.iter().find(|(index, _)| !lost.contains(index))
        {
            return Err(Problem::from(origin, "no earlier `.elf_section` has this index"));
        }
        let is_cubin = self.description.is_cubin();
        for part in &mut self.description.parts {
            let (own, section) = (part.original, part.section);
            let is_attached = own.has(SHF_INFO_LINK)
                || own.is(SHT_REL)
                || own.is(SHT_RELA)
                || is_cubin && own.is(INFO_SECTION);
            if is_attached
                && lost.contains(&own.info)
                && let Some((index, name)) = &mut part.identity
            {
                lost.insert(*index);
                (part.original, part.shares) = (SectionHeader::default(), None);
                name.clear();
                self.sections[section] = Section { kind: SHT_NULL, align: 1, ..Section::default() };
                self.fixups.retain(|fixup| fixup.section != section);
            }
        }
        Ok(lost)
    }

    /// Takes out each symbol whose section or label is gone.
    pub(super) fn lose_symbols(&mut self, sections: &BTreeSet<u64>) -> Outcome {
        let size = SymbolEntry::size(self.encoding);
        let value_at = SymbolEntry::position("value")
            .map_or(0, |field| SymbolEntry::FIELDS[field].place(self.encoding).start);
        for at in 0..self.description.parts.len() {
            let Part { section, symbols, .. } = &self.description.parts[at];
            if symbols.is_empty() {
                continue;
            }
            let entries = self.sections[*section]
                .bytes
                .chunks(size)
                .map(|bytes| SymbolEntry::read(bytes, self.encoding));
            let mut is_lost: Vec<bool> = entries
                .map(|entry| entry.is_some_and(|entry| sections.contains(&entry.section)))
                .collect();
            for fixup in self
                .fixups
                .iter()
                .filter(|fixup| fixup.section == *section && fixup.offset % size == value_at)
            {
                let value =
                    fixup.operands().first().map(|operand| self.evaluate(&operand.expr.steps));
                is_lost[fixup.offset / size] |=
                    matches!(value, Some(Ok(value)) if matches!(value.base, Base::Undefined(_)));
            }
            if is_lost.contains(&true) && is_lost.len() == symbols.len() {
                self.drop_symbols(at, &is_lost)?;
            }
        }
        Ok(())
    }

    fn drop_symbols(&mut self, table: usize, is_lost: &[bool]) -> Outcome {
        let (size, is_cubin) = (SymbolEntry::size(self.encoding), self.description.is_cubin());
        let part = &mut self.description.parts[table];
        let (section, index, symbols) = (
            part.section,
            part.identity.as_ref().map_or(0, |own| own.0),
            std::mem::take(&mut part.symbols),
        );
        let space = if part.original.is(SHT_SYMTAB) { Space::Symtab } else { Space::Dynsym };
        // A cubin has indices of symbols in many places, so there a lost one leaves a null entry.
        let stays = |index: usize| is_cubin || !is_lost[index];
        let numbers: Vec<u64> = (0..is_lost.len())
            .scan(0, |next, index| Some(std::mem::replace(next, *next + u64::from(stays(index)))))
            .collect();
        let mut runs = Vec::new();
        for (old, mut symbol) in symbols.into_iter().enumerate() {
            let name = String::from_utf8_lossy(&symbol.name).into_owned();
            if let Some(id) = self.symbols.find(space, &name).filter(|&id| matches!(self.symbols[id].definition, Definition::Number(own) if own == old as i64)) {
                self.symbols[id].definition = if is_lost[old] { Definition::Undefined } else { Definition::Number(numbers[old].cast_signed()) };
            }
            if is_lost[old] {
                if space == Space::Symtab && !name.starts_with('.') {
                    self.reports.note(&symbol.origin, || {
                        format!("`{}` is left out, since its label is gone", name.escape_debug())
                    });
                }
                runs.push(symbol.offset..symbol.offset + size);
                symbol.name.clear();
            }
            (symbol.offset, symbol.hint) =
                (numbers[old] as usize * size, if is_lost[old] { 0 } else { symbol.hint });
            self.description.parts[table].symbols.extend(stays(old).then_some(symbol));
        }
        if is_cubin {
            self.fixups.retain(|fixup| fixup.section != section || !is_lost[fixup.offset / size]);
            runs.into_iter().for_each(|run| self.sections[section].bytes[run].fill(0));
        } else {
            self.description.parts[table].gained -= runs.len() as i64;
            self.cut(section, &runs);
        }
        for at in 0..self.description.parts.len() {
            if self.description.parts[at].original.link == index {
                self.forget_symbols(at, is_lost, &numbers)?;
            }
        }
        Ok(())
    }

    /// Takes the records about lost symbols out of a part, and gives relocations the new `numbers`.
    fn forget_symbols(&mut self, at: usize, is_lost: &[bool], numbers: &[u64]) -> Outcome {
        let Part { section, original: header, origin, .. } = &self.description.parts[at];
        let (section, encoding, mut runs) = (*section, self.encoding, Vec::new());
        let (bytes, lost) = (&mut self.sections[section].bytes, |index: u64| {
            is_lost.get(index as usize) == Some(&true)
        });
        if header.is(SHT_REL) || header.is(SHT_RELA) {
            let size = RelocationEntry::size(encoding, header.is(SHT_RELA));
            let patched = self.description.part(header.info).map(|part| &part.original);
            for (entry, start) in bytes.chunks_exact_mut(size).zip((0..).step_by(size)) {
                let old = RelocationEntry::read(entry, encoding);
                match old.symbol {
                    index if !lost(index) => {
                        let symbol = numbers.get(index as usize).map_or(index, |&new| new);
                        entry
                            .copy_from_slice(&RelocationEntry { symbol, ..old }.to_bytes(encoding));
                    }
                    _ if header.info != 0
                        && patched.is_some_and(|patched| !patched.has(SHF_ALLOC)) =>
                    {
                        runs.push(start..start + size)
                    }
                    _ => {
                        return Err(Problem::from(
                            origin,
                            "a relocation here needs a symbol whose label is gone",
                        ));
                    }
                }
            }
        } else if header.is(INFO_SECTION) && header.info == 0 {
            for (attribute, place) in placed_attributes(bytes).unwrap_or_default() {
                if attribute.words().first().is_some_and(|&symbol| lost(symbol.into())) {
                    runs.push(place);
                }
            }
        } else if header.is(CALL_GRAPH) {
            let callers = bytes.chunks_exact(8).zip((0..).step_by(8));
            runs.extend(
                callers
                    .filter(|(pair, _)| lost(encoding.read(&pair[..4])))
                    .map(|(_, start)| start..start + 8),
            );
        }
        self.cut(section, &runs);
        Ok(())
    }
}
