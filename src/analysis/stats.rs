//! A routine in numbers.

use serde::{Serialize, Serializer};

use super::costs::{self, LoopCost};
use super::facts::{Depth, KINDS};
use super::liveness::for_each_live;
use super::loops::Loops;
use super::{Analyzer, Routine};
use crate::codec::Syntax;
use crate::container::Kernel;

/// A function in numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// In bytes.
    pub size: usize,
    /// Those that can run.
    pub instructions: usize,
    /// Bytes that are no instruction.
    pub unknown: usize,
    /// The instructions of each kind.
    #[serde(serialize_with = "as_map")]
    pub mix: Vec<(&'static str, usize)>,
    /// For each register file, the most that are live at one instruction.
    #[serde(serialize_with = "as_map")]
    pub peak_live: Vec<(String, usize)>,
    /// Instructions that load or store scratch memory.
    pub scratch_accesses: usize,
    /// Instructions that a cubin marks as spills or refills.
    pub marked_spills: usize,
    /// Basic blocks.
    pub blocks: usize,
    /// How many loops there are.
    pub loops: usize,
    /// How deep they nest.
    pub loop_depth: u32,
    /// What each costs.
    pub loop_costs: Vec<LoopCost>,
}

pub(super) fn as_map<S: Serializer>(
    pairs: &[(impl Serialize, impl Serialize)],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(name, count)| (name, count)))
}

impl Analyzer<'_> {
    /// Only the size counts code that cannot run, such as padding.
    pub fn stats(&mut self, routine: &Routine, kernel: Option<&Kernel>) -> Stats {
        let program = self.program_with(routine, self.conventions.liveness_cuts(), Depth::Whole);
        let mut mix: Vec<_> = KINDS.iter().map(|&kind| (kind, 0)).collect();
        let (mut unknown, mut scratch_accesses) = (0, 0);
        for (index, node) in program.reachable() {
            match node.facts.known {
                true => mix[node.facts.kind].1 += 1,
                false => unknown += program.end_of(index) - node.offset,
            }
            scratch_accesses += usize::from(node.facts.touches_scratch);
        }
        let files: Vec<_> = program.files.all().iter().filter(|file| file.span.len() > 1).collect();
        let mut peak_live: Vec<_> = files.iter().map(|file| (file.prefix().into(), 0)).collect();
        for_each_live(&program, Syntax::Exact, None, |_, live| {
            for (file, (_, peak)) in files.iter().zip(&mut peak_live) {
                *peak = (file.count(live) as usize).max(*peak);
            }
        });
        let loops = Loops::find(&program.graph);
        let spills_before =
            |offset: usize| routine.section.spills.partition_point(|&at| at < offset as u64);
        Stats {
            size: routine.range.len(),
            instructions: mix.iter().map(|(_, count)| count).sum(),
            unknown,
            mix,
            peak_live,
            scratch_accesses,
            marked_spills: spills_before(routine.range.end) - spills_before(routine.range.start),
            blocks: program.graph.postorder.len(),
            loops: program.graph.postorder.iter().filter(|&&block| loops.is_header(block)).count(),
            loop_depth: loops.depth.iter().copied().max().unwrap_or(0),
            loop_costs: costs::of_loops(
                &program,
                &loops,
                kernel.is_some_and(|kernel| kernel.spilled_registers > Some(0)),
            ),
        }
    }
}
