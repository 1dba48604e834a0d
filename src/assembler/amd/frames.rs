//! The `.debug_frame` section that `.cfi_*` describes, with llvm-mc's bytes.

use gimli::constants::*;

use crate::assembler::cursor::Cursor;
use crate::assembler::data::push_leb128;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::expression::Expr;
use crate::assembler::value::Value;
use crate::assembler::{Assembler, Format};
use crate::family::Family;

/// Distances in the code and offsets in a frame are counted in these bytes.
const UNIT: i64 = 4;
const PROGRAM_COUNTER: u8 = 16;
/// LLVM's `DW_CFA_LLVM_def_aspace_cfa`.
const DEFINE_IN_SPACE: DwCfa = DwCfa(0x30);

struct Procedure {
    start: Value,
    origin: Origin,
    /// The offset in its section that its rules have got to.
    reached: i64,
    /// The last offset of the frame's address from its register.
    frame_offset: i64,
    rules: Vec<u8>,
}

#[derive(Default)]
pub struct Frames {
    is_wanted: bool,
    /// A table with a rule missing would mislead a debugger, so none is written then.
    is_left_out: bool,
    open: Option<Procedure>,
    /// Each with its length in bytes.
    closed: Vec<(Procedure, i64)>,
}

impl Procedure {
    fn put(&mut self, opcode: DwCfa, numbers: &[i64]) {
        self.rules.push(opcode.0);
        numbers.iter().for_each(|&number| push_leb128(number.into(), false, &mut self.rules));
    }

    fn advance_to(&mut self, offset: i64) {
        let units = (offset - self.reached) / UNIT;
        let (opcode, len) = match units {
            0 => return,
            ..0x40 => (DW_CFA_advance_loc.0 | units as u8, 0),
            0x40..0x100 => (DW_CFA_advance_loc1.0, 1),
            0x100..0x1_0000 => (DW_CFA_advance_loc2.0, 2),
            _ => (DW_CFA_advance_loc4.0, 4),
        };
        self.rules.push(opcode);
        self.rules.extend(&units.to_le_bytes()[..len]);
        self.reached += units * UNIT;
    }

    fn save(&mut self, register: i64, offset: i64) {
        match (register, offset / UNIT) {
            (_, units @ ..0) => {
                self.put(DW_CFA_offset_extended_sf, &[register]);
                push_leb128(units.into(), true, &mut self.rules);
            }
            (0..0x40, units) => self.put(DwCfa(DW_CFA_offset.0 | register as u8), &[units]),
            (_, units) => self.put(DW_CFA_offset_extended, &[register, units]),
        }
    }

    /// Nothing if there is no such directive.
    fn add(&mut self, name: &str, numbers: &[i64]) -> Option<()> {
        match (name, numbers) {
            ("def_cfa", [_, offset]) | ("llvm_def_aspace_cfa", [_, offset, _]) => {
                self.frame_offset = *offset;
                self.put(if numbers.len() == 2 { DW_CFA_def_cfa } else { DEFINE_IN_SPACE }, numbers)
            }
            ("def_cfa_offset" | "adjust_cfa_offset", &[offset]) => {
                let base = if name == "def_cfa_offset" { 0 } else { self.frame_offset };
                self.frame_offset = base.wrapping_add(offset);
                self.put(DW_CFA_def_cfa_offset, &[self.frame_offset])
            }
            ("def_cfa_register", [_]) => self.put(DW_CFA_def_cfa_register, numbers),
            ("offset", &[register, offset]) => self.save(register, offset),
            ("rel_offset", &[register, offset]) => {
                self.save(register, offset.wrapping_sub(self.frame_offset))
            }
            ("register", [_, _]) => self.put(DW_CFA_register, numbers),
            ("undefined", [_]) => self.put(DW_CFA_undefined, numbers),
            ("same_value", [_]) => self.put(DW_CFA_same_value, numbers),
            ("restore", &[low @ 0..0x40]) => self.put(DwCfa(DW_CFA_restore.0 | low as u8), &[]),
            ("restore", [_]) => self.put(DW_CFA_restore_extended, numbers),
            ("remember_state", []) => self.put(DW_CFA_remember_state, &[]),
            ("restore_state", []) => self.put(DW_CFA_restore_state, &[]),
            ("escape", bytes) => self.rules.extend(bytes.iter().map(|&byte| byte as u8)),
            _ => return None,
        }
        Some(())
    }
}

