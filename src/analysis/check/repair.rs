//! What would put a finding right, as data, and the fewest lines that make many such repairs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Draft;
use super::counters::wait_lines;
use crate::analysis::amd::clause_around;
use crate::analysis::amd::pipeline::Dependency;
use crate::analysis::program::Program;
use crate::family::Target;

/// A number that a file declares for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    /// With the name of their file.
    Registers(&'static str),
    Barriers,
    /// With its key in AMD's metadata.
    Metadata(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repair {
    /// Before the consumer, wait until a counter has fallen this far.
    Wait {
        counter: u8,
        count: u8,
    },
    WaitAlu(Dependency),
    /// Put this many wait states before the consumer.
    Idle(u8),
    /// Put this many vector instructions that do nothing before the consumer.
    VectorIdle(u8),
    /// Put this line before the consumer.
    Insert(String),
    /// End the instruction group before the consumer.
    Stop,
    /// Take out the producer, which is only a hint.
    DropProducer,
    /// Make the consumer wait for the producer's barrier, which it may have yet to get.
    Barrier {
        barrier: Option<u8>,
        is_for_source: bool,
    },
    /// Change control codes as the scheduler sees fit.
    Schedule,
    Raise(Figure, u64),
    /// The same for a figure that only repeats what the file says elsewhere, and so needs no asking.
    Follow(Figure, u64),
}

/// A change to the source at one instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Insert(Vec<String>),
    Stop,
    Drop,
}

/// The lines that make these repairs before one instruction.
pub fn lines(repairs: &[&Repair], target: &Target) -> Vec<String> {
    let has_own_waits = target.property("own-waits").is_some();
    let (mut waits, mut dependencies, mut idle, mut others) =
        (Vec::new(), Vec::new(), 0, Vec::new());
    let mut vector_idle = 0;
    for &repair in repairs {
        match repair {
            &Repair::Wait { counter, count } => waits.push((counter, count)),
            Repair::WaitAlu(dependency) => {
                dependencies.push(format!(" depctr_{}(0)", dependency.name()))
            }
            &Repair::Idle(states) => idle = idle.max(states),
            &Repair::VectorIdle(count) => vector_idle = vector_idle.max(count),
            Repair::Insert(line) if !others.contains(line) => others.push(line.clone()),
            _ => {}
        }
    }
    dependencies.sort_unstable();
    dependencies.dedup();
    let mut lines = wait_lines(waits, has_own_waits);
    let mnemonic = if has_own_waits { "s_wait_alu" } else { "s_waitcnt_depctr" };
    lines
        .extend((!dependencies.is_empty()).then(|| format!("{mnemonic}{}", dependencies.concat())));
    lines.extend(others);
    lines.extend((0..vector_idle).map(|_| "v_nop".to_owned()));
    // Each of those is a wait state too. One `s_nop` is good for eight on every chip.
    let idle = idle.saturating_sub(lines.len() as u8);
    lines.extend((0..idle).step_by(8).map(|done| format!("s_nop {}", (idle - done).min(8) - 1)));
    lines
}

/// Leaves out the repairs that an earlier one most likely makes needless. Any that was needed after all is
/// found again by the next check.
pub fn sparing(program: &Program, mut drafts: Vec<Draft>) -> Vec<Draft> {
    let block = |draft: &Draft| program.graph.block_with(draft.node());
    drafts.sort_by_cached_key(|draft| {
        (block(draft).descendants.start, draft.node(), draft.repair.clone())
    });
    // For each thing that is waited for, the repairs on the way from the entry to the one being judged.
    let mut above: FxHashMap<u16, Vec<usize>> = FxHashMap::default();
    let mut kept: Vec<Draft> = Vec::new();
    for draft in drafts {
        let resource = match draft.repair {
            Some(
                Repair::Wait { counter: number, .. }
                | Repair::Barrier { barrier: Some(number), .. },
            ) => Some(number.into()),
            Some(Repair::Idle(_)) => Some(u16::MAX),
            _ => None,
        };
        if let Some((resource, producer)) = resource.zip(draft.producer) {
            let stack = above.entry(resource).or_default();
            while stack
                .pop_if(|&mut at| {
                    !block(&kept[at]).descendants.contains(&block(&draft).descendants.start)
                })
                .is_some()
            {}
            let covers = |earlier: &Draft| {
                let is_between = producer < earlier.node() && earlier.node() <= draft.node();
                let is_partial = matches!(earlier.repair, Some(Repair::Wait { count: 1.., .. }));
                is_between && !(is_partial && earlier.producer < Some(producer))
            };
            if stack.last().is_some_and(|&at| covers(&kept[at])) {
                continue;
            }
            stack.push(kept.len());
        }
        kept.push(draft);
    }
    kept
}

/// The changes to the source that make the repairs, by instruction.
pub fn changes(program: &Program, target: &Target, drafts: &[Draft]) -> Vec<(usize, Change)> {
    let mut inserted: BTreeMap<usize, Vec<&Repair>> = BTreeMap::new();
    let mut changes = Vec::new();
    for draft in drafts {
        match &draft.repair {
            Some(Repair::Stop) => changes.push((draft.node(), Change::Stop)),
            Some(Repair::DropProducer) => {
                changes.extend(draft.producer.map(|producer| (producer, Change::Drop)))
            }
            Some(repair) => {
                // A wait goes before a clause of memory instructions, unless what it waits for is in there too.
                let is_outside = |start: &usize| {
                    draft
                        .producer
                        .is_some_and(|producer| !(*start..draft.node()).contains(&producer))
                        && !program.nodes.facts(draft.node()).traits.pipeline.is_vector()
                };
                let clause = clause_around(program, draft.node()).filter(is_outside);
                let passed = clause.map_or(0, |start| draft.node() - start - 1);
                match (clause, repair) {
                    // The loads that the clause has before the consumer are not yet counted there.
                    (Some(start), &Repair::Wait { counter, count }) if passed > 0 => {
                        let wait =
                            Repair::Wait { counter, count: count.saturating_sub(passed as u8) };
                        changes.push((start, Change::Insert(lines(&[&wait], target))));
                    }
                    _ => inserted.entry(clause.unwrap_or(draft.node())).or_default().push(repair),
                }
            }
            None => {}
        }
    }
    let inserted = inserted.into_iter().map(|(node, repairs)| (node, lines(&repairs, target)));
    changes.extend(
        inserted
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(node, lines)| (node, Change::Insert(lines))),
    );
    changes
}
