//! The checks of SASS.

mod barriers;
pub mod controls;
mod copies;
mod holds;
mod operands;
pub mod queues;
pub mod traits;
mod warpgroup;

use super::Drafts;
use crate::analysis::program::Program;
use crate::analysis::timing::Timing;

pub use copies::Part;

pub(super) fn check(program: &Program, timing: &Timing, drafts: &mut Drafts) {
    barriers::check(program, drafts);
    copies::check(program, drafts);
    controls::check_legal(program, drafts);
    controls::check_stalls(program, timing, drafts);
    controls::check_reuse(program, drafts);
    warpgroup::check(program, drafts);
    operands::check_alignment(program, drafts);
    operands::check_constants(program, drafts);
    operands::check_written(program, drafts);
}

/// The waits and barriers that are missing, as repairs.
pub fn missing_waits(program: &Program) -> impl Iterator<Item = super::Draft> + use<> {
    let mut drafts = Drafts::default();
    barriers::check(program, &mut drafts);
    drafts.0.into_values().map(|(_, draft)| draft)
}
