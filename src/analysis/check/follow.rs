//! Follows something that an instruction leaves pending along every path, until it is settled.
//!
//! The paths in the worst state go first, and one that gets to a place where it can find nothing more than
//! they did ends there. States are few, so the work is linear in the size of the routine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{ControlFlow, Range};

use rustc_hash::FxHashMap;

use crate::analysis::facts::Flow;
use crate::analysis::graph::Block;
use crate::analysis::program::Program;

/// Paths are compared at the start of each block, and this often within it.
const CHECKPOINT: usize = 32;
/// A local function is walked once for each state that it is called in, up to this many.
const MOST_CALL_STATES: usize = 16;

/// A long routine is gone through in stretches of this many instructions, each of which fits a core's cache.
const STRETCH: usize = if cfg!(test) { 64 } else { 2048 };

/// What a path carries. It should sort after those that cover it, and after what it was before.
pub trait Pending: Copy + Ord {
    /// Whether paths in those states find all that a path in this one would.
    fn is_covered(&self, mut by: impl Iterator<Item = Self>) -> bool {
        by.any(|other| other == *self)
    }
}

impl Pending for () {}

/// The greatest goes on first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Path<State> {
    state: Reverse<State>,
    /// The next instruction, and its block.
    node: usize,
    block: usize,
    /// The call that it is in. If it started in this function, it may return to any caller.
    call: Option<usize>,
    origin: usize,
}

/// A local function that is called in one state.
struct Call<State> {
    state: Reverse<State>,
    /// The paths that wait for it to return, each at the block after its call.
    callers: Vec<Path<State>>,
    returns: Vec<Reverse<State>>,
}

/// A state that has passed a place.
struct Passage<State> {
    state: State,
    call: Option<usize>,
    place: usize,
    /// The one before it at that place.
    earlier: Option<usize>,
}

pub struct Follower<'a, State> {
    program: &'a Program<'a>,
    work: BinaryHeap<Path<State>>,
    /// The greatest of the paths that the last step made. It is usually the next, and so skips the heap.
    fresh: Option<Path<State>>,
    /// The instructions that are followed now, and the paths that have left them, to be followed later.
    near: Range<usize>,
    far: Vec<Path<State>>,
    /// The newest passage at each place: where each function's returns meet, and then the checkpoints.
    newest: Vec<Option<usize>>,
    passed: Vec<Passage<State>>,
    calls: Vec<Call<State>>,
    /// Those of each function, by its first block.
    calls_of: FxHashMap<usize, Vec<usize>>,
}

