//! Follows something that an instruction leaves pending along every path, until it is settled.
//!
//! Paths that reach a place in the same state go on alike, whichever instruction they started from, so
//! only the first goes on. That keeps the work linear in the size of the routine.

use std::hash::Hash;
use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use crate::analysis::facts::Flow;
use crate::analysis::program::Program;

/// Paths are compared at the start of each block, and this often within it.
const CHECKPOINT: usize = 64;

/// Where a return leads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    /// The path started in this function, so to any of its callers.
    Any,
    /// To this block.
    Known(usize),
    /// Nowhere: the path has been through nested calls, and only the innermost is remembered.
    Forgotten,
}

pub struct Follower<'a, State> {
    program: &'a Program<'a>,
    /// The least progress with which a state has reached an instruction.
    seen: FxHashMap<(usize, State, Caller), u8>,
    /// A block, an instruction in it, and how the path gets there.
    work: Vec<(usize, usize, State, u8, Caller)>,
}

impl<'a, State: Copy + Eq + Hash> Follower<'a, State> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Follower { program, seen: FxHashMap::default(), work: Vec::new() }
    }

    /// Visits what may run after `origin`. Beside the state, a path has its progress, which starts at 0
    /// and of which more is never worse. A call that leaves the routine ends a path.
    pub fn follow(
        &mut self,
        origin: usize,
        state: State,
        mut visit: impl FnMut(usize, &mut State, &mut u8) -> ControlFlow<()>,
    ) {
        let (graph, nodes) = (&self.program.graph, &self.program.nodes);
        self.work.push((graph.block_of(origin), origin + 1, state, 0, Caller::Any));
        'paths: while let Some((index, start, mut state, mut progress, caller)) = self.work.pop() {
            let block = &graph.blocks[index];
            for node in start..block.nodes.end {
                if node == block.nodes.start || node % CHECKPOINT == 0 {
                    let least = self.seen.entry((node, state, caller)).or_insert(u8::MAX);
                    if *least <= progress {
                        continue 'paths;
                    }
                    *least = progress;
                }
                if visit(node, &mut state, &mut progress).is_break() {
                    continue 'paths;
                }
            }
            let mut enter = |block: usize, caller| {
                self.work.push((block, graph.blocks[block].nodes.start, state, progress, caller))
            };
            let last = &nodes[block.last()].facts;
            if last.flow != Flow::Call || last.conditional {
                block.successors.iter().for_each(|&next| enter(next, caller));
            }
            match (block.callee, last.flow, caller) {
                (Some(callee), ..) if block.falls_through => {
                    enter(callee, Caller::Known(index + 1))
                }
                (Some(callee), ..) => enter(callee, Caller::Forgotten),
                (_, Flow::Return, Caller::Known(site)) => enter(site, Caller::Forgotten),
                (_, Flow::Return, Caller::Any) => {
                    graph.return_sites(block).iter().for_each(|&site| enter(site, Caller::Any))
                }
                _ => {}
            }
        }
    }
}
