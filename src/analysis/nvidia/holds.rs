//! SASS: what a variable-latency instruction owns, and which later instructions end that.
//!
//! Such an instruction owns its results until its write barrier is waited for, and its sources until
//! either of its barriers is. A queue takes its instructions in order, so the barrier of a later one
//! in the same queue serves too. NVIDIA publishes none of this, so only the orders count that ptxas
//! is seen to rely on.

use std::ops::ControlFlow::{self, Break, Continue};

use super::queues::Queue;
use crate::analysis::check::follow::Pending;
use crate::analysis::facts::{Access, Facts, Flow, Guard};
use crate::analysis::nodes::Node;
use crate::analysis::nvidia::registers as sass;
use crate::analysis::registers::Span;
use crate::family::nvidia::Control;

/// A hold that is known to be over is followed for this many instructions, for a warning's sake.
const WARNING_REACH: u8 = 250;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    Result(Span),
    Source(Span),
    /// The order of memory accesses, which a fence holds.
    Memory,
    /// A barrier in shared memory that is being set up.
    Setup,
}

/// The part of a hold that never changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub held: Held,
    /// Of its registers. Any instruction may clash with a hold that has none.
    sieve: u64,
    queue: Queue,
    answers_in_order: bool,
    /// Whether the producer has a result.
    answers: bool,
    /// Whether the producer has a barrier for this very purpose, which ptxas would wait for.
    is_tracked: bool,
}

/// How far a path has got in waiting for a claim.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hold {
    /// The first barrier that ends it.
    pub barrier: Option<u8>,
    /// Whether it is known to be over, though its own barrier has not been waited for.
    pub is_implied: bool,
    /// The later instructions on its barrier, or once it is implied, all the instructions since.
    progress: u8,
    /// The barriers, as bits, a wait for any of which ends it.
    released_by: u8,
    /// Those that are there for something else, but a wait for which implies that it is over.
    implied_by: u8,
    /// The producer's guard, for as long as that predicate keeps its value.
    pub guard: Option<Guard>,
    waits: Waits,
}

/// What holds need to know of an instruction. They pass it far more often than they look at its facts.
pub struct Step<'a> {
    pub facts: &'a Facts,
    control: Control,
    queue: Queue,
    answers_in_order: bool,
    known: bool,
    /// The barriers, as bits, that it waits for.
    emptied: u8,
    counted_wait: Option<(u8, u8)>,
    drains: bool,
    /// The sieves of its registers. A call or return may touch any.
    reads: u64,
    writes: u64,
}

impl Step<'_> {
    pub fn of(Node { facts, control, .. }: Node<'_>) -> Step<'_> {
        let traits = &facts.traits.queues;
        let leaves = if matches!(facts.flow, Flow::Call | Flow::Return) { u64::MAX } else { 0 };
        Step {
            facts,
            control,
            queue: traits.queue,
            answers_in_order: traits.answers_in_order,
            known: facts.known,
            emptied: control.wait | traits.waits,
            counted_wait: traits.counted_wait,
            drains: traits.drains,
            reads: facts.sieves[0] | leaves,
            writes: facts.sieves[1] | leaves,
        }
    }
}

/// What any wait in a routine asks for. Holds need not differ in anything else, and so cover each other more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waits {
    /// As bits.
    barriers: u8,
    /// The highest count of a `DEPBAR`.
    most_pending: u8,
}

impl Waits {
    pub fn of(steps: &[Step]) -> Waits {
        steps.iter().fold(Waits::default(), |waits, step| {
            let pending = step.counted_wait.map_or(0, |(_, pending)| pending);
            Waits {
                barriers: waits.barriers | step.emptied,
                most_pending: waits.most_pending.max(pending),
            }
        })
    }
}

pub fn bit(barrier: Option<u8>) -> u8 {
    barrier.map_or(0, |barrier| 1 << barrier)
}

impl Claim {
    pub fn is_source(&self) -> bool {
        matches!(self.held, Held::Source(_))
    }

    /// A quick test that is true of every instruction that clashes with it, and of few others.
    pub fn may_concern(&self, step: &Step) -> bool {
        let touched = if self.is_source() { step.writes } else { step.reads | step.writes };
        self.sieve == 0 || self.sieve & touched != 0
    }

    /// Whether an instruction takes its turn after the producer.
    pub fn precedes(&self, step: &Step) -> bool {
        match self.is_source() {
            true => step.queue == self.queue || step.queue.is_memory() && self.queue.is_memory(),
            false => step.queue == self.queue && step.answers_in_order && self.answers_in_order,
        }
    }

    /// Whether ptxas lets an instruction overwrite the producer's registers with no wait.
    pub fn yields_to(&self, step: &Step) -> bool {
        // A global load may take only another one's address.
        self.precedes(step)
            && (step.queue != Queue::Global
                || self.queue == Queue::Global && self.is_source() && self.answers)
    }

    /// Whether a later instruction in the queue takes over a result, with a hold of its own that lasts longer.
    fn passes_to(&self, step: &Step) -> bool {
        let Held::Result(result) = self.held else { return false };
        let covers = |access: &Access| access.span.common(result) == Some(result);
        self.sieve & step.writes != 0
            && step.control.write.is_some()
            && step.facts.replaces
            && step.facts.writes().any(covers)
    }
}

