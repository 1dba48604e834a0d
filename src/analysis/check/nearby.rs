//! Follows something that an instruction leaves pending, if all its paths end nearby. Most do, and this is several
//! times quicker than the [`Follower`](super::Follower), which takes the rest.

use std::ops::ControlFlow;

use super::follow::Pending;
use crate::analysis::graph::Graph;

/// The most instructions that are visited for one origin.
const MOST_VISITS: usize = if cfg!(test) { 32 } else { 1024 };

pub struct Nearby<'a, State> {
    graph: &'a Graph,
    /// The last state that has entered each block, from this origin or an earlier one.
    entered: Vec<Option<State>>,
    work: Vec<(usize, State)>,
}

impl<'a, State: Pending> Nearby<'a, State> {
    pub fn new(graph: &'a Graph) -> Self {
        Nearby { graph, entered: vec![None; graph.blocks.len()], work: Vec::new() }
    }

    /// Visits what may run after an origin. If it returns false, the caller must follow the origin to its end,
    /// since later origins count on that.
    #[inline]
    pub fn follow(
        &mut self,
        origin: usize,
        mut state: State,
        mut visit: impl FnMut(usize, &mut State) -> ControlFlow<()>,
    ) -> bool {
        let (mut block, mut node) = (self.graph.block_with(origin), origin + 1);
        let mut left = MOST_VISITS;
        self.work.clear();
        loop {
            #[cfg(test)]
            crate::analysis::growth::count_step();
            let (start, end) = (node, block.nodes.end.min(node + left));
            while node < end && visit(node, &mut state).is_continue() {
                node += 1;
            }
            left -= end.min(node + 1) - start;
            if node == end {
                if end < block.nodes.end || block.leaves_function || block.successors.len() > left {
                    return false;
                }
                for &next in &block.successors {
                    if !state.is_covered(self.entered[next].into_iter()) {
                        self.entered[next] = Some(state);
                        self.work.push((next, state));
                    }
                }
            }
            let Some((next, entering)) = self.work.pop() else { return true };
            block = &self.graph.blocks[next];
            (node, state) = (block.nodes.start, entering);
        }
    }
}
