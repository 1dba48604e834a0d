//! Puts names in a line: branch targets, relocations and jump tables.

use super::{Renderer, Walk};
use crate::codec::Branch;
use crate::container::{Relocation, SymbolKind};
use crate::display::printable;
use crate::family::Family;
use crate::listing::labels::Name;
use crate::listing::layout::Layout;
use crate::listing::relocated;

impl<'a> Walk<'a, '_, '_> {
    /// Replaces a branch's number with its name, if the layout has one for it.
    pub(super) fn name_branch(&mut self, branch: &Branch) -> bool {
        let Renderer { layout, labels, subject, .. } = *self.renderer;
        let name = labels.at(subject.sections, self.index, branch.address).filter(|name| {
            match (layout, name) {
                (Layout::LlvmObjdump, Name::Symbol(symbol)) => symbol.kind == SymbolKind::Label,
                _ => layout.has_local_labels(),
            }
        });
        if name.is_none() && (layout != Layout::GnuObjdump || subject.symbols.is_empty()) {
            return false;
        }
        let followed = branch.span.end < self.out.len();
        if followed {
            self.scratch.clear();
            self.scratch.push(&self.out.as_bytes()[branch.span.end..]);
        }
        self.out.truncate(branch.span.start);
        match name {
            Some(name) => layout.reference(name, branch.address, self.out),
            None => {
                self.out.push_hex(branch.address, 1, false);
                self.push_nearest_symbol(branch.address);
            }
        }
        if followed {
            self.out.push(self.scratch.as_bytes());
        }
        true
    }

    /// ` <main+0x24>`
    pub(super) fn push_nearest_symbol(&mut self, address: u64) {
        let Renderer { labels, subject, .. } = self.renderer;
        let (name, origin) = match labels.nearest(subject.sections, self.index, address) {
            Some(symbol) => (&symbol.name, symbol.address),
            None if subject.format.is_none() => return,
            None => (&self.section.name, self.section.address),
        };
        [" <", &printable(name)].into_iter().for_each(|part| self.out.push(part));
        if address != origin {
            self.out.push(if address > origin { "+0x" } else { "-0x" });
            self.out.push_hex(address.abs_diff(origin), 1, false);
        }
        self.out.push(">");
    }

    #[inline]
    pub(super) fn take_relocations(&mut self, len: usize) -> &'a [Relocation<'a>] {
        let end = self.family.framing().relocation_offsets(self.at.offset, len).end;
        let count =
            self.relocations.iter().take_while(|relocation| relocation.offset < end).count();
        self.relocations.split_off(..count).unwrap_or_default()
    }

    /// Rewrites the SASS text from `start` with the first relocation as its operand.
    pub(super) fn show_relocation(
        &mut self,
        relocations: &[Relocation],
        bytes: &[u8],
        start: usize,
    ) -> bool {
        let Renderer { layout, labels, subject, ref tables, .. } = *self.renderer;
        let Some(relocation) = relocations.first().filter(|_| self.family == Family::Nvidia) else {
            return false;
        };
        let local = relocation
            .code_address()
            .filter(|_| relocation.symbol.section == Some(self.section.index));
        self.scratch.clear();
        let label = local.and_then(|address| {
            labels
                .at(subject.sections, self.index, address)
                .map(|name| layout.name(name, address, &mut self.scratch))
        });
        let Some(spelling) = relocation.spelling(label.map(|()| self.scratch.as_str())) else {
            return false;
        };
        let end = self.out.len();
        let printed =
            relocated::print(self.disassembler, tables, bytes, relocation, &spelling, self.out);
        printed.map(|()| self.out.move_tail(end, start..end)).is_some()
    }

    /// Lists where this instruction can branch to, if it uses a jump table.
    pub(super) fn jump_table(&mut self, before: &str, between: &str, after: &str) {
        let Renderer { layout, labels, subject, .. } = *self.renderer;
        let tables = &self.section.jump_tables;
        let Ok(found) = tables.binary_search_by_key(&(self.at.offset as u64), |table| table.branch)
        else {
            return;
        };
        for (index, address) in tables[found]
            .targets
            .iter()
            .map(|offset| self.section.address.wrapping_add(*offset))
            .enumerate()
        {
            self.out.push(if index == 0 { before } else { between });
            match labels.at(subject.sections, self.index, address) {
                Some(name) => layout.name(name, address, self.out),
                None => write!(self.out, "{address:#x}"),
            }
        }
        self.out.push(after);
    }
}
