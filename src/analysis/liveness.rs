//! Which registers hold a value that may still be read.
//!
//! SASS users compare with nvdisasm, whose life ranges keep some values that nothing reads, and lose
//! others that are needed. So by default, a register is live if it is by nvdisasm's rule or the exact one.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::facts::Flow;
use super::graph::Block;
use super::needs::{Needs, Stored};
use super::program::Program;
use super::registers::Set;
use crate::codec::Syntax;

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    Exact,
    /// A guarded write ends a value that passes through its block, and no other. Local calls follow the ABI.
    Nvdisasm,
    /// The same, but a local function does not hold all that the ABI saves.
    NvdisasmInCallers,
}

struct Liveness<'a> {
    program: &'a Program<'a>,
    /// What is live at the start of each block.
    live_in: Vec<Stored>,
    /// The same if nothing were live after a return, which at a function's start is its arguments.
    /// Empty while those are being found.
    arguments: Vec<Set>,
    /// For each function that is called, by its first block, what is live after any of the calls.
    /// Empty while the arguments are being found.
    after_calls: FxHashMap<usize, Set>,
    abi: Abi,
    rules: Rules,
}

/// A calling convention. Where none is known, every set is empty.
#[derive(Default)]
pub struct Abi {
    pub stack_pointer: Set,
    /// What nvdisasm takes any call to read.
    pub passed: Set,
    /// What a function hands back as it found it.
    pub saved: Set,
    pub scratch: Set,
}

impl<'a> Liveness<'a> {
    fn new(program: &'a Program<'a>, declared: Option<u64>, rules: Rules) -> Self {
        let graph = &program.graph;
        let empty = || vec![Stored::default(); graph.blocks.len()];
        let abi = program.conventions.abi(program, declared);
        let mut liveness = Liveness {
            program,
            live_in: empty(),
            arguments: Vec::new(),
            after_calls: FxHashMap::default(),
            abi,
            rules,
        };
        liveness.solve();
        if graph.has_local_calls() && rules == Rules::Exact {
            let first = std::mem::replace(&mut liveness.live_in, empty());
            liveness.arguments = first.into_iter().map(|needs| needs.live).collect();
            liveness.solve();
        }
        liveness
    }

    /// What an instruction reads, and what it may write.
    fn effect(&self, node: usize) -> (Set, Set) {
        let (facts, abi, nothing) = (self.program.nodes.facts(node), &self.abi, Set::default());
        let (mut reads, mut writes) = match facts.flow {
            Flow::Call if self.rules != Rules::Exact => (abi.passed, abi.scratch),
            Flow::Return
                if self.rules == Rules::Nvdisasm || self.program.changes_function(node) =>
            {
                (abi.saved, nothing)
            }
            Flow::Stop => (abi.stack_pointer, nothing),
            _ => (nothing, nothing),
        };
        facts.reads().for_each(|access| reads.insert(access.span));
        facts.writes().for_each(|access| writes.insert(access.span));
        (reads, writes)
    }

    /// Goes back past an instruction, and gives the registers that it touches or that are live across it.
    /// As in nvdisasm, a guarded write ends no value within its block.
    fn pass(&self, node: usize, live: &mut Set) -> Set {
        let ((reads, writes), after) = (self.effect(node), *live);
        *live =
            reads | if self.program.nodes.facts(node).replaces { after - writes } else { after };
        after | reads | writes
    }

    /// What is live at the start of a block.
    fn live_before(&self, block: &Block) -> Needs {
        let mut needs = self.live_out(block);
        let effects = block.nodes.clone().rev();
        let effects = effects.map(|index| (self.program.nodes.facts(index), self.effect(index)));
        if self.rules != Rules::Exact {
            let mut used = Set::default();
            for (facts, (reads, writes)) in effects {
                used = reads | if facts.replaces { used - writes } else { used };
                needs.live = needs.live - writes;
            }
            return (used | needs.live).into();
        }
        let has_steady_guards = self.program.conventions.has_steady_guards();
        for (facts, (reads, writes)) in effects {
            let guard = facts.guard.filter(|_| has_steady_guards);
            needs.forget_guards_in(writes);
            if facts.replaces || guard.is_some() {
                needs.replace(guard, writes);
            }
            needs.read(guard, reads);
            guard.inspect(|guard| needs.read(None, Set::of(guard.register)));
        }
        needs
    }

