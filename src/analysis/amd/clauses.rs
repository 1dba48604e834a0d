//! Runs of memory instructions that the hardware issues, or issues again, as one.

use super::pipeline::{Class, Unit};
use super::wait_states::traits;
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Facts, Flow};
use crate::analysis::program::Program;
use crate::analysis::registers::Set;

/// LLVM looks no further back than this for the start of a soft clause.
const SOFT_REACH: usize = 4;
const LONGEST: usize = 64;

/// With XNACK, a fault makes all the loads in a row run again, so none may overwrite what another reads.
pub fn check_soft(program: &Program, drafts: &mut Drafts) {
    let features = program.routine.object.map_or("", |object| &object.features);
    if features.contains("xnack-") {
        return;
    }
    let units = program.nodes.table(|facts| traits(facts).unit);
    for consumer in program
        .reachable_where(|facts| matches!(traits(facts).unit, Unit::Memory | Unit::ScalarMemory))
    {
        let earlier =
            (program.graph.block_with(consumer).nodes.start..consumer).rev().take(SOFT_REACH);
        let Some(first) = earlier.take_while(|&node| units[node] == units[consumer]).last() else {
            continue;
        };
        let (mut read, mut written) = (Set::default(), Set::default());
        for (facts, index) in program.nodes.facts_from(first).zip(first..=consumer) {
            // A clause in which only the last instruction has a result has nothing to run again.
            if index == consumer && written.is_empty() {
                break;
            }
            // One report is enough for a clause that was wrong before this instruction.
            if index == consumer && consumer > first + 1 && !(read & written).is_empty() {
                written = Set::default();
                break;
            }
            facts.reads().for_each(|access| read.insert(access.span));
            facts.writes().for_each(|access| written.insert(access.span));
        }
        let last = program.nodes.facts(consumer);
        let stores =
            !last.is("load") && !last.is("texture") && !last.is("sync") && !last.is("other")
                || last.writes().next().is_none() && last.is("load");
        let follows_load = program.nodes.facts(consumer - 1).writes().next().is_some();
        if stores && follows_load || !(read & written).is_empty() {
            let message = match stores {
                true => {
                    "this store follows loads with nothing between, so they can't run again after a page fault"
                }
                false => {
                    "these loads overwrite a register that one of them reads, so they can't run again after a page fault"
                }
            };
            let draft =
                Draft::inserting("clause", consumer, message, Repair::Idle(1)).after(consumer - 1);
            if features.contains("xnack+") { drafts.add(draft) } else { drafts.warn(draft, 0) }
        }
    }
}

/// The `s_clause` whose instructions include this one, if there is one.
pub fn clause_around(program: &Program, node: usize) -> Option<usize> {
    let mut before = (0..node).rev().take(LONGEST);
    let start =
        before.find(|&at| matches!(traits(program.nodes.facts(at)).class, Class::Clause(_)))?;
    matches!(traits(program.nodes.facts(start)).class, Class::Clause(count) if node - start <= count.into()).then_some(start)
}

/// What `s_clause` holds together must be of one unit, with nothing between but no-operations.
pub fn check_hard(program: &Program, drafts: &mut Drafts) {
    for start in program.reachable_where(|facts| matches!(traits(facts).class, Class::Clause(_))) {
        let Class::Clause(count) = traits(program.nodes.facts(start)).class else { continue };
        let mut members = (start + 1..).zip(program.nodes.facts_from(start + 1)).take(count.into());
        let unit = members.clone().next().map(|(_, facts)| traits(facts).unit);
        let fits = |facts: &Facts| {
            let is_filler = traits(facts).class == Class::ScalarNop
                || unit == Some(Unit::Vector) && facts.is("sync");
            is_filler
                || Some(traits(facts).unit) == unit
                    && facts.flow == Flow::Next
                    && !matches!(unit, Some(Unit::Scalar | Unit::Program))
        };
        if let Some((stranger, _)) = members.find(|(_, facts)| !fits(facts)) {
            let message = "this stands in a clause of other instructions";
            let draft =
                Draft::at("clause", stranger, message, "shorten the `s_clause`, or take it out")
                    .after(start);
            drafts.keep(draft.repaired_by(Repair::DropProducer), 1, Some(0));
        }
    }
}
