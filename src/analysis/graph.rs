//! Basic blocks and the edges between them.
//!
//! A call ends its block, and leads to the next one. If the callee is in the same routine, the block
//! also names it, and its returns know the blocks that they go back to.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Routine;
use super::facts::Flow;
use super::program::{Node, named_node, node_at, span_of, table_entries};

/// Only a jump through a table has more than two.
type Indices = SmallVec<[usize; 2]>;

#[derive(Default)]
pub struct Block {
    pub nodes: Range<usize>,
    /// Where a jump may go, and then the next block if it may fall through.
    pub successors: Indices,
    pub falls_through: bool,
    pub callee: Option<usize>,
    /// Whether a function's symbol names it.
    pub has_symbol: bool,
    /// The first block of the function that it belongs to; nothing if it cannot run.
    pub entry: Option<usize>,
    /// Its number in a depth-first search, and the number after its last descendant's.
    pub descendants: Range<usize>,
}

impl Block {
    pub fn is_reachable(&self) -> bool {
        self.entry.is_some()
    }

    pub fn last(&self) -> usize {
        self.nodes.end - 1
    }
}

pub struct Graph {
    /// In address order.
    pub blocks: Vec<Block>,
    /// The reachable blocks, each after all that the search reached from it.
    pub postorder: Vec<usize>,
    /// For each function that is called, the blocks after its calls.
    return_sites: FxHashMap<usize, Vec<usize>>,
}

/// Where blocks end.
#[derive(Clone, Copy, PartialEq)]
pub enum Cuts {
    /// Wherever control may leave or join.
    Basic,
    /// As in nvdisasm: also before each instruction that an attribute refers to, and not after a guarded exit.
    Nvdisasm,
}

impl Graph {
    pub fn new(routine: &Routine, nodes: &[Node], cuts: Cuts) -> Graph {
        let starts = block_starts(routine, nodes, cuts);
        let block_of = |node: usize| starts.partition_point(|&start| start < node);
        // Where no symbol or table says where code is entered, any block may be.
        let mut open_entry = routine.function.is_none();
        let mut blocks = Vec::with_capacity(starts.len());
        for (index, bounds) in starts.windows(2).enumerate() {
            let mut block = Block { nodes: bounds[0]..bounds[1], ..Block::default() };
            let facts = &nodes[block.last()].facts;
            match (facts.flow, targets(routine, nodes, block.last())) {
                (Flow::Jump, None) => open_entry = true,
                (Flow::Jump, Some(targets)) => {
                    block.successors.extend(targets.into_iter().map(block_of))
                }
                (Flow::Call, Some(targets)) => block.callee = targets.first().map(|&t| block_of(t)),
                _ => {}
            }
            block.falls_through = block.nodes.end < nodes.len()
                && (facts.conditional || matches!(facts.flow, Flow::Next | Flow::Call));
            if block.falls_through {
                block.successors.retain(|successor| *successor != index + 1);
                block.successors.push(index + 1);
            }
            blocks.push(block);
        }
        let mut entries: Vec<usize> = (0..blocks.len().min(1)).collect();
        entries.extend(
            inner_functions(routine, nodes).filter_map(|node| starts.binary_search(&node).ok()),
        );
        entries.iter().for_each(|&entry| blocks[entry].has_symbol = routine.function.is_some());
        entries.extend(blocks.iter().filter_map(|block| block.callee));
        // A GPU function ends with a jump to itself, which never runs, and nor do data and padding.
        let is_code = |block: usize| {
            let Block { nodes: own, successors, .. } = &blocks[block];
            let is_instruction =
                |node: usize| nodes[node].facts.known && !is_zero(routine, nodes, node);
            successors[..] != [block]
                && (padding_end(routine, nodes, own.clone())..own.end).any(is_instruction)
        };
        entries.extend((0..blocks.len()).filter(|&block| open_entry && is_code(block)));
        let mut graph = Graph { blocks, postorder: Vec::new(), return_sites: FxHashMap::default() };
        entries.into_iter().for_each(|entry| graph.search_from(entry));
        for (index, block) in graph.blocks.iter().enumerate() {
            if let Some(callee) = block.callee.filter(|_| block.falls_through) {
                graph.return_sites.entry(callee).or_default().push(index + 1);
            }
        }
        graph
    }