impl Pending for Hold {
    fn is_covered(&self, by: impl Iterator<Item = Hold>) -> bool {
        let lasts_as_long = |other: &Hold| {
            let counts = self.waits.most_pending > 0;
            (other.barrier == self.barrier || !counts && other.barrier.and(self.barrier).is_some())
                && other.is_implied == self.is_implied
                && other.progress <= self.progress
                && other.released_by & !self.released_by == 0
                && other.implied_by & !self.implied_by == 0
        };
        // No instruction is excluded by two different guards.
        let mut first = None;
        by.filter(lasts_as_long).any(|Hold { guard, .. }| {
            guard.is_none() || guard == self.guard || guard != *first.get_or_insert(guard)
        })
    }
}

impl Hold {
    /// The holds that an instruction takes.
    pub fn all(node: Node, waits: Waits) -> impl Iterator<Item = (Claim, Hold)> {
        let (facts, control) = (node.facts, node.control);
        let traits = &facts.traits.queues;
        // `read` is the read barrier, if a wait for that is enough.
        let hold = move |held, read: Option<u8>| {
            let is_tracked =
                read.is_some() || control.write.is_some() && !matches!(held, Held::Source(_));
            let answers = facts.writes().next().is_some();
            // ptxas waits for the read barrier even after the write barrier, unless a result is in the way.
            let is_apart = matches!(held, Held::Source(span) if !facts.overwrites(span));
            let implied_by = bit(control
                .write
                .filter(|&write| is_apart && read.is_some_and(|read| read != write)));
            let sieve = match held {
                Held::Result(span) | Held::Source(span) => span.sieve(),
                Held::Memory | Held::Setup => 0,
            };
            let (queue, answers_in_order) = (traits.queue, traits.answers_in_order);
            let hold = Hold {
                barrier: read.or(control.write),
                is_implied: false,
                progress: 0,
                released_by: (bit(read) | bit(control.write)) & !implied_by & waits.barriers,
                implied_by: implied_by & waits.barriers,
                guard: facts.guard.filter(|guard| !facts.overwrites(guard.register)),
                waits,
            };
            (Claim { held, sieve, queue, answers_in_order, answers, is_tracked }, hold)
        };
        // Uniform registers are read at issue, unless they are all that a read barrier can be for.
        let reads_uniform_late = control.read.is_some()
            && (matches!(traits.queue, Queue::Own(_)) || !facts.reads_any(sass::GENERAL));
        let registers = facts.accesses.iter().filter_map(move |access| {
            if access.writes() {
                // An atomic's predicate tells of its address, and so is known once that has been read.
                // ptxas uses a convergence barrier straight after it has put one back.
                if access.span.overlaps(sass::CONVERGENCE) && control.write.is_none() {
                    return None;
                }
                let is_early = facts.is("atomic") && access.span.overlaps(sass::PREDICATES);
                return Some(hold(Held::Result(access.span), control.read.filter(|_| is_early)));
            }
            let is_late = access.span.overlaps(sass::GENERAL)
                || access.span.overlaps(sass::UNIFORM) && reads_uniform_late;
            is_late.then(|| hold(Held::Source(access.span), control.read))
        });
        let fence = (traits.is_fence)
            .then(|| hold(Held::Memory, control.read.filter(|_| control.write.is_none())));
        let setup = (traits.sets_up && control.write.is_some()).then(|| hold(Held::Setup, None));
        let is_queued = !matches!(traits.queue, Queue::Double | Queue::Own(_));
        // With a stall of 0, the next instruction waits until this one has finished.
        let lingers = facts.runs() && control.stall != 0;
        let holds = registers.chain(fence).chain(setup);
        holds.filter(move |(claim, hold)| {
            let is_late =
                facts.traits.timing.needs_barrier && matches!(claim.held, Held::Result(_));
            lingers && (is_queued || is_late || hold.barrier.is_some())
        })
    }

    /// Applies an instruction's waits, and breaks if they end the hold.
    pub fn wait(&mut self, claim: &Claim, step: &Step) -> ControlFlow<()> {
        let counted = step.counted_wait.is_some_and(|(barrier, pending)| {
            self.barrier == Some(barrier) && (pending <= self.progress || self.is_implied)
        });
        let drained = step.drains && claim.is_source() && claim.queue.is_memory();
        if self.implied_by & step.emptied != 0 {
            (self.is_implied, self.implied_by, self.progress) = (true, 0, 0);
        }
        let is_over = counted || drained || self.released_by & step.emptied != 0;
        if is_over { Break(()) } else { Continue(()) }
    }

    /// Goes past an instruction, and breaks if there is nothing more to find.
    pub fn pass(&mut self, claim: &Claim, step: &Step) -> ControlFlow<()> {
        let control = step.control;
        if self.is_implied {
            self.progress += 1;
        } else {
            if self.progress < self.waits.most_pending
                && (bit(control.write) | bit(control.read)) & bit(self.barrier) != 0
            {
                self.progress += 1;
            }
            if claim.precedes(step) {
                if claim.passes_to(step) {
                    return Break(());
                }
                let read =
                    control.read.filter(|_| !matches!(claim.held, Held::Result(_) | Held::Setup));
                let barriers =
                    if claim.is_tracked { &mut self.implied_by } else { &mut self.released_by };
                *barriers |= (bit(control.write) | bit(read)) & self.waits.barriers;
                self.barrier = self.barrier.or(read).or(control.write);
            }
        }
        self.guard = self.guard.filter(|Guard { register, .. }| {
            register.sieve() & step.writes == 0 || !step.facts.overwrites(*register)
        });
        if step.known && self.progress < WARNING_REACH { Continue(()) } else { Break(()) }
    }
}
