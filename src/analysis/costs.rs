//! What one turn of each loop costs, as far as the code alone shows it.

use serde::Serialize;

use super::facts::KINDS;
use super::loops::Loops;
use super::nvidia::banks::has_bank_conflict;
use super::program::Program;
use super::remarks::is_spill;

/// A loop, with the loops inside it counted once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoopCost {
    /// Of its first block.
    pub address: u64,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// On all its paths together.
    pub instructions: usize,
    /// The instructions of each kind that it has.
    #[serde(serialize_with = "super::stats::as_map")]
    pub mix: Vec<(&'static str, usize)>,
    /// Spills and refills.
    pub spills: usize,
    /// SASS only: the sum of its stalls.
    pub issue_cycles: Option<u64>,
    /// SASS only: the instructions that read three registers from one bank.
    pub bank_conflicts: Option<u64>,
}

impl LoopCost {
    fn add(&mut self, other: &LoopCost) {
        self.instructions += other.instructions;
        self.mix.iter_mut().zip(&other.mix).for_each(|((_, own), (_, more))| *own += more);
        self.spills += other.spills;
        self.issue_cycles = self.issue_cycles.zip(other.issue_cycles).map(|(own, more)| own + more);
        self.bank_conflicts =
            self.bank_conflicts.zip(other.bank_conflicts).map(|(own, more)| own + more);
    }
}

/// In the order of their addresses. `has_spills` says whether an AMD kernel's metadata reports any.
pub(super) fn of_loops(program: &Program, loops: &Loops, has_spills: bool) -> Vec<LoopCost> {
    let (graph, timed) = (&program.graph, program.framing.has_control.then_some(0));
    let headers: Vec<usize> =
        (0..graph.blocks.len()).filter(|&block| loops.is_header(block)).collect();
    let blank = |&header: &usize| LoopCost {
        address: program.address(graph.blocks[header].nodes.start),
        depth: loops.depth[header],
        mix: KINDS.iter().map(|&kind| (kind, 0)).collect(),
        issue_cycles: timed,
        bank_conflicts: timed,
        ..LoopCost::default()
    };
    let mut costs: Vec<LoopCost> = headers.iter().map(blank).collect();
    let place = |header: Option<usize>| headers.binary_search(&header?).ok();
    for (index, block) in program.reachable_in_blocks() {
        let Some(cost) = place(loops.header[block]).map(|at| &mut costs[at]) else { continue };
        let (node, before) = (
            program.nodes.at(index),
            index.checked_sub(1).map(|before| program.nodes.facts(before)),
        );
        cost.instructions += 1;
        cost.mix[node.facts.kind].1 += 1;
        cost.spills += usize::from(is_spill(program.routine, node, has_spills));
        cost.issue_cycles
            .iter_mut()
            .for_each(|cycles| *cycles += u64::from(node.control.stall.max(1)));
        cost.bank_conflicts
            .iter_mut()
            .for_each(|count| *count += u64::from(has_bank_conflict(node.facts, before)));
    }
    for &header in &graph.postorder {
        if let Some((inner, outer)) = place(Some(header)).zip(place(loops.outer[header]))
            && let Ok([inner, outer]) = costs.get_disjoint_mut([inner, outer])
        {
            outer.add(inner);
        }
    }
    costs.iter_mut().for_each(|cost| cost.mix.retain(|&(_, count)| count > 0));
    costs
}