impl Assembler<'_> {
    /// `name` is what follows `.cfi_`.
    pub(in crate::assembler) fn frame_directive(&mut self, name: &str, operands: &mut Cursor) {
        if let Err(problem) = self.read_frame_directive(name, operands) {
            self.leave_out_frames(&self.input.origin(), problem.message());
        }
        operands.take_rest();
    }

    fn leave_out_frames(&mut self, origin: &Origin, cause: &str) {
        if !std::mem::replace(&mut self.amd.frames.is_left_out, true) {
            self.warn(origin, &format!("{cause}, so a debugger cannot show the callers"));
        }
    }

    fn read_frame_directive(&mut self, name: &str, operands: &mut Cursor) -> Outcome {
        let (here, origin) = (self.sections.here(), self.input.origin());
        let mut numbers = Vec::new();
        if name == "sections" {
            self.amd.frames.is_wanted = operands.rest().contains(".debug_frame");
            return Ok(());
        } else if self.family != Family::Amd || !self.amd.frames.is_wanted {
            return Err(Problem::new("`.cfi_*` is read only for AMD's `.debug_frame`"));
        } else if name != "startproc" && !operands.is_empty() {
            operands.list(|operands| self.constant(operands).map(|number| numbers.push(number)))?;
        }
        self.meter.done.kept += size_of::<Procedure>() as u64;
        let frames = &mut self.amd.frames;
        match (name, frames.open.take()) {
            ("startproc", None) => {
                let (reached, rules) = (here.offset, Vec::new());
                frames.open =
                    Some(Procedure { start: here, origin, reached, frame_offset: 0, rules });
            }
            (_, Some(mut open)) if open.start.base == here.base && open.reached <= here.offset => {
                if name == "endproc" {
                    let len = here.offset - open.start.offset;
                    frames.closed.push((open, len));
                    return Ok(());
                }
                open.advance_to(here.offset);
                open.add(name, &numbers)
                    .ok_or_else(|| Problem::new("this directive is not read"))?;
                frames.open = Some(open);
            }
            _ => return Err(Problem::new("no `.cfi_startproc` is open in this section")),
        }
        Ok(())
    }

    pub(in crate::assembler) fn write_frames(&mut self) -> Outcome {
        if let Some(open) = self.amd.frames.open.take() {
            self.leave_out_frames(&open.origin, "this has no `.cfi_endproc`");
        }
        let Frames { is_left_out, closed, .. } = std::mem::take(&mut self.amd.frames);
        if is_left_out || closed.is_empty() || self.format != Format::Object {
            return Ok(());
        }
        self.sections.current = self.sections.find_or_add(".debug_frame");
        self.align(8, Some(vec![0]), u64::MAX)?;
        let common = self.sections.here();
        // Its length and mark, then DWARF 4 with no augmentation and addresses of 8 bytes.
        let header = [4, 0, 8, 0, UNIT as u8, UNIT as u8, PROGRAM_COUNTER, DW_CFA_nop.0];
        self.fill(&[&12_u32.to_le_bytes()[..], &[0xff; 4], &header].concat(), 1)?;
        for (Procedure { start, origin, mut rules, .. }, len) in closed {
            rules.resize(rules.len().next_multiple_of(8), DW_CFA_nop.0);
            self.sections.active().bytes.extend((20 + rules.len() as u32).to_le_bytes());
            self.emit_address(4, Expr::value(common), origin.clone());
            self.emit_address(8, Expr::value(start), origin);
            self.fill(&[&len.to_le_bytes()[..], &rules].concat(), 1)?;
        }
        Ok(())
    }
}
