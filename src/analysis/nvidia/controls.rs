//! SASS: control codes that are illegal, stalls that are too short, and `.reuse` flags that keep an old value.

use super::queues::BARRIERS;
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::Access;
use crate::analysis::nvidia::stalls::{Cause, Haste, Lookback};
use crate::analysis::nvidia::timing::{Order, Timing};
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::display::counted;
use crate::family::nvidia::{Control, ControlLimits};

/// No more instructions than this stand between a `.reuse` and the read that it is for.
const REUSE_REACH: usize = 16;

/// Why an instruction may not have a control code, and what to do about that.
pub fn illegality(limits: ControlLimits, control: Control) -> Option<(String, &'static str)> {
    let Control { stall, yields, write, read, .. } = control;
    Some(match () {
        _ if write.is_some() && !limits.may_write => {
            ("this instruction can't set a write barrier".into(), "write `W-`")
        }
        _ if read.is_some() && !limits.may_read => {
            ("this instruction can't set a read barrier".into(), "write `R-`")
        }
        _ if write.max(read) >= Some(BARRIERS) => {
            ("no instruction can wait for barrier 6".into(), "use one from 0 to 5")
        }
        _ if limits.allows(stall, yields) => return None,
        _ => (
            format!(
                "a stall of {stall} is illegal here {} the yield flag",
                if yields { "with" } else { "without" }
            ),
            if limits.allows(stall, !yields) {
                "change the yield flag"
            } else {
                "choose another stall"
            },
        ),
    })
}

pub fn check_legal(program: &Program, drafts: &mut Drafts) {
    for (consumer, node) in program.reachable().filter(|(_, node)| node.facts.known) {
        if let Some((message, fix)) = illegality(node.facts.traits.sass.limits, node.control) {
            let draft = Draft::at("illegal-control", consumer, message, fix);
            drafts.add(draft.repaired_by(Repair::Schedule));
        }
    }
}

pub fn check_stalls(program: &Program, timing: &Timing, drafts: &mut Drafts) {
    let mut lookback = Lookback::new(program, timing);
    for (consumer, block) in program.reachable_in_blocks() {
        lookback.search(program, (consumer, block), true, &mut |haste, _| {
            let Haste { producer, cause, cycles, bounds } = haste;
            if cycles >= bounds.least {
                return;
            }
            let deed = match cause {
                Cause::Registers(order, span) => {
                    let verb = match order {
                        Order::ReadAfterWrite => "read",
                        Order::WriteAfterWrite => "written again",
                        Order::WriteAfterRead => "overwritten",
                    };
                    format!("{} is {verb}", program.files.name(span))
                }
                Cause::Barrier(barrier) => format!("barrier {barrier} is waited for"),
                Cause::Leaves => return,
            };
            let passed = counted(cycles.into(), "cycle");
            let message = format!("{deed} after {passed}, and needs {}", bounds.least);
            let fix = format!("raise the stalls between the two by {}", bounds.safe - cycles);
            let draft = Draft::at("short-stall", consumer, message, fix).after(producer);
            drafts.keep(draft.repaired_by(Repair::Schedule), 0, Some(bounds.least - cycles));
        });
    }
}

/// The later instruction that would get the old value of a register which `keeper` marks `.reuse`.
pub fn stale_reuse(program: &Program, keeper: usize, block: usize) -> Option<(usize, Span)> {
    let facts = program.nodes.facts(keeper);
    facts.accesses.iter().filter(|access| access.is_kept).find_map(|&Access { span, .. }| {
        let mut is_stale = facts.overwrites(span);
        for later in (keeper + 1..program.graph.blocks[block].nodes.end).take(REUSE_REACH) {
            let facts = program.nodes.facts(later);
            if facts.reads_any(span) {
                return is_stale.then_some((later, span));
            }
            is_stale |= facts.overwrites(span);
        }
        None
    })
}

pub fn check_reuse(program: &Program, drafts: &mut Drafts) {
    for (keeper, block) in program.reachable_in_blocks() {
        if let Some((consumer, span)) = stale_reuse(program, keeper, block) {
            let message = format!(
                "{} is written after `.reuse` has kept it, so this may read the old value",
                program.files.name(span)
            );
            let draft =
                Draft::at("stale-reuse", consumer, message, "take `.reuse` off the producer")
                    .after(keeper);
            drafts.add(draft.repaired_by(Repair::Schedule));
        }
    }
}
