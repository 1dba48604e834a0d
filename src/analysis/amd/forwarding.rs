//! RDNA3 in wave64: two sources that were written on either side of a change of exec, and are forwarded in part.

use std::ops::ControlFlow::{Break, Continue};

use super::pipeline::{Dependency, Unit};
use super::wait_states::{sources, traits};
use crate::analysis::amd::registers::{EXEC, VECTOR};
use crate::analysis::check::follow::{Follower, Pending};
use crate::analysis::check::{Draft, Drafts, Repair};
use crate::analysis::facts::Facts;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;

/// At most this many vector instructions stand between the two writes, and between the second and the read.
const BETWEEN_WRITES: u8 = 2;
const BEFORE_READ: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Progress {
    /// The vector instructions since the first write.
    vectors: u8,
    exec_changed: bool,
    /// The writes since that change that came soon enough, by how many vector instructions came before each.
    later: [Option<Span>; BETWEEN_WRITES as usize + 1],
}

impl Pending for Progress {}

fn vector_result(facts: &Facts) -> Option<Span> {
    facts.writes().map(|access| access.span).find(|span| span.overlaps(VECTOR))
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let mut follower = Follower::new(program);
    for (origin, node) in program.reachable().filter(|(_, node)| traits(node.facts).is_vector()) {
        let Some(first) = vector_result(node.facts) else { continue };
        let start = Progress { vectors: 0, exec_changed: false, later: [None; 3] };
        follower.follow([(origin, start)], |_, consumer, progress| {
            let facts = program.nodes.facts(consumer);
            let unit = traits(facts).unit;
            if matches!(unit, Unit::Memory | Unit::Share)
                || traits(facts).waits_for(Dependency::VectorResult)
                || !facts.known
            {
                return Break(());
            }
            if !traits(facts).is_vector() {
                progress.exec_changed |= unit == Unit::Scalar && facts.overwrites(EXEC);
                return Continue(());
            }
            let reads = |span| sources(facts, span);
            let mut recent = (0..)
                .zip(progress.later)
                .filter(|(at, _)| progress.vectors <= at + 1 + BEFORE_READ);
            if reads(first) && recent.any(|(_, span)| span.is_some_and(reads)) {
                let message = format!(
                    "{} and another source were written under different exec masks",
                    program.files.name(first)
                );
                let repair = Repair::WaitAlu(Dependency::VectorResult);
                drafts.add(Draft::inserting("hazard", consumer, message, repair).after(origin));
                return Break(());
            }
            if let Some(slot) = progress
                .later
                .get_mut(usize::from(progress.vectors))
                .filter(|_| progress.exec_changed)
            {
                *slot = vector_result(facts);
            }
            progress.vectors += 1;
            let is_too_late = progress.vectors
                > BETWEEN_WRITES + if progress.exec_changed { 1 + BEFORE_READ } else { 0 };
            if is_too_late || facts.overwrites(first) { Break(()) } else { Continue(()) }
        });
    }
}