    /// Solves each block, and again whenever something that it leads to has grown.
    fn solve(&mut self) {
        let graph = &self.program.graph;
        let mut sources = vec![Vec::new(); graph.blocks.len()];
        let mut returns: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for &index in &graph.postorder {
            let block = &graph.blocks[index];
            block.successors.iter().chain(&block.callee).for_each(|&to| sources[to].push(index));
            let is_return = self.program.nodes.facts(block.last()).flow == Flow::Return;
            if let Some(entry) = block.entry.filter(|_| is_return) {
                returns.entry(entry).or_default().push(index);
            }
        }
        let mut work: VecDeque<usize> = graph.postorder.iter().copied().collect();
        let mut is_queued = vec![true; graph.blocks.len()];
        while let Some(index) = work.pop_front() {
            #[cfg(test)]
            super::growth::count_step();
            is_queued[index] = false;
            let needs = Stored::from(&self.live_before(&graph.blocks[index]));
            if needs == self.live_in[index] {
                continue;
            }
            let live = needs.live;
            self.live_in[index] = needs;
            let mut queue = |blocks: &[usize]| {
                work.extend(blocks.iter().filter(|&&b| !std::mem::replace(&mut is_queued[b], true)))
            };
            queue(&sources[index]);
            // The block before may be a call that returns here.
            let callee = index.checked_sub(1).and_then(|before| graph.blocks[before].callee);
            if let Some(callee) = callee.filter(|_| !self.arguments.is_empty()) {
                let after = self.after_calls.entry(callee).or_default();
                if std::mem::replace(after, *after | live) != *after {
                    returns.get(&callee).inspect(|blocks| queue(blocks));
                }
            }
        }
    }

    fn live_out(&self, block: &Block) -> Needs {
        let last = self.program.nodes.facts(block.last());
        let leaves = block.successors.is_empty() || matches!(last.flow, Flow::Return | Flow::Stop);
        let kept = if leaves { self.abi.stack_pointer } else { Set::default() };
        let mut needs = Needs::from(kept);
        block.successors.iter().for_each(|&next| needs.include(&(&self.live_in[next]).into()));
        // Another function may change any predicate.
        let after = needs.live;
        Needs::from(match (last.flow, block.callee.filter(|_| self.rules == Rules::Exact)) {
            (_, Some(callee)) if self.arguments.is_empty() => after | self.live_in[callee].live,
            // The callee's start has what any caller keeps across it. This caller needs only its own.
            (_, Some(callee)) => {
                let called = self.live_in[callee].live & (self.arguments[callee] | after);
                if last.conditional { called | after } else { called }
            }
            (Flow::Call, None) => after,
            (Flow::Return, None) => {
                let callers = block.entry.and_then(|entry| self.after_calls.get(&entry));
                callers.map_or(after, |&callers| after | callers)
            }
            _ => return needs,
        })
    }
}

/// Visits the instructions that can run, last first, with the registers that each one reads or writes or
/// that are live across it.
pub fn for_each_live(
    program: &Program,
    syntax: Syntax,
    declared: Option<u64>,
    mut visit: impl FnMut(usize, &Set),
) {
    let solve = |rules| Liveness::new(program, declared, rules);
    let (main, wider) = program.conventions.liveness_rules(syntax);
    let (main, wider) = (solve(main), wider.map(solve));
    for block in program.graph.blocks.iter().rev().filter(|block| block.is_reachable()) {
        let mut live = main.live_out(block).live;
        let mut added = wider.as_ref().map(|wider| wider.live_out(block).live).unwrap_or_default();
        for index in block.nodes.clone().rev() {
            if let Some(wider) = &wider {
                wider.pass(index, &mut added);
            }
            visit(index, &(main.pass(index, &mut live) | added));
        }
    }
}