impl<'a, State: Pending> Follower<'a, State> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Follower {
            program,
            work: BinaryHeap::new(),
            fresh: None,
            near: 0..usize::MAX,
            far: Vec::new(),
            newest: Vec::new(),
            passed: Vec::new(),
            calls: Vec::new(),
            calls_of: FxHashMap::default(),
        }
    }

    /// Visits what may run after each origin, with the origin. Give it only origins whose states may cover
    /// each other. A call that leaves the routine ends a path.
    pub fn follow(
        &mut self,
        origins: impl IntoIterator<Item = (usize, State)>,
        visit: impl FnMut(usize, usize, &mut State) -> ControlFlow<()>,
    ) {
        let graph = &self.program.graph;
        self.work.extend(origins.into_iter().map(|(origin, state)| {
            let block = graph.block_of(origin);
            Path { state: Reverse(state), node: origin + 1, block, call: None, origin }
        }));
        self.run(visit);
    }

    /// The same for many groups of origins, each origin with its group's number. Only states of one group may cover
    /// each other. `visit` is told the group too.
    pub fn follow_groups(
        &mut self,
        mut origins: Vec<(usize, usize, State)>,
        mut visit: impl FnMut(usize, usize, usize, &mut State) -> ControlFlow<()>,
    ) {
        let place = |&(group, origin, _): &(usize, usize, State)| (origin / STRETCH, group);
        origins.sort_by_key(place);
        let mut far = Vec::new();
        for alike in origins.chunk_by(|a, b| place(a) == place(b)) {
            let (stretch, group) = place(&alike[0]);
            self.near = stretch.saturating_sub(1) * STRETCH..(stretch + 2) * STRETCH;
            let origins = alike.iter().map(|&(_, origin, state)| (origin, state));
            self.follow(origins, |origin, node, state| visit(group, origin, node, state));
            far.extend(self.far.drain(..).map(|path| (group, path)));
        }
        // The paths that go far are followed together, or each stretch would send its own through all the code.
        self.near = 0..usize::MAX;
        far.sort_by_key(|&(group, _)| group);
        for alike in far.chunk_by(|a, b| a.0 == b.0) {
            self.work.extend(alike.iter().map(|&(_, path)| path));
            self.run(|origin, node, state| visit(alike[0].0, origin, node, state));
        }
    }

    fn run(&mut self, mut visit: impl FnMut(usize, usize, &mut State) -> ControlFlow<()>) {
        let graph = &self.program.graph;
        self.newest.resize(2 * graph.blocks.len() + self.program.nodes.len() / CHECKPOINT, None);
        while let Some(mut path) = self.take_next() {
            #[cfg(test)]
            crate::analysis::growth::count_step();
            if !self.near.contains(&path.node) && path.call.is_none() {
                self.far.push(path);
                continue;
            }
            let block = &graph.blocks[path.block];
            let meets = path.node == block.nodes.start
                || path.node % CHECKPOINT == 0 && path.node < block.nodes.end;
            if meets && !self.passes(self.checkpoint(&path), &path) {
                continue;
            }
            let end = block.nodes.end.min((path.node + 1).next_multiple_of(CHECKPOINT));
            if (path.node..end).any(|node| visit(path.origin, node, &mut path.state.0).is_break()) {
                continue;
            }
            if end < block.nodes.end {
                self.go_on(Path { node: end, ..path });
            } else if !block.leaves_function {
                block.successors.iter().for_each(|&next| self.enter(next, path));
            } else {
                self.call_or_return(block, path);
            }
        }
        self.passed.drain(..).for_each(|passage| self.newest[passage.place] = None);
        self.calls.clear();
        self.calls_of.clear();
    }

    fn take_next(&mut self) -> Option<Path<State>> {
        let Some(path) = self.fresh.take() else { return self.work.pop() };
        Some(match self.work.peek_mut() {
            Some(mut first) if *first > path => std::mem::replace(&mut *first, path),
            _ => path,
        })
    }

    /// Takes a path that has got to a checkpoint.
    fn go_on(&mut self, path: Path<State>) {
        if self.is_covered(self.checkpoint(&path), &path) {
            return;
        }
        if let Some(other) = self.fresh.replace(path) {
            self.fresh = Some(path.max(other));
            self.work.push(path.min(other));
        }
    }

    fn checkpoint(&self, path: &Path<State>) -> usize {
        self.program.graph.blocks.len() + path.block + path.node / CHECKPOINT
    }

    fn is_covered(&self, place: usize, path: &Path<State>) -> bool {
        let passages = std::iter::successors(self.newest[place], |&at| self.passed[at].earlier);
        let alike = passages.map(|at| &self.passed[at]).filter(|other| other.call == path.call);
        path.state.0.is_covered(alike.map(|other| other.state))
    }

    /// Whether a path brings something new to a place. If so, that is remembered.
    fn passes(&mut self, place: usize, path: &Path<State>) -> bool {
        if self.is_covered(place, path) {
            return false;
        }
        let earlier = self.newest[place].replace(self.passed.len());
        self.passed.push(Passage { state: path.state.0, call: path.call, place, earlier });
        true
    }

    fn enter(&mut self, block: usize, path: Path<State>) {
        let node = self.program.graph.blocks[block].nodes.start;
        self.go_on(Path { node, block, ..path });
    }

    fn call_or_return(&mut self, block: &Block, path: Path<State>) {
        let last = self.program.nodes.facts(block.last());
        let exit = block.entry.unwrap_or(0);
        if last.flow != Flow::Call || last.conditional {
            block.successors.iter().for_each(|&next| self.enter(next, path));
        }
        if let Some(callee) = block.callee {
            self.call(callee, block.falls_through.then_some(path.block + 1), path);
        } else if last.flow == Flow::Return && self.passes(exit, &path) {
            let Some(call) = path.call else {
                let sites = self.program.graph.return_sites(block);
                return sites.iter().for_each(|&site| self.enter(site, path));
            };
            self.calls[call].returns.push(path.state);
            for caller in self.calls[call].callers.clone() {
                self.enter(caller.block, Path { state: path.state, ..caller });
            }
        }
    }

    fn call(&mut self, callee: usize, return_site: Option<usize>, path: Path<State>) {
        let known = self.calls_of.entry(callee).or_default();
        let call = match known.iter().find(|&&call| self.calls[call].state == path.state) {
            Some(&call) => call,
            None if known.len() == MOST_CALL_STATES => return,
            None => {
                let call = self.calls.len();
                known.push(call);
                self.calls.push(Call {
                    state: path.state,
                    callers: Vec::new(),
                    returns: Vec::new(),
                });
                self.enter(callee, Path { call: Some(call), ..path });
                call
            }
        };
        let Some(block) = return_site else { return };
        self.calls[call].callers.push(Path { block, ..path });
        for state in self.calls[call].returns.clone() {
            self.enter(block, Path { state, ..path });
        }
    }
}
