//! SASS: an instruction that starts while a variable-latency one still owns something that it needs.
//!
//! Such an instruction owns its results until its write barrier is waited for, and its sources until
//! either of its barriers is. A queue takes its instructions in order, so the barrier of a later one
//! in the same queue serves too. NVIDIA publishes none of this, so code that relies on that order
//! where ptxas never does gets a warning.

use std::ops::ControlFlow::{self, Break, Continue};

use super::follow::Follower;
use super::queues::{BARRIERS, Queue};
use super::{Draft, Drafts};
use crate::analysis::facts::{Access, Facts, Guard};
use crate::analysis::program::{Node, Program};
use crate::analysis::registers::{Files, Span, sass};

/// The most that `DEPBAR` can count.
const MOST_LATER: u8 = 63;
/// A hold that is known to be over is followed for this many instructions, for a warning's sake.
const WARNING_REACH: u8 = 250;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Held {
    Result(Span),
    Source(Span),
    /// The order of memory accesses, which a fence holds.
    Memory,
}

/// What an instruction owns until it is waited for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Hold {
    held: Held,
    queue: Queue,
    /// Whether the producer has a result.
    answers: bool,
    /// The barriers, as bits, a wait for any of which ends it.
    released_by: u8,
    /// The first of those, on which a path's progress counts later instructions.
    barrier: Option<u8>,
    /// Whether the producer has a barrier for this very purpose, which ptxas would wait for.
    is_tracked: bool,
    /// The barriers that show a tracked producer to be done, but only through the order of its queue.
    implied_by: u8,
    /// Whether one of those has been waited for.
    is_implied: bool,
    /// The producer's guard, for as long as that predicate keeps its value.
    guard: Option<Guard>,
}

/// How an instruction comes too early.
#[derive(Clone, Copy)]
enum Clash {
    /// It hands the registers to another function, which knows nothing of what is pending.
    Leaves(Span),
    PassesFence,
    OverwritesSource(Span),
    OverwritesResult(Span),
    Reads(Span),
}

fn bit(barrier: Option<u8>) -> u8 {
    barrier.map_or(0, |barrier| 1 << barrier)
}

impl Hold {
    fn is_source(&self) -> bool {
        matches!(self.held, Held::Source(_))
    }

    /// Applies an instruction's waits, and breaks if they end the hold. A path's `progress` is the later
    /// instructions on its barrier, or once it is implied, all the instructions since.
    fn wait(&mut self, node: &Node, progress: &mut u8) -> ControlFlow<()> {
        let traits = &node.facts.traits.queues;
        let emptied = node.control.wait | traits.waits;
        let counted = traits.counted_wait.is_some_and(|(barrier, pending)| {
            self.barrier == Some(barrier) && (pending <= *progress || self.is_implied)
        });
        let drained = traits.drains && self.is_source() && self.queue.is_memory();
        if self.implied_by & emptied != 0 {
            (self.is_implied, self.implied_by, *progress) = (true, 0, 0);
        }
        if counted || drained || self.released_by & emptied != 0 { Break(()) } else { Continue(()) }
    }

    /// Whether an instruction takes its turn after the producer.
    fn precedes(&self, facts: &Facts) -> bool {
        match facts.traits.queues.queue {
            Queue::Constant => self.queue == Queue::Constant && self.is_source(),
            queue => {
                queue == self.queue
                    || self.is_source() && queue.is_memory() && self.queue.is_memory()
            }
        }
    }

    /// Whether ptxas lets such an instruction overwrite the producer's registers, if it comes after.
    fn is_usual_to_overwrite(&self, facts: &Facts) -> bool {
        facts.traits.queues.queue != Queue::Global
            || self.queue == Queue::Global && self.is_source() && self.answers
    }

    fn clash(&self, program: &Program, consumer: usize) -> Option<Clash> {
        let facts = &program.nodes[consumer].facts;
        if self.guard.is_some() && self.guard == facts.guard.map(Guard::opposite) {
            return None;
        }
        let (Held::Result(registers) | Held::Source(registers)) = self.held else {
            return facts.traits.queues.is_fenced.then_some(Clash::PassesFence);
        };
        let common = |access: &Access| access.span.common(registers);
        let read = facts.reads().find_map(common).filter(|_| !self.is_source());
        let written = facts.writes().find_map(common);
        match (read, written) {
            (Some(span), _) => Some(Clash::Reads(span)),
            (_, Some(_)) if self.precedes(facts) && self.is_usual_to_overwrite(facts) => None,
            (_, Some(span)) if self.is_source() => Some(Clash::OverwritesSource(span)),
            (_, Some(span)) => Some(Clash::OverwritesResult(span)),
            // ptxas loads the stack pointer with no barrier where nothing uses it.
            _ if self.barrier.is_none() => None,
            _ => program.changes_function(consumer).then_some(Clash::Leaves(registers)),
        }
    }

