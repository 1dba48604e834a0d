//! Loops and their nesting, in nearly linear time.
//!
//! An edge to an ancestor in the depth-first search closes a loop. Inner loops are found first and
//! merged into their headers, so that no block is walked twice. A loop with several entries counts
//! from the one that the search met first.

use super::graph::Graph;

pub struct Loops {
    /// For each block, the header of the innermost loop that holds it. A header is in its own loop.
    pub header: Vec<Option<usize>>,
    /// For each header, that of the loop around its own.
    pub outer: Vec<Option<usize>>,
    /// For each block, how many loops hold it.
    pub depth: Vec<u32>,
}

/// Whether the edge goes back to the start of a loop.
pub fn is_back_edge(graph: &Graph, from: usize, to: usize) -> bool {
    graph.blocks[to].descendants.contains(&graph.blocks[from].descendants.start)
}

impl Loops {
    pub fn find(graph: &Graph) -> Loops {
        let count = graph.blocks.len();
        let mut predecessors = vec![Vec::new(); count];
        for &block in &graph.postorder {
            graph.blocks[block].successors.iter().for_each(|&to| predecessors[to].push(block));
        }
        let (mut is_header, mut outer) = (vec![false; count], vec![None; count]);
        let mut merged: Vec<usize> = (0..count).collect();
        for &header in &graph.postorder {
            let within = |block: &usize| is_back_edge(graph, *block, header);
            let mut work: Vec<usize> =
                predecessors[header].iter().copied().filter(within).collect();
            is_header[header] = !work.is_empty();
            while let Some(mut block) = work.pop() {
                while merged[block] != block {
                    merged[block] = merged[merged[block]];
                    block = merged[block];
                }
                if block != header {
                    (merged[block], outer[block]) = (header, Some(header));
                    work.extend(predecessors[block].iter().copied().filter(within));
                }
            }
        }
        let mut loops = Loops { header: vec![None; count], outer, depth: vec![0; count] };
        for &block in graph.postorder.iter().rev() {
            let outer = loops.outer[block];
            let around = outer.map_or(0, |header| loops.depth[header]);
            loops.depth[block] = around + u32::from(is_header[block]);
            loops.header[block] = if is_header[block] { Some(block) } else { outer };
        }
        loops
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.header[block] == Some(block)
    }
}
