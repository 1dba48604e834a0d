//! A decoded routine: the form that every analysis reads.

use super::Routine;
use super::conventions::Conventions;
use super::facts::{Facts, Flow};
use super::graph::{Block, Graph};
use super::nodes::{Node, Nodes};
use super::registers::Files;
use crate::family::Framing;

pub struct Program<'a> {
    pub routine: &'a Routine<'a>,
    pub conventions: &'static dyn Conventions,
    pub framing: &'static Framing,
    pub files: Files,
    pub nodes: Nodes,
    pub graph: Graph,
}

impl Program<'_> {
    pub fn address(&self, node: usize) -> u64 {
        self.routine.address_of(self.nodes.offsets[node])
    }

    /// The offset at which an instruction ends.
    pub fn end_of(&self, node: usize) -> usize {
        self.nodes.span(node).end
    }

    /// The block that an instruction calls, if that is in this routine.
    pub fn callee(&self, node: usize) -> Option<&Block> {
        let block = self.graph.block_with(node);
        block.callee.filter(|_| block.last() == node).map(|callee| &self.graph.blocks[callee])
    }

    /// Whether an instruction calls a function outside the routine.
    pub fn calls_out(&self, node: usize) -> bool {
        self.nodes.facts(node).flow == Flow::Call && self.callee(node).is_none()
    }

    /// The first such instruction that can run.
    pub fn first_call_out(&self) -> Option<usize> {
        let mut junctions = self.nodes.junctions.iter().map(|junction| junction.node);
        junctions.find(|&node| self.calls_out(node) && self.graph.block_with(node).is_reachable())
    }

    /// Whether it is a kernel that holds all the code that uses its registers.
    pub fn is_closed(&self) -> bool {
        self.routine.is_kernel() && self.first_call_out().is_none()
    }

    /// Whether an instruction calls a function that was built apart, or returns to one.
    pub fn changes_function(&self, node: usize) -> bool {
        let graph = &self.graph;
        match self.nodes.facts(node).flow {
            Flow::Call => self.callee(node).is_none_or(|callee| callee.has_symbol),
            // A local function is built with its callers, and may leave them something to wait for.
            Flow::Return => {
                let block = graph.block_with(node);
                block.entry == Some(0)
                    && graph.return_sites(block).is_empty()
                    && !self.routine.is_local()
            }
            _ => false,
        }
    }

    /// The index of each instruction that can run, and of its block.
    pub fn reachable_in_blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        let blocks = self.graph.blocks.iter().zip(0..).filter(|(block, _)| block.is_reachable());
        blocks.flat_map(|(block, index)| block.nodes.clone().map(move |node| (node, index)))
    }

    /// The instructions that can run, with their indices.
    pub fn reachable(&self) -> impl Iterator<Item = (usize, Node<'_>)> {
        self.graph.live.iter().flat_map(Clone::clone).map(|index| (index, self.nodes.at(index)))
    }

    /// Those of them whose facts pass a test.
    pub fn reachable_where(&self, test: impl Fn(&Facts) -> bool) -> Vec<usize> {
        let (passes, mut found) = (self.nodes.table(test), Vec::new());
        if passes.values().contains(&true) {
            for run in &self.graph.live {
                passes.marked(run.clone()).for_each(|node| found.push(node));
            }
        }
        found
    }
}
