//! The checks of AMD code.

mod clauses;
mod forwarding;
pub mod kernel;
mod matrix;
mod operands;
pub mod pipeline;
mod scalars;
mod sequences;
pub mod wait_states;

use self::wait_states::Chip;
use super::{Draft, Drafts, counters};
use crate::analysis::program::Program;
use crate::family::Target;

pub use clauses::clause_around;
pub use operands::KIND as ILLEGAL_OPERANDS;

pub(super) fn check(program: &Program, target: &Target, drafts: &mut Drafts) {
    if let Some((node, _)) =
        program.reachable().find(|(_, node)| node.facts.traits.pipeline.banks_registers)
    {
        let message = "the waits and hazards of this function were not checked, since it uses registers past v255";
        return drafts.add(
            Draft::at("not-checked", node, message, "check them by other means"),
            0,
            0,
        );
    }
    let chip = Chip::of(target);
    let hazards: Vec<&str> = target.property("hazards").unwrap_or("").split('/').collect();
    counters::check(program, chip, drafts);
    chip.inspect(|&chip| wait_states::check(program, chip, drafts));
    let is_wave64 = program.routine.function.map_or(target.is_wave64(), |function| function.wave64);
    sequences::check(program, &hazards, is_wave64, drafts);
    if hazards.contains(&"partial-forwarding") && is_wave64 {
        forwarding::check(program, drafts);
    }
    if hazards.contains(&"scalar-read") {
        scalars::check(program, drafts);
    }
    if hazards.contains(&"soft-clause") {
        clauses::check_soft(program, drafts);
    }
    clauses::check_hard(program, drafts);
    operands::check(program, target, drafts);
}