    fn search_from(&mut self, entry: usize) {
        if self.blocks[entry].is_reachable() {
            return;
        }
        let mut number = self.postorder.len();
        let mut stack = vec![(entry, 0)];
        while let Some((index, tried)) = stack.pop() {
            let block = &mut self.blocks[index];
            if tried == 0 {
                (block.entry, block.descendants.start) = (Some(entry), number);
                number += 1;
            }
            block.descendants.end = number;
            let Some(&next) = block.successors.get(tried) else {
                self.postorder.push(index);
                continue;
            };
            stack.push((index, tried + 1));
            if !self.blocks[next].is_reachable() {
                stack.push((next, 0));
            }
        }
    }

    pub fn block_of(&self, node: usize) -> usize {
        self.blocks.partition_point(|block| block.nodes.end <= node)
    }

    pub fn block_with(&self, node: usize) -> &Block {
        &self.blocks[self.block_of(node)]
    }

    /// The blocks that a return in this block may lead to.
    pub fn return_sites(&self, block: &Block) -> &[usize] {
        block.entry.and_then(|entry| self.return_sites.get(&entry)).map_or(&[], Vec::as_slice)
    }

    pub fn has_local_calls(&self) -> bool {
        !self.return_sites.is_empty()
    }
}

/// The first instruction of each block, in order, and then the number of instructions.
fn block_starts(routine: &Routine, nodes: &[Node], cuts: Cuts) -> Vec<usize> {
    let mut starts = vec![0, nodes.len()];
    for (index, Node { facts, target, .. }) in nodes.iter().enumerate() {
        // Where threads meet again is a label too, though nothing jumps there.
        starts.extend(target.and_then(|_| named_node(routine, nodes, index)));
        let goes_on = cuts == Cuts::Nvdisasm && facts.flow == Flow::Stop && facts.conditional;
        if facts.flow != Flow::Next && !goes_on {
            starts.push(index + 1);
            starts.extend(table_targets(routine, nodes, index).unwrap_or_default());
            // In code without symbols, the next function starts after what pads this one.
            if routine.function.is_none() && !facts.conditional && facts.flow != Flow::Call {
                starts.push(padding_end(routine, nodes, index + 1..nodes.len()));
            }
        }
    }
    if cuts == Cuts::Nvdisasm {
        let section = routine.section;
        let labels = section.annotated.iter().map(|&offset| section.address.wrapping_add(offset));
        starts.extend(labels.filter_map(|address| node_at(routine, nodes, address)));
    }
    starts.sort_unstable();
    starts.dedup();
    starts
}

fn is_zero(routine: &Routine, nodes: &[Node], node: usize) -> bool {
    routine.section.bytes[span_of(routine, nodes, node)].iter().all(|&byte| byte == 0)
}

/// The end of the padding that these instructions start with: zeros, and any no-operations before them.
fn padding_end(routine: &Routine, nodes: &[Node], range: Range<usize>) -> usize {
    let goes_on = range.clone().take_while(|&node| nodes[node].facts.flow == Flow::Next);
    let zeros = goes_on.map(|node| (node, is_zero(routine, nodes, node)));
    let idle =
        zeros.take_while(|&(node, is_zero)| is_zero || nodes[node].facts.accesses.is_empty());
    idle.filter(|&(_, is_zero)| is_zero).last().map_or(range.start, |(node, _)| node + 1)
}

/// The instructions at which the symbols of local functions stand.
fn inner_functions(routine: &Routine, nodes: &[Node]) -> impl Iterator<Item = usize> {
    let functions = &routine.section.functions;
    let first = functions.partition_point(|f| f.range.start <= routine.range.start);
    let inner = functions[first..].iter().take_while(|f| f.range.start < routine.range.end);
    inner.filter_map(|f| node_at(routine, nodes, routine.address_of(f.range.start)))
}

/// The instructions of this routine that a jump or call may lead to; nothing if that is not known.
fn targets(routine: &Routine, nodes: &[Node], index: usize) -> Option<Indices> {
    let named =
        || nodes[index].target.map(|_| named_node(routine, nodes, index).into_iter().collect());
    table_targets(routine, nodes, index).or_else(named)
}

/// The same, if the file has a table for it.
fn table_targets(routine: &Routine, nodes: &[Node], index: usize) -> Option<Indices> {
    if !matches!(nodes[index].facts.flow, Flow::Jump | Flow::Call) {
        return None;
    }
    let mut found: Indices = table_entries(routine, nodes, index)?.collect();
    found.sort_unstable();
    found.dedup();
    Some(found)
}
