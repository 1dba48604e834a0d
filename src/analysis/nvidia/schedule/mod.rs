//! Gives SASS instructions their control codes: the least stalls, waits and barriers that are right.
//!
//! An *open* instruction has no control code of its own. The others are changed only where an open one needs
//! that, and only towards safety: a longer stall, one more wait or barrier, one `.reuse` less. Nothing is reordered.

mod barriers;
mod descriptor;
mod stalls;

use super::controls::{illegality, stale_reuse};
use super::queues::BARRIERS;
use crate::analysis::program::Program;
use crate::analysis::{Analyzer, Routine};
use crate::family::nvidia::Control;

/// An instruction's new control code.
pub struct Scheduled {
    pub offset: usize,
    pub control: Control,
    pub drops_reuse: bool,
}

#[derive(Default)]
pub struct Schedule {
    /// For every open instruction, and each other one that has changed.
    pub controls: Vec<Scheduled>,
    /// The offsets of the instructions that need more cycles before them than stalls can give, each with how
    /// many no-operations that takes. The schedule is to be made again with those.
    pub fillers: Vec<(usize, u8)>,
}

struct Scheduler<'a> {
    program: Program<'a>,
    is_open: Vec<bool>,
    /// How many open instructions come before each one, and before the end.
    open_before: Vec<usize>,
    /// Whether mistakes are repaired that no open instruction has a part in.
    repairs_all: bool,
}

impl Scheduler<'_> {
    /// Whether it is for the scheduler to put right what goes wrong between two instructions.
    fn is_concerned(&self, producer: usize, consumer: usize) -> bool {
        // In a loop, what the consumer lacks may have been on any line.
        let (first, end) =
            if producer < consumer { (producer, consumer + 1) } else { (0, self.is_open.len()) };
        self.repairs_all || self.open_before[end] > self.open_before[first]
    }

    /// Takes off what an instruction may not have, and gives it a legal stall no shorter than its own.
    fn make_legal(&mut self, node: usize) {
        let (facts, control) = self.program.nodes.with_control(node);
        let limits = facts.traits.sass.limits;
        control.write = control.write.filter(|&barrier| limits.may_write && barrier < BARRIERS);
        control.read = control.read.filter(|&barrier| limits.may_read && barrier < BARRIERS);
        (control.stall, control.yields) = limits.nearest(control.stall, control.yields);
    }
}

impl Analyzer<'_> {
    /// `is_open` says of an offset whether the instruction there is. With `repairs_all`, the mistakes in the
    /// other instructions' control codes are put right too.
    pub fn schedule(
        &mut self,
        routine: &Routine,
        is_open: impl Fn(usize) -> bool,
        repairs_all: bool,
    ) -> Schedule {
        let Some(timing) = self.timing() else { return Schedule::default() };
        let program = self.program(routine);
        let before = program.nodes.controls.clone();
        let is_open: Vec<bool> = program.nodes.iter().map(|node| is_open(node.offset)).collect();
        let counts = is_open.iter().scan(0, |count, &is_open| {
            Some(*count + usize::from(is_open)).inspect(|&sum| *count = sum)
        });
        let open_before = [0].into_iter().chain(counts).collect();
        let mut scheduler = Scheduler { program, is_open, open_before, repairs_all };
        scheduler.start();
        scheduler.set_barriers();
        let fillers = scheduler.set_stalls(&timing);
        let Scheduler { program, is_open, .. } = &scheduler;
        let mut is_stale = vec![false; before.len()];
        for (node, block) in program.reachable_in_blocks() {
            is_stale[node] = stale_reuse(program, node, block)
                .is_some_and(|(reader, _)| scheduler.is_concerned(node, reader));
        }
        let controls = program.nodes.iter().enumerate().filter_map(|(index, node)| {
            let (control, is_changed) =
                (node.control, is_open[index] || node.control != before[index]);
            // An operand stays in the reuse cache only if the warp doesn't yield.
            let drops_reuse = is_stale[index]
                || is_changed
                    && control.yields
                    && node.facts.accesses.iter().any(|access| access.is_kept);
            (is_changed || drops_reuse).then_some(Scheduled {
                offset: node.offset,
                control,
                drops_reuse,
            })
        });
        let fillers = fillers.into_iter().map(|(node, count)| (program.nodes.offsets[node], count));
        Schedule { controls: controls.collect(), fillers: fillers.collect() }
    }
}

impl Scheduler<'_> {
    /// Gives each open instruction the control code that it would have alone.
    fn start(&mut self) {
        for block in 0..self.program.graph.blocks.len() {
            let block = &self.program.graph.blocks[block];
            let is_reachable = block.is_reachable();
            for index in block.nodes.clone() {
                let (facts, control) = self.program.nodes.with_control(index);
                if self.is_open[index] {
                    // What can't run has a stall of 0, as from ptxas.
                    let stall = if is_reachable { facts.traits.timing.least_stall } else { 0 };
                    *control = Control { stall, yields: stall == 0, ..Control::default() };
                }
                if self.is_open[index]
                    || self.repairs_all
                        && facts.known
                        && illegality(facts.traits.sass.limits, *control).is_some()
                {
                    self.make_legal(index);
                }
            }
        }
    }
}
