//! Makes a relocatable object of hand-written or compiled source, for ld.lld to link.

use crate::assembler::Assembler;
use crate::assembler::diagnostic::Outcome;
use crate::assembler::elf::relocatable::{Anchor, Relocation};
use crate::assembler::fixup::{FixupKind, Reference};
use crate::assembler::value::Base;
use crate::codec::Place;
use crate::container::amd::Descriptor;
use crate::container::amd::relocation::{ABS32, ABS64, REL16, REL64, asked_by};

impl Assembler<'_> {
    pub(in crate::assembler) fn amd_object(&mut self) -> Outcome<Vec<u8>> {
        let (header, mut relocations) = (self.amd_header()?, Vec::new());
        self.export_descriptors();
        self.resolve_fixups(&mut |this, reference| this.relocate_amd(reference, &mut relocations));
        for fixup in &self.fixups {
            let FixupKind::Descriptor(kernel) = &fixup.kind else { continue };
            // The distance counts from the descriptor, and not from its field.
            let at = Descriptor::ENTRY_OFFSET_AT;
            relocations.push(Relocation {
                section: fixup.section,
                offset: (fixup.offset + at) as u64,
                kind: REL64,
                anchor: Anchor::Symbol(kernel.entry),
                addend: at as i64,
                thread_local: false,
            });
        }
        self.relocatable_object(header, relocations)
    }

    /// The number to encode for a reference. The relocation that corrects it, if it needs one, goes to `out`.
    fn relocate_amd(
        &self,
        reference: &Reference,
        out: &mut Vec<Relocation>,
    ) -> Result<i64, String> {
        let Reference { fixup, term, expr, modifier, value } = *reference;
        let is_branch = term.is_some_and(|term| term.place == Place::Label);
        let is_near = value.base == Base::Section(fixup.section);
        let field = self.field_address(reference);
        let (number, kind) = match modifier {
            None if is_branch && is_near => return Ok(value.offset),
            Some("rel32" | "rel64") if is_near && expr.modifier.is_none() => {
                return Ok(value.offset.wrapping_sub(field));
            }
            None if is_branch => (field + 4, REL16),
            None if term.is_some_and(|term| term.literal_len() == 8) => (0, ABS64),
            None if term.is_some() || fixup.len == 4 => (0, ABS32),
            None if fixup.len == 8 => (0, ABS64),
            None => return Err("an address takes four or eight bytes".into()),
            Some(modifier) => match asked_by(modifier) {
                Some(kind) => (0, kind),
                None => return Err(format!("unknown relocation `@{modifier}`")),
            },
        };
        let (anchor, addend) =
            self.anchor(reference, modifier.is_some_and(|m| m.contains("got")))?;
        let (section, offset) = (fixup.section, field.cast_unsigned());
        out.push(Relocation { section, offset, kind, anchor, addend, thread_local: false });
        Ok(number)
    }
}
