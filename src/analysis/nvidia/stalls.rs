//! Finds the SASS instructions that follow another too soon, for the checks and the scheduler alike.
//!
//! It looks back from an instruction along every path, for as many cycles as any latency has.

use super::timing::{Bounds, Order, Timing};
use crate::analysis::facts::{Facts, Flow, Guard};
use crate::analysis::nodes::Node;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;

/// A barrier counts as set only this many cycles after its instruction has issued.
pub const BARRIER_DELAY: u8 = 2;

/// Two instructions with fewer cycles between them than are surely enough.
#[derive(Clone, Copy)]
pub struct Haste {
    pub producer: usize,
    pub cause: Cause,
    pub cycles: u8,
    pub bounds: Bounds,
}

#[derive(Clone, Copy)]
pub enum Cause {
    Registers(Order, Span),
    /// The consumer waits for this barrier, which the producer sets.
    Barrier(u8),
    /// The consumer hands the producer's result to code that is scheduled apart.
    Leaves,
}

pub struct Lookback<'t> {
    timing: &'t Timing,
    /// For each block, the instructions that may run just before it, and their blocks.
    sources: Vec<Vec<(usize, usize)>>,
    /// The most cycles that any instruction of the routine may need.
    horizon: u8,
    /// The blocks that this search has left by their start, each with the fewest cycles.
    passed: Vec<(usize, u8)>,
    /// The instructions between the one that is looked at and the consumer, nearest to that first.
    path: Vec<usize>,
}

impl<'t> Lookback<'t> {
    pub fn new(program: &Program, timing: &'t Timing) -> Self {
        let graph = &program.graph;
        let mut sources = vec![Vec::new(); graph.blocks.len()];
        for &index in &graph.postorder {
            let (block, last) =
                (&graph.blocks[index], program.nodes.facts(graph.blocks[index].last()));
            let direct =
                block.successors.iter().filter(|_| last.flow != Flow::Call || last.conditional);
            let returns = graph.return_sites(block).iter().filter(|_| last.flow == Flow::Return);
            for &next in direct.chain(&block.callee).chain(returns) {
                sources[next].push((block.last(), index));
            }
        }
        let horizon = program
            .nodes
            .iter()
            .map(|node| node.facts.traits.timing.reach)
            .fold(BARRIER_DELAY, u8::max);
        Lookback { timing, sources, horizon, passed: Vec::new(), path: Vec::new() }
    }

    /// For each instruction, whether it is marked, or a search from it may get to one that is.
    pub fn within_reach(&self, program: &Program, is_marked: &[bool]) -> Vec<bool> {
        let blocks = &program.graph.blocks;
        let mut followers = vec![Vec::new(); blocks.len()];
        for (block, sources) in self.sources.iter().enumerate() {
            sources.iter().for_each(|&(_, source)| followers[source].push(block));
        }
        // Each instruction takes a cycle at least, and this is how many more a search may pass after it.
        let mut left: Vec<u8> =
            is_marked.iter().map(|&is_marked| u8::from(is_marked) * self.horizon).collect();
        let mut work: Vec<usize> = (0..blocks.len()).rev().collect();
        while let Some(block) = work.pop() {
            for node in blocks[block].nodes.start + 1..blocks[block].nodes.end {
                left[node] = left[node].max(left[node - 1].saturating_sub(1));
            }
            let rest = left[blocks[block].last()].saturating_sub(1);
            for &next in &followers[block] {
                let first = &mut left[blocks[next].nodes.start];
                work.extend((*first < rest).then_some(next));
                *first = rest.max(*first);
            }
        }
        left.into_iter().map(|left| left > 0).collect()
    }

    /// Tells `found` of each earlier instruction that `consumer` may follow too soon, with the path from just
    /// before the consumer back to it. It stays in the consumer's block unless it `crosses`.
    pub fn search(
        &mut self,
        program: &Program,
        (consumer, block): (usize, usize),
        crosses: bool,
        found: &mut impl FnMut(Haste, &[usize]),
    ) {
        self.passed.clear();
        self.path.clear();
        let leaves =
            program.nodes.facts(consumer).flow != Flow::Next && program.changes_function(consumer);
        self.walk(program, Search { consumer, crosses, leaves }, (consumer, block), 0, found);
    }

