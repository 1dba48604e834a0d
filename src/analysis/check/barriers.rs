//! SASS: a register that is touched while a variable-latency instruction still owns it.
//!
//! Such an instruction owns its results until its write barrier is waited for, and its sources until
//! either of its barriers is. A queue takes its instructions in order, so the barrier of a later one
//! in the same queue serves too, and that one may write the registers without waiting.

use std::ops::ControlFlow::{self, Break, Continue};

use super::follow::Follower;
use super::{Draft, Drafts};
use crate::analysis::facts::{Facts, Guard, mnemonic_id};
use crate::analysis::program::{Node, Program};
use crate::analysis::registers::{Span, sass};
use crate::family::Instruction;

const BARRIERS: u8 = 6;
/// The most that `DEPBAR` can count.
const MOST_LATER: u8 = 63;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Queue {
    Shared,
    Global,
    Texture,
    Constant,
    Special,
    /// It has a fixed latency on the chips that are made for double precision.
    Double,
    /// Other instructions keep their order only with those of the same mnemonic, which this stands for.
    Own(u64),
}

impl Queue {
    /// These queues read their sources in one order, though each answers in its own.
    fn is_memory(self) -> bool {
        matches!(self, Queue::Shared | Queue::Global | Queue::Constant)
    }
}

impl Default for Queue {
    fn default() -> Queue {
        Queue::Own(0)
    }
}

#[derive(Default)]
pub struct Traits {
    queue: Queue,
    /// Whether it holds the warp until the memory queues have read their sources.
    drains: bool,
    /// A barrier, and how many of its newest instructions may stay pending.
    counted_wait: Option<(u8, u8)>,
    /// More barriers that it waits for, as bits.
    waits: u8,
}

impl Traits {
    pub fn of(instruction: &Instruction) -> Traits {
        let queue = match instruction.tag("queue") {
            Some("shared") => Queue::Shared,
            Some("global") => Queue::Global,
            Some("texture") => Queue::Texture,
            Some("constant") => Queue::Constant,
            Some("special") => Queue::Special,
            Some("double") => Queue::Double,
            _ => Queue::Own(mnemonic_id(instruction)),
        };
        let drains = instruction.tag("drains").is_some();
        let mut traits = Traits { queue, drains, ..Traits::default() };
        if instruction.tag("waits") == Some("barriers") {
            // As in `DEPBAR.LE SB0, 0x1, {2,1}`. A count in a register is taken to be enough.
            let (counted, listed) =
                instruction.text.split_once('{').unwrap_or((&instruction.text, ""));
            let digit = |text: &str| text.get(..1)?.parse::<u8>().ok().filter(|&b| b < BARRIERS);
            listed.split(',').filter_map(digit).for_each(|barrier| traits.waits |= 1 << barrier);
            if let Some((_, rest)) = counted.split_once("SB") {
                let count = rest.split_once("0x").map(|(_, count)| count.trim_matches([' ', ',']));
                let count = count.and_then(|count| u8::from_str_radix(count, 16).ok());
                traits.counted_wait = digit(rest).map(|barrier| (barrier, count.unwrap_or(0)));
            }
        }
        traits
    }
}

/// An instruction's hold on some registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Hold {
    registers: Span,
    is_result: bool,
    queue: Queue,
    /// The barriers, as bits, a wait for any of which ends it.
    released_by: u8,
    /// The first of those, on which a path's progress counts later instructions.
    barrier: Option<u8>,
    /// The producer's guard, for as long as that predicate keeps its value.
    guard: Option<Guard>,
}

fn bit(barrier: Option<u8>) -> u8 {
    barrier.map_or(0, |barrier| 1 << barrier)
}

impl Hold {
    fn is_ended_by(&self, node: &Node, later: u8) -> bool {
        let traits = &node.facts.traits.barriers;
        let counted = traits.counted_wait.is_some_and(|(barrier, pending)| {
            self.barrier == Some(barrier) && pending <= later
                || self.released_by >> barrier & 1 == 1 && pending == 0
        });
        let drained = traits.drains && !self.is_result && self.queue.is_memory();
        counted || drained || self.released_by & (node.control.wait | traits.waits) != 0
    }

