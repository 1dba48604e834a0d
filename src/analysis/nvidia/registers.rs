//! The registers that the rules of SASS speak of.

use crate::analysis::facts::{Access, Accesses};
use crate::analysis::liveness::Abi;
use crate::analysis::program::Program;
use crate::analysis::registers::{File, Files, Set, Span, named, numbered};
use crate::family::Decoded;
use crate::spec::tables::Role;

pub const FILES: &[File<&str>] = &numbered(include!(concat!(env!("OUT_DIR"), "/nvidia.registers")));

pub const GENERAL: Span = named(FILES, "R");
pub const UNIFORM: Span = named(FILES, "UR");
pub const PREDICATES: Span = named(FILES, "P");
pub const UNIFORM_PREDICATES: Span = named(FILES, "UP");
pub const ALL_PREDICATES: Span = PREDICATES.through(UNIFORM_PREDICATES);
pub const CONVERGENCE: Span = named(FILES, "B");
pub const STACK_POINTER: Span = Span::single(GENERAL.start + 1);
/// Of the registers that a kernel declares, the hardware keeps this many.
const RESERVED: u64 = 2;
/// This count stands for all the registers.
const MOST: u64 = 255;

/// The count that a kernel declares if it uses this many registers.
pub fn count_for(used: u64) -> u64 {
    MOST.min(used + RESERVED)
}

pub fn abi(program: &Program, declared: Option<u64>) -> Abi {
    let accesses = program.nodes.iter().flat_map(|node| &node.facts.accesses);
    let spans = accesses.filter_map(|access| access.span.common(GENERAL));
    let used = || spans.map(|span| span.end - GENERAL.start).max().unwrap_or(0);
    let count = declared.unwrap_or_else(|| count_for(used().into()));
    let stack_pointer = Set::of(STACK_POINTER);
    let passed = stack_pointer | Set::of(Span::single(GENERAL.start));
    let mut abi = Abi { stack_pointer, passed, saved: stack_pointer, scratch: Set::default() };
    for number in 0..count.min(MOST) as u16 {
        let is_saved = matches!(number, 1 | 2 | 16..32) || number > 32 && number % 8 >= 4;
        let set = if is_saved { &mut abi.saved } else { &mut abi.scratch };
        set.insert(Span::single(GENERAL.start + number));
    }
    abi
}

/// The operands `PR` and `UPR` stand for the predicates in a mask.
pub fn add_masked_predicates(instruction: &Decoded, files: &Files, accesses: &mut Accesses) {
    for (place, operand) in instruction.bare_operands() {
        let file = match operand.name() {
            Some("PR") => PREDICATES,
            Some("UPR") => UNIFORM_PREDICATES,
            _ => continue,
        };
        let mask = instruction.immediate().unwrap_or(-1);
        let role = if place == 0 { Role::Write } else { Role::Read };
        accesses.extend((0..file.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| Access {
            span: Span::single(file.start + bit),
            role,
            operand: Some(place),
            is_kept: false,
            file: files.place_of(file),
        }));
    }
}
