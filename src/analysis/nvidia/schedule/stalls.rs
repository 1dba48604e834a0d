//! Lengthens stalls until every instruction is far enough from those that it depends on.

use super::Scheduler;
use crate::analysis::facts::Flow;
use crate::analysis::nvidia::stalls::Lookback;
use crate::analysis::nvidia::timing::{LONGEST_STALL, Timing};

/// From this stall on, another warp may as well have its turn.
const YIELDING_STALL: u8 = 4;

impl Scheduler<'_> {
    /// Returns the instructions that need no-operations before them, each with how many.
    pub(super) fn set_stalls(&mut self, timing: &Timing) -> Vec<(usize, u8)> {
        let mut lookback = Lookback::new(&self.program, timing);
        let mut nodes: Vec<(usize, usize)> = self.program.reachable_in_blocks().collect();
        if !self.repairs_all {
            let is_near = lookback.within_reach(&self.program, &self.is_open);
            nodes.retain(|&(node, _)| is_near[node]);
        }
        let (mut fillers, mut path) = (Vec::new(), Vec::new());
        // Within its block first: by then, the stalls at the end of a loop are known to those at its start.
        for crosses in [false, true] {
            for &(consumer, block) in &nodes {
                let is_near_start = consumer - self.program.graph.blocks[block].nodes.start
                    < 4 * usize::from(LONGEST_STALL);
                if crosses && !is_near_start {
                    continue;
                }
                loop {
                    let mut missing = 0;
                    lookback.search(
                        &self.program,
                        (consumer, block),
                        crosses,
                        &mut |haste, between| {
                            let has_open = self.is_open[consumer]
                                || between.iter().any(|&node| self.is_open[node]);
                            let is_wanted =
                                has_open || self.repairs_all && haste.cycles < haste.bounds.least;
                            if is_wanted && haste.bounds.safe - haste.cycles > missing {
                                missing = haste.bounds.safe - haste.cycles;
                                between.clone_into(&mut path);
                            }
                        },
                    );
                    if missing == 0 {
                        break;
                    }
                    if let rest @ 1.. = self.lengthen(&path, missing) {
                        fillers.push((consumer, rest.div_ceil(LONGEST_STALL)));
                        break;
                    }
                }
            }
            if !fillers.is_empty() {
                break;
            }
        }
        fillers
    }

    /// Adds cycles to the stalls on a path, as near to its consumer as can be. Returns how many did not fit.
    fn lengthen(&mut self, path: &[usize], mut missing: u8) -> u8 {
        // A branch comes last, since its stall holds up the other path too.
        for (takes_branches, takes_own) in [(false, false), (false, true), (true, true)] {
            for &index in path {
                let ((facts, control), is_open) =
                    (self.program.nodes.with_control(index), self.is_open[index]);
                if missing == 0
                    || !(is_open || takes_own)
                    || facts.flow != Flow::Next && !takes_branches
                {
                    continue;
                }
                let (old, limits) = (control.stall, facts.traits.sass.limits);
                let wanted = LONGEST_STALL.min(old + missing);
                let keeps = facts.accesses.iter().any(|access| access.is_kept);
                let yields =
                    if is_open { wanted >= YIELDING_STALL && !keeps } else { control.yields };
                let (stall, yields) = limits.nearest(wanted, yields);
                if stall > old || stall == 0 {
                    (control.stall, control.yields) = (stall, yields);
                    missing = if stall == 0 { 0 } else { missing.saturating_sub(stall - old) };
                }
            }
        }
        missing
    }
}