    /// Why a clash does no harm as far as is known, if that is so.
    fn excuse(&self, program: &Program, consumer: usize, clash: Clash) -> Option<&'static str> {
        let facts = &program.nodes[consumer].facts;
        match clash {
            _ if self.is_implied => Some("a later instruction in its queue has been waited for"),
            Clash::OverwritesSource(_) | Clash::OverwritesResult(_) if self.precedes(facts) => {
                Some("the two keep their order")
            }
            Clash::Leaves(_) if program.callee(consumer).is_some() => {
                Some("the callee is checked too")
            }
            _ => None,
        }
    }

    fn pass(&mut self, node: &Node, progress: &mut u8) -> ControlFlow<()> {
        let (facts, control) = (&node.facts, node.control);
        if self.is_implied {
            *progress += 1;
        } else {
            if (bit(control.write) | bit(control.read)) & bit(self.barrier) != 0 {
                *progress = MOST_LATER.min(*progress + 1);
            }
            if self.precedes(facts) {
                let read = control.read.filter(|_| !matches!(self.held, Held::Result(_)));
                let barriers =
                    if self.is_tracked { &mut self.implied_by } else { &mut self.released_by };
                *barriers |= bit(control.write) | bit(read);
                self.barrier = self.barrier.or(read).or(control.write);
            }
        }
        self.guard = self.guard.filter(|guard| !facts.overwrites(guard.register));
        if facts.known && *progress < WARNING_REACH { Continue(()) } else { Break(()) }
    }

    fn fix(&self) -> String {
        match (self.barrier, self.is_source()) {
            (Some(barrier), _) => format!("make the consumer wait for barrier {barrier}"),
            (None, false) => "give the producer a write barrier, and wait for it".into(),
            (None, true) => "give the producer a read barrier, and wait for it".into(),
        }
    }
}

impl Clash {
    /// What goes wrong, and its rank among the clashes that one wait would cure.
    fn mistake(self, files: Files) -> (String, u8) {
        let (registers, fate, rank) = match self {
            Clash::PassesFence => return ("this may run before the fence has finished".into(), 1),
            Clash::Leaves(span) => (span, "is still in use at a call or return", 0),
            Clash::OverwritesSource(span) => (span, "is overwritten before it has been read", 2),
            Clash::OverwritesResult(span) => (span, "is overwritten while a write is pending", 2),
            Clash::Reads(span) => (span, "is read before it has been written", 3),
        };
        (format!("{} {fate}", files.name(registers)), rank)
    }

    fn subject(self, files: Files) -> String {
        match self {
            Clash::PassesFence => "the fence".into(),
            Clash::Leaves(span)
            | Clash::OverwritesSource(span)
            | Clash::OverwritesResult(span)
            | Clash::Reads(span) => files.name(span),
        }
    }
}

/// The holds that an instruction takes.
fn holds(node: &Node) -> impl Iterator<Item = Hold> {
    let (facts, control) = (&node.facts, node.control);
    let queue = facts.traits.queues.queue;
    // `read` is the read barrier, if a wait for that is enough.
    let hold = move |held, read: Option<u8>| Hold {
        held,
        queue,
        answers: facts.writes().next().is_some(),
        released_by: bit(read) | bit(control.write),
        barrier: read.or(control.write),
        is_tracked: read.is_some() || control.write.is_some() && !matches!(held, Held::Source(_)),
        implied_by: 0,
        is_implied: false,
        guard: facts.guard.filter(|guard| !facts.overwrites(guard.register)),
    };
    // Uniform registers are read at issue, unless they are all that a read barrier can be for.
    let reads_uniform_late = control.read.is_some()
        && (matches!(queue, Queue::Own(_))
            || !facts.reads().any(|access| access.span.overlaps(sass::GENERAL)));
    let registers = facts.accesses.iter().filter_map(move |access| {
        if access.writes() {
            // An atomic's predicate tells of its address, and so is known once that has been read.
            let is_early = facts.is("atomic") && access.span.overlaps(sass::PREDICATES);
            return Some(hold(Held::Result(access.span), control.read.filter(|_| is_early)));
        }
        let is_late = access.span.overlaps(sass::GENERAL)
            || access.span.overlaps(sass::UNIFORM) && reads_uniform_late;
        is_late.then(|| hold(Held::Source(access.span), control.read))
    });
    let fence = (facts.traits.queues.is_fence)
        .then(|| hold(Held::Memory, control.read.filter(|_| control.write.is_none())));
    let is_variable = !matches!(queue, Queue::Double | Queue::Own(_));
    // `@!PT` names no register, and never runs.
    let runs = !facts.conditional || facts.guard.is_some();
    registers.chain(fence).filter(move |hold| runs && (is_variable || hold.barrier.is_some()))
}

/// Follows a hold along every path, and reports its clashes.
fn follow(
    follower: &mut Follower<Hold>,
    program: &Program,
    (producer, hold): (usize, Hold),
    drafts: &mut Drafts,
) {
    follower.follow(producer, hold, |consumer, hold, progress| {
        let node = &program.nodes[consumer];
        hold.wait(node, progress)?;
        let Some(clash) = hold.clash(program, consumer) else {
            return hold.pass(node, progress);
        };
        let (producer, resource) = (Some(producer), hold.barrier.unwrap_or(BARRIERS));
        let draft =
            |message| Draft { kind: "missing-wait", producer, consumer, message, fix: hold.fix() };
        let Some(excuse) = hold.excuse(program, consumer, clash) else {
            let (message, rank) = clash.mistake(program.files);
            drafts.add(draft(message), resource, rank);
            return Break(());
        };
        let subject = clash.subject(program.files);
        let message = format!("ptxas would wait for {subject} here, though {excuse}");
        drafts.warn(draft(message), resource);
        if hold.is_implied { Break(()) } else { hold.pass(node, progress) }
    });
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let taken =
        program.reachable().flat_map(|(index, node)| holds(node).map(move |hold| (index, hold)));
    let mut taken: Vec<_> = taken.collect();
    // Holds on different registers share no path, so the follower need remember only one kind at a time.
    taken.sort_by_key(|(_, hold)| hold.held);
    for alike in taken.chunk_by(|(_, a), (_, b)| a.held == b.held) {
        let mut follower = Follower::new(program);
        alike.iter().for_each(|&start| follow(&mut follower, program, start, drafts));
    }
}
