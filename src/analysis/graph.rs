//! Basic blocks and the edges between them.
//!
//! A call ends its block, and leads to the next one. If the callee is in the same routine, the block
//! also names it, and its returns know the blocks that they go back to.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Routine;
use super::facts::Flow;
use super::nodes::{Junction, Nodes};

/// Only a jump through a table has more than two.
type Indices = SmallVec<[usize; 2]>;

#[derive(Default)]
pub struct Block {
    pub nodes: Range<usize>,
    /// Where a jump may go, and then the next block if it may fall through.
    pub successors: Indices,
    pub falls_through: bool,
    /// Whether it ends with a call or a return.
    pub leaves_function: bool,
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

#[derive(Default)]
pub struct Graph {
    /// In address order.
    pub blocks: Vec<Block>,
    /// The reachable blocks, each after all that the search reached from it.
    pub postorder: Vec<usize>,
    /// The runs of instructions that can be reached, in order.
    pub live: Vec<Range<usize>>,
    /// Each instruction's block.
    owners: Vec<u32>,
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
    pub fn new(routine: &Routine, nodes: &Nodes, cuts: Cuts) -> Graph {
        let mut graph = Graph::cut(&block_starts(routine, nodes, cuts));
        let is_table_missing = graph.link(routine, nodes);
        let inner = inner_functions(routine, nodes).map(|node| (node, graph.block_of(node)));
        let inner = inner.filter(|&(node, block)| graph.blocks[block].nodes.start == node);
        let mut entries: Vec<usize> = (0..graph.blocks.len().min(1)).collect();
        entries.extend(inner.map(|(_, block)| block));
        entries
            .iter()
            .for_each(|&entry| graph.blocks[entry].has_symbol = routine.function.is_some());
        entries.extend(graph.blocks.iter().filter_map(|block| block.callee));
        entries.into_iter().for_each(|entry| graph.search_from(entry));
        // Where no symbol or table says where code is entered, any block may be.
        let has_open_entry = is_table_missing || routine.function.is_none();
        for index in 0..graph.blocks.len() {
            let block = &graph.blocks[index];
            // A GPU function ends with a jump to itself, which never runs, and nor do data and padding.
            let is_instruction =
                |node: usize| nodes.facts(node).known && !is_zero(routine, nodes, node);
            if has_open_entry
                && !block.is_reachable()
                && block.successors[..] != [index]
                && (padding_end(routine, nodes, block.nodes.clone())..block.nodes.end)
                    .any(is_instruction)
            {
                graph.search_from(index);
            }
        }
        for (index, block) in graph.blocks.iter().enumerate() {
            if let Some(callee) = block.callee.filter(|_| block.falls_through) {
                graph.return_sites.entry(callee).or_default().push(index + 1);
            }
            match graph.live.last_mut() {
                _ if !block.is_reachable() => {}
                Some(run) if run.end == block.nodes.start => run.end = block.nodes.end,
                _ => graph.live.push(block.nodes.clone()),
            }
        }
        graph
    }

    /// The blocks, with no edges yet.
    fn cut(is_start: &[bool]) -> Graph {
        let (count, mut graph) = (is_start.len() - 1, Graph::default());
        graph.blocks.reserve_exact(is_start.iter().filter(|&&is_start| is_start).count());
        graph.owners.reserve_exact(count);
        while let start = graph.owners.len()
            && start < count
        {
            let end =
                start + 1 + is_start[start + 1..].iter().take_while(|&&is_start| !is_start).count();
            graph.owners.resize(end, graph.blocks.len() as u32);
            graph.blocks.push(Block { nodes: start..end, ..Block::default() });
        }
        graph
    }

