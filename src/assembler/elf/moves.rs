//! What an edit to a described file would break: moves that are refused, and tables left stale.

use object::elf::{SHF_ALLOC, SHT_DYNSYM, SHT_GNU_HASH, SHT_HASH, SHT_SYMTAB};

use super::{Mark, Part};
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Outcome, Problem};
use crate::assembler::fixup::FixupKind;
use crate::assembler::value::{Base, Value};
use crate::codec::Syntax;
use crate::container::elf::records::{Record, SectionHeader, SymbolEntry};
use crate::family::{Disassembler, Family};

/// How many instructions may stand between the one that gets the program counter and an add to it.
const PC_REACH: usize = 1024;

/// Whether a section is a debug table that may hold positions in the code.
fn is_debug_table(name: &str) -> bool {
    [".debug_", ".zdebug_", ".nv_debug_", ".eh_frame"].iter().any(|start| name.starts_with(start))
        && ![
            ".debug_str",
            ".debug_abbrev",
            ".debug_line_str",
            ".debug_mac",
            ".debug_names",
            ".debug_pub",
            ".debug_gnu_pub",
            ".nv_debug_ptx_txt",
            ".nv_debug_info_reg_type",
        ]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Assembler<'_> {
    /// Lets `.symbol` lines come and go where nothing counts on the indices of the others.
    pub(super) fn check_symbol_tables(&mut self) -> Outcome {
        let (size, description) = (SymbolEntry::size(self.encoding), &mut self.description);
        let counts_on_indices = description.numbers_symbols || description.is_cubin();
        let is_hash = |part: &&Part| part.original.is(SHT_HASH) || part.original.is(SHT_GNU_HASH);
        let hashed: Vec<u64> = description
            .parts
            .iter()
            .filter(is_hash)
            .filter(|part| part.hash.is_none())
            .map(|part| part.original.link)
            .collect();
        for part in description.parts.iter_mut().filter(|part| {
            !part.is_new && (part.original.is(SHT_SYMTAB) || part.original.is(SHT_DYNSYM))
        }) {
            let bytes = &self.sections[part.section].bytes;
            let change = (bytes.len() / size) as i64 - (part.original.size / size as u64) as i64;
            if part.shares.is_some() || change == 0 && part.gained == 0 {
                continue;
            }
            if counts_on_indices && change != part.gained {
                let message = "other tables refer to these symbols by their index, so no line can come or go; \
                    declare a new symbol with `.globl`, and take an old one's label away";
                return Err(Problem::from(&part.origin, message));
            }
            if part.identity.as_ref().is_some_and(|(index, _)| hashed.contains(index)) {
                return Err(Problem::from(
                    &part.origin,
                    "these symbols cannot change, since their hash table is kept as data",
                ));
            }
            let entries = SymbolEntry::read_all(bytes, self.encoding).zip(1..);
            let locals = entries.filter(|(entry, _)| entry.binding == 0);
            part.original.info = locals.last().map_or(0, |(_, count)| count);
        }
        Ok(())
    }

    /// Refuses the moves that something we cannot rewrite depends on.
    pub(super) fn check_moves(&mut self, headers: &[SectionHeader]) -> Outcome {
        let description = &self.description;
        let mut problems = Vec::new();
        for (part, header) in description.parts.iter().zip(headers) {
            let is_loaded = part.original.has(SHF_ALLOC) || part.identity.is_none();
            let reason = (part.fixed.as_deref())
                .or(description.fixed_layout.as_deref().filter(|_| is_loaded))
                .filter(|_| !part.is_new);
            let (name, old) = (&self.sections[part.section].name, &part.original);
            let change = match &part.moved {
                Some(_) => format!("this label has moved, but nothing in `{name}` may move"),
                None if header.size != old.size => {
                    format!("`{name}` has {} bytes, but must keep its {}", header.size, old.size)
                }
                None if header.address != old.address && problems.is_empty() => {
                    format!("`{name}` would have to move to make room, but may not")
                }
                None => continue,
            };
            if let Some(reason) = reason {
                let origin = part.moved.as_ref().unwrap_or(&part.origin);
                problems.push(Problem::from(origin, format!("{change}: {reason}")));
            }
        }
        if let Some(last) = problems.pop() {
            problems.into_iter().for_each(|problem| self.report(problem));
            return Err(last);
        }
        // Sections without bytes in the file push nothing aside when they grow.
        let mut loaded: Vec<_> = description.parts.iter().zip(headers).collect();
        loaded.retain(|(_, header)| header.address != 0 && header.size > 0);
        loaded.sort_by_key(|(part, _)| part.original.address);
        let overlap =
            |a: &SectionHeader, b: &SectionHeader| a.address.saturating_add(a.size) > b.address;
        for pair in loaded.windows(2) {
            let [(first, a), (second, b)] = *pair else { continue };
            if overlap(a, b) && !overlap(&first.original, &second.original) {
                let next = &self.sections[second.section].name;
                return Err(Problem::from(
                    &first.origin,
                    format!("this has grown into `{next}` in memory"),
                ));
            }
        }
        Ok(())
    }

    /// A distance from the program counter holds only after the very instruction that its label is on, and so not
    /// in a copy of the lines.
    pub(super) fn check_pc_sequences(&mut self) {
        let Some(target) = self.target().filter(|_| self.family == Family::Amd) else { return };
        let mut disassembler = Disassembler::new(target, Syntax::Exact);
        let (mut problems, lines) =
            (Vec::new(), std::cell::LazyCell::new(|| self.ledger.log.lines()));
        for fixup in &self.fixups {
            let FixupKind::Instruction(line) = &fixup.kind else { continue };
            let marks = line
                .terms
                .iter()
                .flat_map(|term| term.operand.expr.symbols())
                .filter(|&id| Mark::is_instruction(&self.symbols[id].name));
            let marks: Vec<_> = marks.filter_map(|id| self.symbol_value(id, 0).ok()).collect();
            // The high half's add follows the low half's, and a jump counts from itself.
            let mut found =
                || disassembler.decoded(&self.sections[fixup.section].bytes, fixup.offset, 0);
            if marks.is_empty() || !matches!(found().tag("half"), Some("low" | "both")) {
                continue;
            }
            let code = &self.sections[fixup.section].bytes;
            let mut written = |offset: usize| {
                disassembler
                    .decoded(code, offset, 0)
                    .writes()
                    .next()
                    .map(|run| (run.file.clone(), run.first))
            };
            let own = written(fixup.offset);
            // A described file's sections are written one after the other, so the lines are in order.
            let before = &lines[..lines.partition_point(|other| {
                (other.section, other.offset as usize) < (fixup.section, fixup.offset)
            })];
            let source = before.iter().rev().take(PC_REACH).find(|other| {
                other.section == fixup.section && written(other.offset as usize) == own
            });
            if !source.is_some_and(|source| {
                marks.contains(&Value {
                    base: Base::Section(fixup.section),
                    offset: source.offset.into(),
                })
            }) {
                let message = "this distance counts from another `s_getpc_b64` than the one before it; give that one a label, and name it here";
                problems.push(Problem::from(&line.origin, message));
            }
        }
        problems.into_iter().for_each(|problem| self.report(problem));
    }

    pub(super) fn warn_of_stale_tables(&mut self) {
        let parts = &self.description.parts;
        let code_moved = parts.iter().any(|part| {
            let section = &self.sections[part.section];
            let (len, address) = (part.original.size, part.original.address);
            section.is_code()
                && (part.moved.is_some() || section.len() != len || section.address != address)
        });
        let is_stale = |part: &&Part| {
            part.original.size > 0
                && !part.follows_code
                && is_debug_table(&self.sections[part.section].name)
        };
        let tables: Vec<&Part> = parts.iter().filter(is_stale).collect();
        if let Some(first) = tables.first().filter(|_| code_moved) {
            let names: Vec<&str> = tables.iter().map(|p| &*self.sections[p.section].name).collect();
            let message =
                format!("code has moved, so these debug tables are stale: {}", names.join(", "));
            self.warn(&first.origin.clone(), &message);
        }
    }
}
