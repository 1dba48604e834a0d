//! What an edit to a described file would break: moves that are refused, and tables left stale.

use object::elf::{SHF_ALLOC, SHT_DYNSYM, SHT_SYMTAB};

use super::Part;
use super::records::SectionHeader;
use crate::assembler::Assembler;
use crate::assembler::diagnostic::{Outcome, Problem};

/// Whether a section holds debug tables, which we do not rewrite.
fn is_debug_table(name: &str) -> bool {
    [".debug_", ".zdebug_", ".nv_debug_", ".eh_frame"].iter().any(|start| name.starts_with(start))
        && ![".debug_str", ".debug_abbrev", ".debug_line_str", ".nv_debug_ptx_txt"]
            .iter()
            .any(|start| name.starts_with(start))
}

impl Assembler<'_> {
    /// Refuses the moves that something we cannot rewrite depends on.
    pub(super) fn check_moves(&mut self, headers: &[SectionHeader]) -> Outcome {
        let description = &self.description;
        let mut problems = Vec::new();
        for (part, header) in description.parts.iter().zip(headers) {
            let is_loaded = part.original.has(SHF_ALLOC) || part.identity.is_none();
            let is_table = part.original.is(SHT_SYMTAB) || part.original.is(SHT_DYNSYM);
            let reason = (part.fixed.as_deref())
                .or(description.fixed_layout.as_deref().filter(|_| is_loaded))
                .or(is_table.then_some("other tables refer to symbols by their index"));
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
            if let Some(reason) = reason.filter(|_| !is_table || header.size != old.size) {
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

    pub(super) fn warn_of_stale_tables(&mut self) {
        let parts = &self.description.parts;
        let code_moved = parts.iter().any(|part| {
            let section = &self.sections[part.section];
            let (len, address) = (part.original.size, part.original.address);
            section.is_code()
                && (part.moved.is_some() || section.len() != len || section.address != address)
        });
        let matching = |test: fn(&str) -> bool| -> Vec<&Part> {
            let stale =
                |part: &&Part| part.original.size > 0 && test(&self.sections[part.section].name);
            parts.iter().filter(stale).collect()
        };
        let mut warnings = Vec::new();
        let tables = matching(is_debug_table);
        if let Some(first) = tables.first().filter(|_| code_moved) {
            let names: Vec<&str> = tables.iter().map(|p| &*self.sections[p.section].name).collect();
            let message =
                format!("code has moved, so these debug tables are stale: {}", names.join(", "));
            warnings.push((first.origin.clone(), message));
        }
        let capsules = matching(|name| name.starts_with(".nv.capmerc."));
        if let Some(first) = capsules.first().filter(|_| self.description.edited) {
            let message = "the .nv.capmerc.* and .nv.merc.* sections are stale: they hold a second, \
                           undocumented form of the code, which a driver may use in its place";
            warnings.push((first.origin.clone(), message.to_owned()));
        }
        for (origin, message) in warnings {
            self.warn(&origin, &message);
        }
    }
}