    /// Adds the edges. Returns whether it is not known where some jump leads.
    fn link(&mut self, routine: &Routine, nodes: &Nodes) -> bool {
        let (mut junctions, mut is_table_missing) = (nodes.junctions.iter().peekable(), false);
        let block_of = |node: usize| self.owners[node] as usize;
        for (index, block) in self.blocks.iter_mut().enumerate() {
            while junctions.next_if(|junction| junction.node < block.last()).is_some() {}
            block.falls_through = block.nodes.end < nodes.len();
            if let Some(junction) = junctions.next_if(|junction| junction.node == block.last()) {
                let facts = nodes.facts(junction.node);
                let named = || junction.target.map(|_| junction.named.into_iter().collect());
                match (facts.flow, table_targets(routine, nodes, junction.node).or_else(named)) {
                    (Flow::Jump, None) => is_table_missing = true,
                    (Flow::Jump, Some(targets)) => {
                        block.successors = targets;
                        block.successors.iter_mut().for_each(|next| *next = block_of(*next));
                    }
                    (Flow::Call, Some(targets)) => {
                        block.callee = targets.first().map(|&t| block_of(t))
                    }
                    _ => {}
                }
                block.leaves_function = matches!(facts.flow, Flow::Call | Flow::Return);
                block.falls_through &=
                    facts.conditional || matches!(facts.flow, Flow::Next | Flow::Call);
            }
            if block.falls_through {
                block.successors.retain(|successor| *successor != index + 1);
                block.successors.push(index + 1);
            }
        }
        is_table_missing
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

    #[inline]
    pub fn block_of(&self, node: usize) -> usize {
        self.owners[node] as usize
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

/// Whether a block starts at each instruction, and after the last.
fn block_starts(routine: &Routine, nodes: &Nodes, cuts: Cuts) -> Vec<bool> {
    let mut is_start = vec![false; nodes.len() + 1];
    is_start[nodes.len()] = true;
    let mut start = |node: usize| is_start[node] = true;
    for &Junction { node, named, .. } in &nodes.junctions {
        let facts = nodes.facts(node);
        // Where threads meet again is a label too, though nothing jumps there.
        named.into_iter().for_each(&mut start);
        let goes_on = cuts == Cuts::Nvdisasm && facts.flow == Flow::Stop && facts.conditional;
        if facts.flow != Flow::Next && !goes_on {
            start(node + 1);
            nodes.table_entries(routine, node).into_iter().flatten().for_each(&mut start);
            // In code without symbols, the next function starts after what pads this one.
            if routine.function.is_none() && !facts.conditional && facts.flow != Flow::Call {
                start(padding_end(routine, nodes, node + 1..nodes.len()));
            }
        }
    }
    if cuts == Cuts::Nvdisasm {
        let section = routine.section;
        let labels = section.annotated.iter().map(|&offset| section.address.wrapping_add(offset));
        labels.filter_map(|address| nodes.find(routine, address)).for_each(start);
    }
    is_start
}

fn is_zero(routine: &Routine, nodes: &Nodes, node: usize) -> bool {
    routine.section.bytes[nodes.span(node)].iter().all(|&byte| byte == 0)
}

/// The end of the padding that these instructions start with: zeros, and any no-operations before them.
fn padding_end(routine: &Routine, nodes: &Nodes, range: Range<usize>) -> usize {
    let goes_on = range.clone().take_while(|&node| nodes.facts(node).flow == Flow::Next);
    let zeros = goes_on.map(|node| (node, is_zero(routine, nodes, node)));
    let idle =
        zeros.take_while(|&(node, is_zero)| is_zero || nodes.facts(node).accesses.is_empty());
    idle.filter(|&(_, is_zero)| is_zero).last().map_or(range.start, |(node, _)| node + 1)
}

/// The instructions at which the symbols of local functions stand.
fn inner_functions(routine: &Routine, nodes: &Nodes) -> impl Iterator<Item = usize> {
    let functions = &routine.section.functions;
    let first = functions.partition_point(|f| f.range.start <= routine.range.start);
    let inner = functions[first..].iter().take_while(|f| f.range.start < routine.range.end);
    inner.filter_map(|f| nodes.find(routine, routine.address_of(f.range.start)))
}

/// The instructions of this routine that a jump or call may lead to, if the file has a table for it.
fn table_targets(routine: &Routine, nodes: &Nodes, node: usize) -> Option<Indices> {
    let mut found: Indices = nodes.table_entries(routine, node)?.collect();
    found.sort_unstable();
    found.dedup();
    Some(found)
}
