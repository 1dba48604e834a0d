//! Sorts SASS instructions by the queue that they pass through, and by what they wait for.

use super::copies::Part;
use crate::analysis::facts::{Access, mnemonic_id};
use crate::family::{Decoded, OperandKind, Term};

pub const BARRIERS: u8 = 6;

/// A unit that takes its instructions in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    Shared,
    Global,
    Texture,
    Constant,
    /// Constant loads into uniform registers.
    Uniform,
    Special,
    /// It has a fixed latency on the chips that are made for double precision.
    Double,
    /// Other instructions keep their order only with those of the same mnemonic, which this stands for.
    Own(u64),
}

impl Queue {
    /// These queues read their sources in one order, though each answers in its own.
    pub fn is_memory(self) -> bool {
        matches!(self, Queue::Shared | Queue::Global)
    }
}

impl Default for Queue {
    fn default() -> Queue {
        Queue::Own(0)
    }
}

#[derive(Default)]
pub struct Traits {
    pub queue: Queue,
    /// Whether its result comes in its turn among those of its queue that do too.
    pub answers_in_order: bool,
    pub is_block_barrier: bool,
    /// Whether it sets up a barrier in shared memory, which a block barrier then shows to other warps.
    pub sets_up: bool,
    /// Whether it holds the warp until the memory queues have read their sources.
    pub drains: bool,
    /// Whether its barrier stands for the memory accesses before it.
    pub is_fence: bool,
    /// Whether it must not start before an earlier fence has finished.
    pub is_fenced: bool,
    /// Its part in the copies to shared memory.
    pub part: Part,
    /// A barrier, and how many of its newest instructions may stay pending.
    pub counted_wait: Option<(u8, u8)>,
    /// The barriers, as bits, that it waits for beside those in its control code.
    pub waits: u8,
}

impl Traits {
    pub fn of(instruction: &Decoded, accesses: &[Access]) -> Traits {
        let has = |tag| instruction.tag(tag).is_some();
        let queue = match instruction.tag("queue") {
            Some("shared") => Queue::Shared,
            Some("global") => Queue::Global,
            Some("texture") => Queue::Texture,
            Some("constant") => Queue::Constant,
            Some("uniform") => Queue::Uniform,
            Some("special") => Queue::Special,
            Some("double") => Queue::Double,
            _ => Queue::Own(mnemonic_id(instruction)),
        };
        let sets_up = instruction.tag("kind") == Some("sync") && instruction.has("EXCH");
        let goes_on = || instruction.has("DEFER_BLOCKING") || instruction.has("ARV");
        let part = match (instruction.tag("kind"), instruction.tag("space")) {
            _ if has("commits") => Part::Commits,
            // ptxas pads with loads that have no result.
            (Some("load"), Some("shared")) if accesses.iter().any(Access::writes) => Part::Reads,
            (Some("store" | "atomic"), Some("shared" | "generic")) => Part::Supplies,
            (Some("sync"), _) if queue == Queue::Shared => Part::Supplies,
            _ if instruction.tag("flow") == Some("call") => Part::Supplies,
            _ => Part::None,
        };
        // ptxas relies on no order among the loads that may miss a cache, but for textures.
        let answers_in_order = match queue {
            Queue::Global => {
                instruction.has("STRONG") && (instruction.has("SM") || instruction.has("CTA"))
            }
            _ => !matches!(queue, Queue::Constant | Queue::Uniform),
        };
        let mut traits = Traits {
            part,
            queue,
            answers_in_order,
            is_block_barrier: has("drains"),
            sets_up,
            drains: has("drains") && !goes_on(),
            is_fence: has("fence"),
            is_fenced: has("fenced") && !sets_up
                || matches!(instruction.tag("space"), Some("global" | "generic")),
            ..Traits::default()
        };
        if instruction.tag("waits") == Some("barriers") {
            // As in `DEPBAR.LE SB0, 0x1, {2,1}`. A count in a register is taken to be enough.
            let barrier = |number: i64| u8::try_from(number).ok().filter(|&b| b < BARRIERS);
            let (mut counted, mut count) = (None, 0);
            for operand in instruction.operands() {
                match operand.name().and_then(|name| name.strip_prefix("SB")) {
                    Some(digit) => counted = digit.parse().ok().and_then(barrier),
                    None if operand.text.starts_with('{') => {
                        let listed =
                            operand.terms.iter().filter_map(Term::number).filter_map(barrier);
                        listed.for_each(|barrier| traits.waits |= 1 << barrier);
                    }
                    None if operand.kind == OperandKind::Number => {
                        count = operand.number().unwrap_or(0) as u8
                    }
                    None => {}
                }
            }
            match (counted, count) {
                (Some(barrier), 0) => traits.waits |= 1 << barrier,
                (barrier, count) => traits.counted_wait = barrier.zip(Some(count)),
            }
        }
        traits
    }
}
