//! AMD and AGX: a loaded register that is touched before a wait covers the load.
//!
//! A load raises a counter, and a wait holds until the counter is at most some number. Operations that
//! finish in order are covered once that many later ones have been issued; others only by a wait for 0.

use std::ops::ControlFlow::{Break, Continue};

use super::follow::Follower;
use super::{Draft, Drafts};
use crate::analysis::facts::immediate;
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::family::Instruction;

/// The counters that guard results, as the `counter` tag names them, with the wait that a fix spells.
/// The last two are AGX's groups.
const COUNTERS: [(&str, &str); 9] = [
    ("vm", "s_waitcnt vmcnt(#)"),
    ("lgkm", "s_waitcnt lgkmcnt(#)"),
    ("load", "s_wait_loadcnt #"),
    ("ds", "s_wait_dscnt #"),
    ("km", "s_wait_kmcnt #"),
    ("sample", "s_wait_samplecnt #"),
    ("bvh", "s_wait_bvhcnt #"),
    ("0", "wait 0"),
    ("1", "wait 1"),
];

fn counter_named(name: &str) -> Option<usize> {
    COUNTERS.iter().position(|(known, _)| *known == name)
}

/// A counter cannot pass this, so a wave stalls until the oldest operation is done.
fn capacity(counter: usize, is_gfx9: bool) -> u8 {
    match COUNTERS[counter].0 {
        "lgkm" if is_gfx9 => 15,
        "bvh" => 7,
        _ => 63,
    }
}

#[derive(Default)]
pub struct Traits {
    /// A bit for each counter that it raises.
    raises: u16,
    in_order: bool,
    /// The value that it waits for each counter to fall to.
    waits: [Option<u8>; COUNTERS.len()],
}

impl Traits {
    pub fn of(instruction: &Instruction) -> Traits {
        let mut traits =
            Traits { in_order: instruction.tag("unordered").is_none(), ..Traits::default() };
        let mut raised = instruction.tag("counter").unwrap_or_default();
        if let Some(bit) = instruction.tag("wait-bit").and_then(|bit| bit.parse::<u8>().ok()) {
            // A short instruction's missing bits read as zero.
            let set = usize::from(bit) < instruction.len * 8 && instruction.word.bit(bit.into());
            (raised, traits.in_order) = (if set { "1" } else { "0" }, false);
        }
        raised.split('/').filter_map(counter_named).for_each(|index| traits.raises |= 1 << index);
        let mut wait = |name: &str, value: i64| {
            if let Some(index) = counter_named(name) {
                traits.waits[index] = Some(value.clamp(0, 63) as u8);
            }
        };
        let number = || immediate(instruction).unwrap_or(0);
        match instruction.tag("waits") {
            None => {}
            Some("all") => COUNTERS.iter().for_each(|(name, _)| wait(name, 0)),
            Some("group") => wait(&number().to_string(), 0),
            Some("named") => {
                for operand in instruction.operands() {
                    let text = instruction.text_of(operand).trim_end_matches(')');
                    if let Some((name, Ok(value))) =
                        text.split_once("cnt(").map(|(name, value)| (name, value.parse()))
                    {
                        wait(name, value);
                    }
                }
            }
            // A byte for each counter, the last one lowest.
            Some(names) => (names.rsplit('/').zip(0..8))
                .for_each(|(name, byte)| wait(name, number() >> (8 * byte) & 63)),
        }
        traits
    }

    fn raises(&self, counter: usize) -> bool {
        self.raises >> counter & 1 == 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Load {
    result: Span,
    counter: usize,
    in_order: bool,
}

pub fn check(program: &Program, is_gfx9: bool, drafts: &mut Drafts) {
    let mut follower = Follower::new(program);
    for (producer, node) in program.reachable() {
        let traits = &node.facts.traits.counters;
        for counter in (0..COUNTERS.len()).filter(|&counter| traits.raises(counter)) {
            let capacity = capacity(counter, is_gfx9);
            for result in node.facts.writes() {
                let load = Load { result: result.span, counter, in_order: traits.in_order };
                // A path's progress is the number of operations that must finish after the load.
                follower.follow(producer, load, |consumer, load, later| {
                    let facts = &program.nodes[consumer].facts;
                    let traits = &facts.traits.counters;
                    if !facts.known || traits.waits[counter].is_some_and(|most| most <= *later) {
                        return Break(());
                    }
                    let queues = load.in_order && traits.in_order && traits.raises(counter);
                    for access in
                        facts.accesses.iter().filter(|access| !(queues && access.writes()))
                    {
                        let Some(common) = access.span.common(load.result) else { continue };
                        let verb = if access.reads() { "read" } else { "overwritten" };
                        let registers = program.files.name(common);
                        let wait = COUNTERS[counter].1.replace('#', &later.to_string());
                        let draft = Draft {
                            kind: "missing-wait",
                            producer: Some(producer),
                            consumer,
                            message: format!("{registers} is {verb} before its load has finished"),
                            fix: format!("put `{wait}` before the consumer"),
                        };
                        drafts.add(draft, counter as u8, capacity - *later);
                        return Break(());
                    }
                    *later += u8::from(queues);
                    if *later < capacity { Continue(()) } else { Break(()) }
                });
            }
        }
    }
}
