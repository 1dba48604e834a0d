//! SASS: the fences and waits around a warpgroup's matrix products, which run beside the other instructions.
//!
//! The repairs name `WARPGROUP`, since they are lines of source.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};

use super::traits::Warpgroup;
use crate::analysis::check::follow::{Follower, Pending};
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::{Access, Facts};
use crate::analysis::nvidia::registers as sass;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;

const FENCE: &str = "WARPGROUP.ARRIVE";
/// No wait counts more groups than this.
const MOST_GROUPS: u8 = 8;

/// How many groups have been closed since a product was issued.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Groups(u8);

impl Pending for Groups {
    fn is_covered(&self, mut by: impl Iterator<Item = Self>) -> bool {
        by.any(|other| other <= *self)
    }
}

fn part(facts: &Facts) -> Warpgroup {
    facts.traits.sass.warpgroup
}

fn multiplies(facts: &Facts) -> bool {
    matches!(part(facts), Warpgroup::Multiplies(_))
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    // By a product's registers, and whether it writes them.
    let mut owners: BTreeMap<(Span, bool), Vec<(usize, Groups)>> = BTreeMap::new();
    for (index, node) in program.reachable() {
        let Warpgroup::Multiplies(closes) = part(node.facts) else { continue };
        for access in
            node.facts.accesses.iter().filter(|access| access.span.overlaps(sass::GENERAL))
        {
            let key = (access.span, node.facts.overwrites(access.span));
            owners.entry(key).or_default().push((index, Groups(closes.into())));
        }
    }
    if owners.is_empty() {
        return;
    }
    check_waits(program, &owners, drafts);
    // The products' registers overlap in any way, so they are cut into runs that each has all or none of.
    let cuts: BTreeSet<u16> = owners.keys().flat_map(|(span, _)| [span.start, span.end]).collect();
    let runs = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| Span { start, end });
    check_fences(
        program,
        runs.filter(|run| owners.keys().any(|(span, _)| span.overlaps(*run))),
        drafts,
    );
}

fn check_waits(
    program: &Program,
    owners: &BTreeMap<(Span, bool), Vec<(usize, Groups)>>,
    drafts: &mut Drafts,
) {
    let mut follower = Follower::new(program);
    for (&(span, is_result), origins) in owners {
        follower.follow(origins.iter().copied(), |producer, consumer, Groups(groups)| {
            let facts = program.nodes.facts(consumer);
            match part(facts) {
                Warpgroup::Multiplies(closes) => {
                    *groups = MOST_GROUPS.min(*groups + u8::from(closes))
                }
                Warpgroup::Waits(pending) if pending < *groups => return Break(()),
                _ => {
                    let clashes = |access: &&Access| {
                        access.span.overlaps(span) && (is_result || access.writes())
                    };
                    let Some(access) = facts.accesses.iter().find(clashes).filter(|_| facts.runs())
                    else {
                        return Continue(());
                    };
                    let deed = if access.writes() { "overwritten" } else { "read" };
                    let message = format!(
                        "{} is {deed} while a matrix product still has it",
                        program.files.name(access.span)
                    );
                    let draft = match groups.checked_sub(1) {
                        None => {
                            let fix =
                                "close the group with `gsb0`, and wait for it before the consumer";
                            Draft::at("warpgroup", consumer, message, fix)
                        }
                        Some(pending) => {
                            let wait = format!("WARPGROUP.DEPBAR.LE gsb0, {pending:#x}");
                            Draft::inserting("warpgroup", consumer, message, Repair::Insert(wait))
                        }
                    };
                    drafts.keep(draft.after(producer), 0, Some(MOST_GROUPS - *groups));
                    return Break(());
                }
            }
            Continue(())
        });
    }
}

fn check_fences(program: &Program, spans: impl Iterator<Item = Span>, drafts: &mut Drafts) {
    let mut follower = Follower::new(program);
    let mut follow = |origins: &mut dyn Iterator<Item = usize>, span: Option<Span>| {
        follower.follow(origins.map(|origin| (origin, ())), |producer, consumer, ()| {
            let facts = program.nodes.facts(consumer);
            if part(facts) == Warpgroup::Arrives {
                return Break(());
            }
            if !multiplies(facts) || span.is_some_and(|span| !facts.reads_any(span)) {
                return Continue(());
            }
            let fix = format!("put `{FENCE}` before the product");
            let message = match span.map(|span| program.files.name(span)) {
                None => "no fence comes before this matrix product".into(),
                Some(name) => {
                    format!("{name} is written, and no fence follows before this matrix product")
                }
            };
            let producer = span.and(Some(producer));
            let draft = Draft { producer, ..Draft::at("warpgroup", consumer, message, fix) };
            drafts.keep(draft.repaired_by(Repair::Insert(FENCE.into())), 1, Some(0));
            Break(())
        });
    };
    if program.routine.is_kernel() && part(program.nodes.facts(0)) != Warpgroup::Arrives {
        follow(&mut std::iter::once(0), None);
    }
    for span in spans {
        let writes = program
            .reachable()
            .filter(|(_, node)| !multiplies(node.facts) && node.facts.overwrites(span));
        follow(&mut writes.map(|(index, _)| index), Some(span));
    }
}