    /// Whether an instruction takes its turn after the producer.
    fn precedes(&self, facts: &Facts) -> bool {
        let (first, second) = (self.queue, facts.traits.barriers.queue);
        first == second || !self.is_result && first.is_memory() && second.is_memory()
    }

    /// The registers that an instruction must not touch yet, and whether it reads them.
    fn conflict(&self, facts: &Facts) -> Option<(Span, bool)> {
        let excluded = self.guard.is_some() && self.guard == facts.guard.map(Guard::opposite);
        facts.accesses.iter().find_map(|access| {
            let common = access.span.common(self.registers).filter(|_| !excluded)?;
            let reads = self.is_result && access.reads();
            (reads || access.writes() && !self.precedes(facts)).then_some((common, reads))
        })
    }

    fn pass(&mut self, node: &Node, later: &mut u8) -> ControlFlow<()> {
        let (facts, control) = (&node.facts, node.control);
        let sets = bit(control.write) | bit(control.read);
        if sets & bit(self.barrier) != 0 {
            *later = MOST_LATER.min(*later + 1);
        }
        if self.precedes(facts) {
            let read = control.read.filter(|_| !self.is_result);
            self.released_by |= bit(control.write) | bit(read);
            self.barrier = self.barrier.or(read).or(control.write);
        }
        self.guard = self.guard.filter(|guard| !facts.overwrites(guard.register));
        if facts.known { Continue(()) } else { Break(()) }
    }
}

/// The holds that an instruction takes.
fn holds(node: &Node) -> impl Iterator<Item = Hold> {
    let (facts, control) = (&node.facts, node.control);
    let queue = facts.traits.barriers.queue;
    let is_variable = !matches!(queue, Queue::Double | Queue::Own(_));
    // `@!PT` names no register, and never runs.
    let runs = !facts.conditional || facts.guard.is_some();
    let guard = facts.guard.filter(|guard| !facts.overwrites(guard.register));
    facts.accesses.iter().filter(move |_| runs).filter_map(move |access| {
        let is_result = access.writes();
        // An atomic's predicate tells of its address, and so is known once that has been read.
        let is_early = !is_result || facts.is("atomic") && access.span.overlaps(sass::PREDICATES);
        let read = control.read.filter(|_| is_early);
        let barrier = read.or(control.write);
        // Predicates and uniform registers are read at issue, unless a barrier says otherwise.
        let is_late = is_result
            || access.span.overlaps(sass::GENERAL)
            || access.span.overlaps(sass::UNIFORM)
                && read.is_some()
                && matches!(queue, Queue::Own(_));
        (is_late && (is_variable || barrier.is_some())).then(|| Hold {
            registers: access.span,
            is_result,
            queue,
            released_by: bit(read) | bit(control.write),
            barrier,
            guard,
        })
    })
}

pub fn check(program: &Program, drafts: &mut Drafts) {
    let mut follower = Follower::new(program);
    for (producer, node) in program.reachable() {
        for hold in holds(node) {
            follower.follow(producer, hold, |consumer, hold, later| {
                let node = &program.nodes[consumer];
                if hold.is_ended_by(node, *later) {
                    return Break(());
                }
                let Some((common, reads)) = hold.conflict(&node.facts) else {
                    return hold.pass(node, later);
                };
                let registers = program.files.name(common);
                let message = match (hold.is_result, reads) {
                    (true, true) => format!("{registers} is read before it has been written"),
                    (true, false) => format!("{registers} is overwritten while a write is pending"),
                    (false, _) => format!("{registers} is overwritten before it has been read"),
                };
                let fix = match (hold.barrier, hold.is_result) {
                    (Some(barrier), _) => format!("make the consumer wait for barrier {barrier}"),
                    (None, true) => "give the producer a write barrier, and wait for it".into(),
                    (None, false) => "give the producer a read barrier, and wait for it".into(),
                };
                let producer = Some(producer);
                let draft = Draft { kind: "missing-wait", producer, consumer, message, fix };
                drafts.add(draft, hold.barrier.unwrap_or(BARRIERS), reads.into());
                Break(())
            });
        }
    }
}
