//! Registers and barriers that a kernel was not given, in its own code or in a function that it calls.

use std::sync::Arc;

use super::amd::kernel::check_counts;
use super::amd::wait_states::Chip;
use super::{Draft, Drafts, Figure, Repair};
use crate::analysis::program::Program;
use crate::analysis::registers::{Span, amd, sass};
use crate::analysis::usage::{Peak, Usage};
use crate::container::Kernel;
use crate::family::Family;

/// In SASS, this count stands for all the registers.
const SASS_MOST: u64 = 255;
/// An Itanium frame starts after the static registers.
const ITANIUM_STATIC: u64 = 32;
/// gfx9's SGPRs come in blocks, and the last ones hold VCC, or with flat scratch that and two more pairs.
const SGPR_BLOCK: u64 = 8;
const FLAT_SCRATCH_SGPRS: u64 = 4;
const VCC_SGPRS: u64 = 2;

pub struct Counts<'a> {
    pub program: &'a Program<'a>,
    pub own: &'a Usage,
    /// Each with its name, and the call that leads to it.
    pub callees: &'a [(String, usize, Arc<Usage>)],
}

/// LLVM may ask for flat scratch's address, never set it up, and use its room for other SGPRs.
fn spare_sgprs(program: &Program, chip: Option<Chip>, count: u64) -> u64 {
    let is_reserved = (count + VCC_SGPRS + FLAT_SCRATCH_SGPRS).is_multiple_of(SGPR_BLOCK);
    let is_set_up =
        || program.reachable().any(|(_, node)| node.facts.overwrites(amd::FLAT_SCRATCH));
    // From CDNA3 on, the hardware sets it up.
    let is_spare = chip.is_some_and(|chip| chip < Chip::Cdna3) && is_reserved && !is_set_up();
    if is_spare { FLAT_SCRATCH_SGPRS } else { 0 }
}

impl Counts<'_> {
    /// The most of something that is used, and the callee that does, unless the function itself uses as much.
    fn peak(&self, of: impl Fn(&Usage) -> Peak) -> (Peak, Option<&str>) {
        let called = self
            .callees
            .iter()
            .map(|(name, call, usage)| (Peak { node: *call, ..of(usage) }, Some(name.as_str())));
        called.chain([(of(self.own), None)]).max_by_key(|(peak, _)| peak.count).unwrap_or_default()
    }

    fn registers(&self, name: &str) -> (Peak, Option<&str>) {
        let file = self.program.files.all().iter().position(|file| &*file.name == name);
        self.peak(|usage| file.map(|file| usage.registers[file]).unwrap_or_default())
    }

    pub fn check(&self, kernel: Option<&Kernel>, chip: Option<Chip>, drafts: &mut Drafts) {
        let (program, requested) = (self.program, self.own.requested);
        let routine = program.routine;
        let declared = match (program.family, kernel) {
            // A local function has the registers of the one around it.
            (Family::Nvidia, _) => {
                Vec::from_iter(routine.section.registers.map(|count| ("R", count)))
            }
            // Without a symbol there is no telling which code a frame is for.
            (Family::Itanium, _) => Vec::from_iter(
                requested.filter(|_| routine.function.is_some()).map(|size| ("r", size)),
            ),
            (_, kernel) => kernel.map(|kernel| kernel.granted.clone()).unwrap_or_default(),
        };
        for (resource, (name, count)) in (0..).zip(declared) {
            let (Peak { count: used, node }, callee) = self.registers(name);
            let (count, needed) = match program.family {
                Family::Nvidia => {
                    (count.max(requested.unwrap_or(0)), SASS_MOST.min(used + sass::RESERVED))
                }
                Family::Itanium => (count, used.saturating_sub(ITANIUM_STATIC)),
                _ if name == "s" => (count + spare_sgprs(program, chip, count), used),
                _ => (count, used),
            };
            let Some(file) = program.files.named(name).filter(|_| used > 0 && needed > count)
            else {
                continue;
            };
            let highest = program.files.name(Span::single(file.span.start + used as u16 - 1));
            let (subject, repair) = match callee {
                Some(callee) => (
                    format!("{highest}, which `{}` uses,", callee.escape_debug()),
                    Repair::Follow as fn(_, _) -> _,
                ),
                None => (highest, Repair::Raise as fn(_, _) -> _),
            };
            let message = format!("{subject} is beyond the {count} registers that are declared");
            let fix = match (name, kernel.and_then(accumulators_start)) {
                ("R", _) => format!("raise `.registers` to at least {needed}"),
                ("s", _) => format!("raise `.amdhsa_next_free_sgpr` to at least {needed}"),
                ("v", Some(_)) => format!("raise `.amdhsa_accum_offset` to at least {needed}"),
                ("v" | "a", start) => {
                    let all = start.unwrap_or(0) + needed;
                    format!("raise `.amdhsa_next_free_vgpr` to at least {all}")
                }
                _ => format!("declare at least {needed}"),
            };
            let draft = Draft::at("register-count", node, message, fix);
            let repair = (program.family != Family::Itanium)
                .then(|| repair(Figure::Registers(name), needed));
            drafts.add(Draft { repair, ..draft }, resource, 0);
        }
        let Some(kernel) = kernel else { return };
        let (Peak { count: needed, node }, _) = self.peak(|usage| usage.barriers);
        if let Some(count) = kernel.barriers.filter(|&count| count < needed) {
            let message = format!("barrier {} is beyond the {count} that are declared", needed - 1);
            let draft =
                Draft::at("barrier-count", node, message, format!("declare at least {needed}"));
            drafts.add(draft.repaired_by(Repair::Follow(Figure::Barriers, needed)), 0, 0);
        }
        check_counts(kernel, |name| self.registers(name).0.count, drafts);
    }
}

/// Where the AGPRs begin, on a chip that keeps them in one file with the VGPRs.
fn accumulators_start(kernel: &Kernel) -> Option<u64> {
    kernel.descriptor.as_ref().and_then(|(descriptor, target)| descriptor.accum_offset(target))
}
