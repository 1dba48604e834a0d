//! Lines in the layouts of the reference tools.

use super::Walk;
use crate::family::{Step, nvidia};
use crate::listing::layout::{self, Layout, Place};
use crate::spec::Word;

impl Walk<'_, '_, '_> {
    pub(super) fn vendor_line(&mut self, code: &[u8]) -> Step {
        let (layout, offset, start) = (self.renderer.layout, self.at.offset, self.out.len());
        let step = self.disassembler.print(code, offset, self.section.address, self.out);
        let place = Place {
            address: self.section.address + offset as u64,
            bytes: &code[offset..][..step.len],
        };
        let unnamed = step.branch.as_ref().filter(|branch| !self.name_branch(branch));
        let relocations = self.take_relocations(step.len);
        self.show_relocation(relocations, place.bytes, start);
        self.scratch.clear();
        self.scratch.push(&self.out.as_bytes()[start..]);
        self.out.truncate(start);
        let text = self.scratch.as_bytes();
        match layout {
            Layout::Nvdisasm => {
                layout::nvdisasm_line(text, place, self.out);
                self.sass_notes(&step, place);
            }
            Layout::LlvmObjdump => {
                layout::llvm_objdump_line(text, place, self.out);
                unnamed.inspect(|branch| self.push_nearest_symbol(branch.address));
            }
            Layout::GnuObjdump => layout::gnu_objdump_line(
                text,
                place,
                self.section.address + self.section.bytes.len() as u64,
                self.out,
            ),
            _ => layout::applegpu_line(text, place, self.out),
        }
        step
    }

    fn sass_notes(&mut self, step: &Step, place: Place) {
        self.jump_table(" (*\"BRANCH_TARGETS ", ",", "\"*)");
        if self.section.spills.binary_search(&(self.at.offset as u64)).is_ok() {
            self.out.push(" (*\"SpillRefill\"*)");
        }
        let control = nvidia::Control::of(&Word::load(place.bytes));
        if step.known {
            self.out.push(
                if (control.stall == 0 && control.yields) || self.out.as_bytes().ends_with(b"*)") {
                    ";"
                } else {
                    " ;"
                },
            );
        }
    }
}
