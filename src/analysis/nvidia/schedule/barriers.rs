//! Gives barriers to the instructions of variable latency, and waits to those that depend on them.
//!
//! Any choice of barriers is right, since a wait covers all that share one. A good one keeps apart the results that
//! are needed at different times. The waits are then whatever the check finds missing.

use super::Scheduler;
use crate::analysis::check::repair::sparing;
use crate::analysis::check::{Drafts, Repair};
use crate::analysis::facts::{Facts, Flow};
use crate::analysis::nodes::Node;
use crate::analysis::nvidia::barriers;
use crate::analysis::nvidia::copies::Part;
use crate::analysis::nvidia::holds::bit;
use crate::analysis::nvidia::queues::{BARRIERS, Queue};

/// The search for an instruction's first consumer goes no further than this.
const REACH: usize = 256;
/// After this many rounds, every wait that is found missing is added at once.
const SPARING_ROUNDS: usize = 6;

/// Whether an instruction has effects beside its results, in an order that is not known.
fn is_opaque(facts: &Facts) -> bool {
    facts.traits.timing.is_variable
        && matches!(facts.traits.queues.queue, Queue::Own(_))
        && !["move", "int", "float"].iter().any(|kind| facts.is(kind))
        && !facts.traits.queues.is_block_barrier
}

/// For each barrier, the instruction that next waits for it, as far as the order of the lines shows.
struct Agenda {
    due: [usize; BARRIERS as usize],
    /// Those, as bits, whose instructions a `DEPBAR` counts, and which nothing else may therefore share.
    counted: u8,
}

impl Agenda {
    /// The barrier for something that is issued at `now` and needed at `due`, by an instruction with these waits.
    fn choose(&mut self, now: usize, due: usize, waits: u8) -> u8 {
        let cost = |barrier: &u8| {
            let other = self.due[usize::from(*barrier)];
            let distance = if other == due {
                0
            } else if other <= now {
                1
            } else {
                2 + other.abs_diff(due)
            };
            (self.counted >> barrier & 1, waits >> barrier & 1 == 0, distance, other)
        };
        let barrier = (0..BARRIERS).min_by_key(cost).unwrap_or(0);
        let other = &mut self.due[usize::from(barrier)];
        *other = if *other <= now { due } else { due.min(*other) };
        barrier
    }
}

