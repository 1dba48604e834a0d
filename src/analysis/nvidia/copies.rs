//! SASS: shared memory that is read though nothing waits for the asynchronous copies into it.
//!
//! Addresses are not followed, and a pipeline reads one buffer while others fill. So only two cases are
//! reported: a read that nothing else can have supplied, and a loop that copies and reads but never waits.

use std::ops::ControlFlow::Continue;

use crate::analysis::check::follow::Follower;
use crate::analysis::check::{Draft, Drafts};
use crate::analysis::loops::Loops;
use crate::analysis::nodes::Node;
use crate::analysis::program::Program;

/// What an instruction does with shared memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    None,
    /// It closes a group of copies, for which its write barrier then stands.
    Commits,
    Reads,
    /// It writes there, or learns that something else has.
    Supplies,
}

fn part(node: Node) -> Part {
    node.facts.traits.queues.part
}

/// For each instruction, one of the `origins` that may run before it.
fn preceded_by(program: &Program, origins: impl Fn(Node) -> bool) -> Vec<Option<usize>> {
    let mut before = vec![None; program.nodes.len()];
    let origins = program.reachable().filter(|&(_, node)| origins(node));
    Follower::new(program).follow(origins.map(|(origin, _)| (origin, ())), |origin, node, _| {
        before[node].get_or_insert(origin);
        Continue(())
    });
    before
}

/// A commit and a read for which no path has a wait, nor anything else that fills shared memory.
fn read_too_early(program: &Program, waits: impl Fn(Node) -> bool) -> Option<(usize, usize)> {
    let commits = preceded_by(program, |node| part(node) == Part::Commits);
    let supplied = preceded_by(program, |node| waits(node) || part(node) == Part::Supplies);
    let mut reads =
        program.reachable().filter(|&(_, node)| part(node) == Part::Reads && !waits(node));
    reads.find_map(|(read, _)| Some((commits[read].filter(|_| supplied[read].is_none())?, read)))
}

/// A commit and a read in each loop that has no wait.
fn loops_without_wait(program: &Program, waits: impl Fn(Node) -> bool) -> Vec<(usize, usize)> {
    let (graph, loops) = (&program.graph, Loops::find(&program.graph));
    let mut bodies = vec![(None, None, false); graph.blocks.len()];
    let mut found = Vec::new();
    // A loop's blocks come before its header, and so do the loops in it.
    for &block in &graph.postorder {
        let Some(header) = loops.header[block] else { continue };
        let (commit, read, has_wait) = &mut bodies[header];
        for index in graph.blocks[block].nodes.clone() {
            let node = program.nodes.at(index);
            *commit = commit.or((part(node) == Part::Commits).then_some(index));
            *read = read.or((part(node) == Part::Reads).then_some(index));
            *has_wait |= waits(node);
        }
        if block == header {
            let (commit, read, has_wait) = bodies[header];
            found.extend(commit.zip(read).filter(|_| !has_wait));
            if let Some(outer) = loops.outer[header] {
                bodies[outer].2 |= has_wait;
            }
        }
    }
    found
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let mut commits = program.reachable().filter(|&(_, node)| part(node) == Part::Commits);
    let Some(barrier) = commits.find_map(|(_, node)| node.control.write) else { return };
    let waits = |node: Node| {
        let traits = &node.facts.traits.queues;
        (node.control.wait | traits.waits) >> barrier & 1 == 1 || traits.counted_wait.is_some()
    };
    // A function may be handed shared memory that is already filled.
    let is_kernel = program.routine.function.is_none_or(|function| function.is_kernel);
    let early = read_too_early(program, waits).filter(|_| is_kernel);
    for (producer, consumer) in early.into_iter().chain(loops_without_wait(program, waits)) {
        let message = "shared memory is read, and nothing waits for the copies into it";
        let fix =
            format!("put `DEPBAR.LE SB{barrier}, 0x0` before the consumer and its block barrier");
        let draft = Draft::at("missing-wait", consumer, message, fix).after(producer);
        drafts.keep(draft, barrier, Some(0));
    }
}
