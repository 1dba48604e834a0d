//! A decoded routine: the form that every analysis reads.

use std::ops::Range;
use std::sync::Arc;

use super::Routine;
use super::conventions::Conventions;
use super::facts::{Facts, Flow};
use super::graph::{Block, Graph};
use super::registers::Files;
use crate::family::Framing;
use crate::family::nvidia::Control;

/// An instruction in its place.
pub struct Node {
    pub facts: Arc<Facts>,
    /// In the section.
    pub offset: usize,
    /// The code address that it names, unless the linker has yet to fill it in.
    pub target: Option<u64>,
    /// SASS only.
    pub control: Control,
    /// Itanium only: whether a stop follows.
    pub ends_group: bool,
}

pub struct Program<'a> {
    pub routine: &'a Routine<'a>,
    pub conventions: &'static dyn Conventions,
    pub framing: &'static Framing,
    pub files: Files,
    pub nodes: Vec<Node>,
    pub graph: Graph,
}

impl Program<'_> {
    pub fn address(&self, node: usize) -> u64 {
        self.routine.address_of(self.nodes[node].offset)
    }

    /// The offset at which an instruction ends.
    pub fn end_of(&self, node: usize) -> usize {
        span_of(self.routine, &self.nodes, node).end
    }

    /// The block that an instruction calls, if that is in this routine.
    pub fn callee(&self, node: usize) -> Option<&Block> {
        let block = self.graph.block_with(node);
        block.callee.filter(|_| block.last() == node).map(|callee| &self.graph.blocks[callee])
    }

    /// Whether an instruction calls a function outside the routine.
    pub fn calls_out(&self, node: usize) -> bool {
        self.nodes[node].facts.flow == Flow::Call && self.callee(node).is_none()
    }

    /// Whether it is a kernel that holds all the code that uses its registers.
    pub fn is_closed(&self) -> bool {
        self.routine.is_kernel() && !self.reachable().any(|(node, _)| self.calls_out(node))
    }

    /// Whether an instruction calls a function that was built apart, or returns to one.
    pub fn changes_function(&self, node: usize) -> bool {
        let graph = &self.graph;
        match self.nodes[node].facts.flow {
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
    pub fn reachable(&self) -> impl Iterator<Item = (usize, &Node)> {
        let blocks = self.graph.blocks.iter().filter(|block| block.is_reachable());
        blocks.flat_map(|block| block.nodes.clone()).map(|index| (index, &self.nodes[index]))
    }
}

/// The instruction that starts at an address.
pub fn node_at(routine: &Routine, nodes: &[Node], address: u64) -> Option<usize> {
    nodes.binary_search_by_key(&address, |node| routine.address_of(node.offset)).ok()
}

/// The instruction that another one names. It is looked for only as many instructions away as it is bytes.
pub fn named_node(routine: &Routine, nodes: &[Node], index: usize) -> Option<usize> {
    let (address, own) = (nodes[index].target?, routine.address_of(nodes[index].offset));
    let reach = address.abs_diff(own).min(nodes.len() as u64) as usize;
    let near = if address < own {
        index.saturating_sub(reach)..index
    } else {
        index..nodes.len().min(index + reach + 1)
    };
    Some(near.start + node_at(routine, &nodes[near], address)?)
}

/// The instructions that an indirect branch's table leads to, in the table's order. Nothing if it has no table.
pub fn table_entries(
    routine: &Routine,
    nodes: &[Node],
    index: usize,
) -> Option<impl Iterator<Item = usize>> {
    let (tables, base) = (&routine.section.jump_tables, routine.section.address);
    let at =
        tables.binary_search_by_key(&(nodes[index].offset as u64), |table| table.branch).ok()?;
    let addresses = tables[at].targets.iter().map(move |&offset| base.wrapping_add(offset));
    Some(addresses.filter_map(move |address| node_at(routine, nodes, address)))
}

/// The offsets of an instruction's bytes.
pub fn span_of(routine: &Routine, nodes: &[Node], node: usize) -> Range<usize> {
    nodes[node].offset..nodes.get(node + 1).map_or(routine.range.end, |next| next.offset)
}