impl Scheduler<'_> {
    pub(super) fn set_barriers(&mut self) {
        let nodes = &self.program.nodes;
        let named = |node: Node| {
            node.facts.traits.queues.waits
                | node.facts.traits.queues.counted_wait.map_or(0, |(barrier, _)| 1 << barrier)
        };
        let counted = nodes.iter().map(named).fold(0, |all, barriers| all | barriers);
        // ptxas counts groups of copies on the lowest barrier that a `DEPBAR` names.
        let of_copies = if counted == 0 { 0 } else { counted.trailing_zeros() as u8 };
        let has_copies = nodes.iter().any(|node| node.facts.traits.queues.part == Part::Commits);
        let counted = counted | u8::from(has_copies) << of_copies;
        let mut needs: Vec<(usize, bool)> = Vec::new();
        for index in (0..nodes.len()).filter(|&index| self.is_open[index]) {
            let (facts, control) = self.program.nodes.with_control(index);
            let (traits, limits) = (&facts.traits.queues, facts.traits.sass.limits);
            if traits.part == Part::Commits {
                *if limits.may_write && !matches!(traits.queue, Queue::Own(_)) {
                    &mut control.write
                } else {
                    &mut control.read
                } = Some(of_copies);
            } else if facts.traits.timing.is_variable
                && facts.runs()
                && (facts.writes().next().is_some()
                    || traits.is_fence
                    || traits.sets_up
                    || is_opaque(facts))
            {
                // It takes a read barrier only if it can have no write barrier.
                needs.extend(
                    (limits.may_write || limits.may_read).then_some((index, !limits.may_write)),
                );
            }
        }
        for round in 0.. {
            self.assign(&needs, counted);
            if round == 0 {
                self.wait_for_unknown_effects(counted);
            }
            needs.clear();
            let (mut missing, mut waits) = (Drafts::default(), Vec::new());
            barriers::check(&self.program, &mut missing);
            for draft in missing.into_all() {
                let (Some(producer), Some(Repair::Barrier { barrier, is_for_source })) =
                    (draft.producer, &draft.repair)
                else {
                    continue;
                };
                if !self.is_concerned(producer, draft.node()) {
                    continue;
                }
                let Node { facts, control, .. } = self.program.nodes.at(producer);
                let limits = facts.traits.sass.limits;
                // Sources are free long before the result is there, so they get a barrier of their own.
                if *is_for_source
                    && limits.may_read
                    && control.read.is_none()
                    && (barrier.is_none() || self.is_open[producer])
                {
                    needs.push((producer, true));
                } else if barrier.is_some() {
                    waits.push(draft);
                } else if limits.may_write && control.write.is_none() {
                    needs.push((producer, false));
                }
            }
            needs.sort_unstable();
            needs.dedup();
            let mut is_changed = !needs.is_empty();
            for draft in if round < SPARING_ROUNDS { sparing(&self.program, waits) } else { waits }
            {
                if let Some(Repair::Barrier { barrier: Some(barrier @ ..BARRIERS), .. }) =
                    draft.repair
                {
                    let wait = &mut self.program.nodes.controls[draft.node()].wait;
                    is_changed |= *wait >> barrier & 1 == 0;
                    *wait |= 1 << barrier;
                }
            }
            if !is_changed {
                break;
            }
        }
    }

    /// Gives each of these instructions, which are in order, a barrier for its sources or else for its results.
    fn assign(&mut self, needs: &[(usize, bool)], counted: u8) {
        let mut agenda = Agenda { due: [0; BARRIERS as usize], counted };
        let mut needs = needs.iter().peekable();
        for index in 0..self.program.nodes.len() {
            if needs.peek().is_none() {
                return;
            }
            let control = self.program.nodes.controls[index];
            for (barrier, is_for_source) in [(control.write, false), (control.read, true)] {
                if let Some(due) =
                    barrier.and_then(|barrier| agenda.due.get_mut(usize::from(barrier)))
                {
                    *due = self.first_consumer(index, is_for_source);
                }
            }
            while let Some(&(_, is_for_source)) = needs.next_if(|(node, _)| *node == index) {
                let due = self.first_consumer(index, is_for_source);
                let waits = self
                    .program
                    .nodes
                    .controls
                    .get(due)
                    .filter(|_| !self.is_open[due])
                    .map_or(0, |control| control.wait);
                let control = &mut self.program.nodes.controls[index];
                *if is_for_source { &mut control.read } else { &mut control.write } =
                    Some(agenda.choose(index, due, waits));
            }
        }
    }

    /// The next instruction, by the order of the lines, that needs an instruction's sources or its results.
    fn first_consumer(&self, producer: usize, is_for_source: bool) -> usize {
        let (nodes, own) = (&self.program.nodes, self.program.nodes.facts(producer));
        let clashes = |facts: &Facts| match is_for_source {
            true => {
                facts.sieves[1] & own.sieves[0] != 0
                    && own.reads().any(|access| facts.overwrites(access.span))
            }
            false => {
                facts.sieve() & own.sieves[1] != 0
                    && facts.accesses.iter().any(|access| own.overwrites(access.span))
            }
        };
        let end = nodes.len().min(producer + REACH);
        (producer + 1..end).find(|&node| clashes(nodes.facts(node))).unwrap_or(end)
    }

    /// What the check can't judge is waited for all the same: an open instruction that orders others waits for
    /// each opaque one, and one that nothing is known of waits for everything.
    fn wait_for_unknown_effects(&mut self, counted: u8) {
        let opaque = self.program.nodes.iter().filter(|node| is_opaque(node.facts));
        let opaque =
            opaque.fold(0, |all, node| all | bit(node.control.write) | bit(node.control.read));
        let all = (1 << BARRIERS) - 1;
        let reachable = self.program.reachable().map(|(index, _)| index);
        let open: Vec<usize> = reachable.filter(|&index| self.is_open[index]).collect();
        for index in open {
            let (facts, control) = self.program.nodes.with_control(index);
            let orders = facts.traits.queues.is_fenced
                || facts.traits.queues.is_fence
                || facts.flow == Flow::Stop;
            control.wait |= match () {
                _ if facts.is("other") && !facts.traits.sass.idles => all & !counted,
                _ if orders => opaque & !counted,
                _ => 0,
            };
        }
    }
}