    /// Looks at the instructions of a block that come before `end`.
    fn walk(
        &mut self,
        program: &Program,
        search: Search,
        (end, block): (usize, usize),
        mut cycles: u8,
        found: &mut impl FnMut(Haste, &[usize]),
    ) {
        let (consumer, depth) = (program.nodes.at(search.consumer), self.path.len());
        let [reads, writes] = consumer.facts.sieves;
        for producer in (program.graph.blocks[block].nodes.start..end).rev() {
            let node = program.nodes.at(producer);
            cycles = cycles.saturating_add(node.control.stall);
            // A stall of 0 lasts until the instruction has finished.
            if cycles >= self.horizon || node.control.stall == 0 || !node.facts.known {
                return self.path.truncate(depth);
            }
            self.path.push(producer);
            let [read, written] = node.facts.sieves;
            let shares = written & (reads | writes) | read & writes != 0;
            if cycles < BARRIER_DELAY
                || cycles < node.facts.traits.timing.reach && (shares || search.leaves)
            {
                let worst =
                    self.needs(program, search, node).filter(|(_, bounds)| bounds.safe > cycles);
                // One that is surely too soon goes first, and so is the one that a check reports.
                let worst = worst.reduce(|a, b| {
                    let cause = if b.1.least > a.1.least { b.0 } else { a.0 };
                    (
                        cause,
                        Bounds { least: a.1.least.max(b.1.least), safe: a.1.safe.max(b.1.safe) },
                    )
                });
                if let Some((cause, bounds)) = worst {
                    found(Haste { producer, cause, cycles, bounds }, &self.path);
                }
            }
        }
        let is_new = !self.passed.iter().any(|&(other, fewest)| other == block && fewest <= cycles);
        if search.crosses && is_new {
            self.passed.push((block, cycles));
            for source in 0..self.sources[block].len() {
                let (last, block) = self.sources[block][source];
                self.walk(program, search, (last + 1, block), cycles, found);
            }
        }
        self.path.truncate(depth);
    }

    fn needs<'p>(
        &'p self,
        program: &'p Program,
        search: Search,
        producer: Node<'p>,
    ) -> impl Iterator<Item = (Cause, Bounds)> {
        let consumer = program.nodes.at(search.consumer);
        let (first, second) = (&producer.facts.traits.timing, &consumer.facts.traits.timing);
        let both_run = producer.facts.runs()
            && consumer.facts.runs()
            && !self.are_exclusive(program, producer.facts, consumer.facts);
        let is_tracked = first.is_variable || producer.control.write.is_some();
        let timed = first.uses.iter().filter(move |made| !(made.writes && is_tracked));
        let registers = timed.clone().filter(move |_| both_run).flat_map(move |a| {
            second.uses.iter().filter_map(move |b| {
                let (common, order) = (a.span.common(b.span)?, Order::of(a.writes, b.writes)?);
                Some((Cause::Registers(order, common), self.timing.between(order, a, b)))
            })
        });
        let waited = consumer.control.wait;
        let barriers = [producer.control.write, producer.control.read].into_iter().flatten();
        let barriers = barriers.filter(move |barrier| waited >> barrier & 1 == 1);
        let delay = Bounds { least: BARRIER_DELAY, safe: BARRIER_DELAY };
        let rest = Bounds { least: 0, safe: first.reach.saturating_sub(consumer.control.stall) };
        let leaves = (search.leaves && timed.clone().any(|made| made.writes))
            .then_some((Cause::Leaves, rest));
        registers.chain(barriers.map(move |barrier| (Cause::Barrier(barrier), delay))).chain(leaves)
    }

    /// Whether no thread runs both, since they have opposite guards that nothing on the path writes.
    fn are_exclusive(&self, program: &Program, producer: &Facts, consumer: &Facts) -> bool {
        producer.guard.is_some_and(|guard: Guard| {
            consumer.guard == Some(guard.opposite())
                && !self
                    .path
                    .iter()
                    .any(|&node| program.nodes.facts(node).overwrites(guard.register))
        })
    }
}

#[derive(Clone, Copy)]
struct Search {
    consumer: usize,
    crosses: bool,
    /// Whether the consumer calls or returns to another function.
    leaves: bool,
}
