//! The registers that an AMD kernel's descriptor grants.

use super::registers::FLAT_SCRATCH;
use super::wait_states::Chip;
use crate::analysis::conventions::{Budget, Examined};
use crate::analysis::program::Program;
use crate::container::Kernel;

/// gfx9's SGPRs come in blocks, and the last ones hold VCC, or with flat scratch that and two more pairs.
const SGPR_BLOCK: u64 = 8;
const FLAT_SCRATCH_SGPRS: u64 = 4;
const VCC_SGPRS: u64 = 2;

/// LLVM may ask for flat scratch's address, never set it up, and use its room for other SGPRs.
fn spare_sgprs(program: &Program, chip: Option<Chip>, count: u64) -> u64 {
    let is_reserved = (count + VCC_SGPRS + FLAT_SCRATCH_SGPRS).is_multiple_of(SGPR_BLOCK);
    let is_set_up = || program.reachable().any(|(_, node)| node.facts.overwrites(FLAT_SCRATCH));
    // From CDNA3 on, the hardware sets it up.
    let is_spare = chip.is_some_and(|chip| chip < Chip::Cdna3) && is_reserved && !is_set_up();
    if is_spare { FLAT_SCRATCH_SGPRS } else { 0 }
}

pub fn of(Examined { program, target, .. }: Examined, kernel: &Kernel) -> Vec<Budget> {
    // Some chips keep the AGPRs in one file with the VGPRs, from this number on.
    let accumulators =
        kernel.descriptor.as_ref().and_then(|(descriptor, id)| descriptor.accum_offset(id));
    let budget = |&(file, granted): &(&'static str, u64)| {
        let (directive, before, spare) = match (file, accumulators) {
            ("s", _) => ("next_free_sgpr", 0, spare_sgprs(program, Chip::of(target), granted)),
            ("v", Some(_)) => ("accum_offset", 0, 0),
            (_, start) => ("next_free_vgpr", start.unwrap_or(0), 0),
        };
        Budget {
            file,
            declared: granted + spare,
            needed: |used| used,
            fix: Box::new(move |needed| {
                format!("raise `.amdhsa_{directive}` to at least {}", before + needed)
            }),
            can_raise: true,
        }
    };
    kernel.granted.iter().map(budget).collect()
}
