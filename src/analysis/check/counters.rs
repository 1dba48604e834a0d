//! AMD and AGX: a loaded register that is touched, or a barrier that is reached, before a wait.
//!
//! An access raises a counter, and a wait holds until the counter is at most some number. Operations that
//! finish in order are covered once that many later ones have been issued; others only by a wait for 0.

use std::ops::ControlFlow::{self, Break, Continue};

use super::follow::{Follower, Pending};
use super::nearby::Nearby;
use super::{Draft, Drafts, Repair};
use crate::analysis::amd::registers as amd;
use crate::analysis::amd::wait_states::Chip;
use crate::analysis::facts::{self, Facts, Flow};
use crate::analysis::program::Program;
use crate::analysis::registers::Span;
use crate::family::Decoded;

/// A fence belongs to a barrier if it is among this many instructions after it.
const FENCE_REACH: usize = 8;
/// LDS offsets are compared in pages of this size.
const PAGE: u32 = 2048;

struct Counter {
    /// As the `counter` tag has it.
    name: &'static str,
    /// What a fix spells.
    wait: &'static str,
    /// Whether a load may overwrite an earlier one's register. RDNA4's count in order but write in any.
    writes_in_order: bool,
}

/// The last two are AGX's groups.
const COUNTERS: [Counter; 13] = [
    Counter { name: "vm", wait: "s_waitcnt vmcnt(#)", writes_in_order: true },
    Counter { name: "lgkm", wait: "s_waitcnt lgkmcnt(#)", writes_in_order: true },
    Counter { name: "vs", wait: "s_waitcnt_vscnt null, #", writes_in_order: true },
    Counter { name: "load", wait: "s_wait_loadcnt #", writes_in_order: false },
    Counter { name: "store", wait: "s_wait_storecnt #", writes_in_order: false },
    Counter { name: "ds", wait: "s_wait_dscnt #", writes_in_order: true },
    Counter { name: "km", wait: "s_wait_kmcnt #", writes_in_order: false },
    Counter { name: "sample", wait: "s_wait_samplecnt #", writes_in_order: false },
    Counter { name: "bvh", wait: "s_wait_bvhcnt #", writes_in_order: false },
    Counter { name: "exp", wait: "s_waitcnt expcnt(#)", writes_in_order: true },
    Counter { name: "x", wait: "s_wait_xcnt #", writes_in_order: false },
    Counter { name: "0", wait: "wait 0", writes_in_order: false },
    Counter { name: "1", wait: "wait 1", writes_in_order: false },
];

/// The fewest lines that wait for each of these counters to fall to its count.
pub fn wait_lines(mut waits: Vec<(u8, u8)>, has_own_waits: bool) -> Vec<String> {
    waits.sort_unstable();
    waits.dedup_by_key(|(counter, _)| *counter);
    let mut take = |name: &str| {
        let at =
            waits.iter().position(|&(counter, _)| COUNTERS[usize::from(counter)].name == name)?;
        Some(waits.remove(at).1)
    };
    let mut lines = Vec::new();
    if has_own_waits {
        lines.extend(take("exp").map(|count| format!("s_wait_expcnt {count}")));
        match (take("load"), take("ds")) {
            (Some(load), Some(shared)) => lines.push(format!(
                "s_wait_loadcnt_dscnt {:#x}",
                u16::from(load) << 8 | u16::from(shared)
            )),
            (load, shared) => {
                lines.extend(load.map(|count| format!("s_wait_loadcnt {count}")));
                lines.extend(shared.map(|count| format!("s_wait_dscnt {count}")));
            }
        }
    }
    let named: String = ["vm", "exp", "lgkm"]
        .iter()
        .filter_map(|name| Some(format!(" {name}cnt({})", take(name)?)))
        .collect();
    lines.extend((!named.is_empty()).then(|| format!("s_waitcnt{named}")));
    let own = waits.iter().map(|&(counter, count)| {
        COUNTERS[usize::from(counter)].wait.replace('#', &count.to_string())
    });
    lines.into_iter().chain(own).collect()
}

fn counter_named(name: &str) -> Option<usize> {
    COUNTERS.iter().position(|counter| counter.name == name)
}

/// A counter cannot pass this, so a wave stalls until the oldest operation is done.
fn capacity(counter: usize, is_gfx9: bool) -> u8 {
    match COUNTERS[counter].name {
        "lgkm" if is_gfx9 => 15,
        "bvh" | "exp" => 7,
        _ => 63,
    }
}

/// An access to memory that other waves can see.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    /// With the page of its offset.
    SharedStore(u8),
    SharedLoad,
    Global,
}

#[derive(Default)]
pub struct Traits {
    /// A bit for each counter that it raises.
    raises: u16,
    in_order: bool,
    /// What other waves may rely on it to have finished.
    access: Option<Access>,
    /// The page of its offset in LDS, if it has just one.
    page: Option<u8>,
    /// Whether its address may be in LDS or in other memory.
    pub is_generic: bool,
    /// Results keep their order only among loads of one sort: plain ones, samples, and ray tests.
    sort: u8,
    is_barrier: bool,
    is_fence: bool,
    /// The value that it waits for each counter to fall to.
    waits: [Option<u8>; COUNTERS.len()],
    /// A bit for each of those that has one.
    waited: u16,
}

impl Traits {
    pub fn of(instruction: &Decoded) -> Traits {
        let has = |tag| instruction.tag(tag).is_some();
        let space = instruction.tag("space");
        let kind = space.and_then(|_| instruction.tag("kind"));
        let (stores, loads) = (matches!(kind, Some("store" | "atomic")), kind == Some("load"));
        let offset = (space == Some("shared")).then(|| instruction.modifier("offset")).flatten();
        let page = offset.and_then(|offset| u32::try_from(offset.number()?).ok());
        let page = page.map(|offset| (offset / PAGE) as u8);
        let mut traits = Traits {
            page,
            in_order: !has("unordered"),
            access: match space {
                Some("shared") if stores => Some(Access::SharedStore(page.unwrap_or(0))),
                Some("shared") if loads => Some(Access::SharedLoad),
                Some("global") if stores || loads => Some(Access::Global),
                _ => None,
            },
            is_generic: space == Some("generic"),
            sort: match instruction.tag("unit") {
                Some("sampler") => 1,
                Some("ray") => 2,
                _ => 0,
            },
            is_barrier: has("barrier"),
            is_fence: has("fence"),
            ..Traits::default()
        };
        let mut raised = instruction.tag("counter").unwrap_or_default();
        if let Some(bit) = instruction.tag("wait-bit").and_then(|bit| bit.parse::<u8>().ok()) {
            // A short instruction's missing bits read as zero.
            let set = usize::from(bit) < instruction.size() * 8 && instruction.word.bit(bit.into());
            (raised, traits.in_order) = (if set { "1" } else { "0" }, false);
        }
        raised
            .split_terminator('/')
            .filter_map(counter_named)
            .for_each(|index| traits.raises |= 1 << index);
        let mut wait = |name: &str, value: i64| {
            if let Some(index) = counter_named(name) {
                traits.waits[index] = Some(value.clamp(0, 63) as u8);
                traits.waited |= 1 << index;
            }
        };
        let number = || instruction.immediate().unwrap_or(0);
        match instruction.tag("waits") {
            None => {}
            Some("all") => COUNTERS.iter().for_each(|counter| wait(counter.name, 0)),
            Some("group") => wait(&number().to_string(), 0),
            Some("named") => {
                for operand in instruction.operands() {
                    let name = operand.functions.first().and_then(|name| name.strip_suffix("cnt"));
                    if let Some((name, value)) = name.zip(operand.number()) {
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

    pub fn is_wait(&self) -> bool {
        self.waited != 0
    }

    pub fn empties(&self, counter: &str) -> bool {
        counter_named(counter).is_some_and(|counter| self.waits[counter] == Some(0))
    }

    pub fn waits_on(&self, counter: &str) -> bool {
        counter_named(counter).is_some_and(|counter| self.waits[counter].is_some())
    }

    pub fn waits_for_all(&self) -> bool {
        ["vm", "lgkm", "exp"].iter().all(|counter| self.empties(counter))
    }

    fn raises(&self, counter: usize) -> bool {
        self.raises >> counter & 1 == 1
    }
}

/// What most operations need to know of an instruction. They pass it far more often than they look at its facts.
struct Step {
    /// Of its registers.
    sieve: u64,
    /// The counters, as bits, on which it may end an operation or clash with one, whatever its registers.
    stops: u16,
    /// Those that it raises and lowers in its turn.
    queues: u16,
}

impl Step {
    fn of(facts: &Facts) -> Step {
        let traits = &facts.traits.counters;
        let stops_all = !facts.known || traits.is_barrier || facts.flow == Flow::Return;
        Step {
            sieve: facts.sieve(),
            stops: if stops_all { u16::MAX } else { traits.waited },
            queues: if traits.in_order { traits.raises } else { 0 },
        }
    }
}

/// What an operation leaves unfinished until its counter is waited for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unfinished {
    /// With the sort of its load.
    Result(Span, u8),
    /// An export has yet to read these.
    Source(Span),
    Access(Access),
}

impl Unfinished {
    fn sieve(self) -> u64 {
        match self {
            Unfinished::Result(span, _) | Unfinished::Source(span) => span.sieve(),
            Unfinished::Access(_) => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Operation {
    unfinished: Unfinished,
    counter: u8,
    in_order: bool,
    /// The number of operations that must finish after it.
    later: u8,
}

impl Pending for Operation {
    fn is_covered(&self, mut by: impl Iterator<Item = Self>) -> bool {
        by.any(|other| {
            other.later <= self.later && Operation { later: self.later, ..other } == *self
        })
    }
}

impl Operation {
    /// Before a barrier, any wait will do for an access: a pipeline leaves its newest stores pending on
    /// purpose, and which ones the other waves read is not known.
    fn is_ended_by(&self, traits: &Traits) -> bool {
        let is_access = matches!(self.unfinished, Unfinished::Access(_));
        traits.waits[usize::from(self.counter)].is_some_and(|most| most <= self.later || is_access)
    }

    /// What goes wrong if an instruction runs before it has finished.
    fn clash(&self, program: &Program, chip: Option<Chip>, consumer: usize) -> Option<Clash> {
        let facts = program.nodes.facts(consumer);
        let traits = &facts.traits.counters;
        let (result, sort) = match self.unfinished {
            Unfinished::Result(result, sort) => (result, sort),
            Unfinished::Source(source) => {
                let span = facts.writes().find_map(|access| access.span.common(source))?;
                return Some(Clash::Mistake(format!(
                    "{} is overwritten before it has been sent",
                    program.files.name(span)
                )));
            }
            Unfinished::Access(_) if !traits.is_barrier => return None,
            Unfinished::Access(access) => return access.at_barrier(program, chip, consumer),
        };
        // A flat load may be answered by either memory, but what comes from each is written in order.
        let (counter, is_next) = (
            &COUNTERS[usize::from(self.counter)],
            traits.in_order && !traits.is_generic && traits.raises(self.counter.into()),
        );
        let queues = is_next
            && (self.in_order || counter.name == "vm")
            && counter.writes_in_order
            && traits.sort == sort;
        let mut accesses = facts.accesses.iter().filter(|access| !(queues && access.writes()));
        let touched = accesses.find_map(|access| {
            Some((access.span.common(result)?, if access.reads() { "read" } else { "overwritten" }))
        });
        let is_replaced =
            |access: &facts::Access| access.span.common(result) == Some(result) && !access.reads();
        if touched.is_none()
            && queues
            && counter.name != "vm"
            && facts.writes().any(|access| access.span.overlaps(result) && !access.reads())
        {
            let message = format!(
                "LLVM would wait for {} here, though the two loads keep their order",
                program.files.name(result)
            );
            return Some(if facts.writes().any(is_replaced) {
                Clash::Doubt(message)
            } else {
                Clash::Aside(message)
            });
        }
        // A function waits when it starts, so only its return needs everything finished.
        let returns = facts.flow == Flow::Return && program.changes_function(consumer);
        let (registers, verb) = touched.or(returns.then_some((result, "left to the caller")))?;
        let name = program.files.name(registers);
        Some(Clash::Mistake(format!("{name} is {verb} before its load has finished")))
    }
}

enum Clash {
    Mistake(String),
    /// It takes addresses to tell whether it is one.
    Doubt(String),
    /// The same, where the operation goes on to matter.
    Aside(String),
}

impl Access {
    fn at_barrier(self, program: &Program, chip: Option<Chip>, barrier: usize) -> Option<Clash> {
        let message = |what| format!("other waves may pass the barrier before {what} has finished");
        Some(match self {
            Access::SharedStore(page) if is_for_another_buffer(program, barrier, page) => {
                let message = message("an access to LDS");
                Clash::Doubt(format!("{message}, though their offsets suggest another buffer"))
            }
            Access::SharedStore(_) => Clash::Mistake(message("an access to LDS")),
            Access::SharedLoad if is_fenced(program, barrier) => {
                Clash::Mistake(message("a load from LDS"))
            }
            // On later chips, compiled pipelines leave loads pending too.
            Access::SharedLoad if chip.is_some_and(|chip| chip <= Chip::Cdna1) => {
                Clash::Doubt(message("a load from LDS"))
            }
            Access::Global if is_fenced(program, barrier) => {
                Clash::Mistake(message("an access to global memory"))
            }
            Access::SharedLoad | Access::Global => return None,
        })
    }
}

/// Whether straight code leads to another barrier, and on the way only loads from LDS, at offsets far
/// from a store's page.
fn is_for_another_buffer(program: &Program, barrier: usize, page: u8) -> bool {
    let mut loads = false;
    for facts in program.nodes.facts_from(barrier + 1) {
        let traits = &facts.traits.counters;
        let is_far = traits.page.is_some_and(|other| other.abs_diff(page) > 1);
        match traits.access {
            _ if traits.is_barrier => return loads,
            _ if facts.flow != Flow::Next => break,
            Some(Access::SharedLoad) if is_far => loads = true,
            Some(Access::SharedLoad | Access::SharedStore(_)) => break,
            Some(Access::Global) | None => {}
        }
    }
    false
}

/// Whether a barrier orders global memory, as the fence after it shows. Where the waves of a workgroup
/// share one cache, they need neither the fence nor a wait.
fn is_fenced(program: &Program, barrier: usize) -> bool {
    let after = program.nodes.facts_from(barrier + 1);
    let mut waits = after.take_while(|facts| facts.is("sync")).take(FENCE_REACH);
    waits.any(|facts| facts.traits.counters.is_fence)
}

/// Visits what an instruction leaves unfinished.
fn for_each_operation(facts: &Facts, mut visit: impl FnMut(Operation)) {
    let traits = &facts.traits.counters;
    let mut raised = traits.raises;
    while raised != 0 {
        let counter = raised.trailing_zeros() as u8;
        raised &= raised - 1;
        let mut start = |unfinished| {
            visit(Operation { unfinished, counter, in_order: traits.in_order, later: 0 })
        };
        let counts_exports = COUNTERS[usize::from(counter)].name == "exp";
        // Only a direct load counts its result on the counter of exports.
        if counts_exports && !facts.is("load") {
            let sent = facts.reads().map(|access| access.span);
            let sent = sent.filter(|span| span.overlaps(amd::VECTOR) || span.overlaps(amd::EXEC));
            sent.map(Unfinished::Source).for_each(&mut start);
        } else {
            facts.writes().for_each(|access| start(Unfinished::Result(access.span, traits.sort)));
        }
        if let Some(access) = traits.access.filter(|_| !counts_exports) {
            start(Unfinished::Access(access));
        }
    }
}

/// Reports any clash with an instruction, and breaks if the operation need not be followed past that.
fn meet(
    program: &Program,
    chip: Option<Chip>,
    (producer, consumer): (usize, usize),
    operation: &Operation,
    drafts: &mut Drafts,
) -> ControlFlow<()> {
    let facts = program.nodes.facts(consumer);
    let (traits, Operation { counter, later, .. }) = (&facts.traits.counters, *operation);
    if !facts.known || operation.is_ended_by(traits) {
        return Break(());
    }
    let Some(clash) = operation.clash(program, chip, consumer) else {
        let is_past = traits.is_barrier && matches!(operation.unfinished, Unfinished::Access(_));
        return if is_past { Break(()) } else { Continue(()) };
    };
    let wait = Repair::Wait { counter, count: later };
    let draft =
        |message: String| Draft::inserting("missing-wait", consumer, message, wait).after(producer);
    match clash {
        Clash::Mistake(message) => drafts.keep(draft(message), counter, Some(u8::MAX - later)),
        Clash::Doubt(message) => drafts.warn(draft(message), counter),
        Clash::Aside(message) => {
            drafts.warn(draft(message), counter);
            return Continue(());
        }
    }
    Break(())
}

pub fn check(program: &Program, chip: Option<Chip>, drafts: &mut Drafts) {
    let steps = program.nodes.table(Step::of);
    let capacities: [u8; COUNTERS.len()] =
        std::array::from_fn(|counter| capacity(counter, chip.is_some()));
    // What one operation makes of each instruction.
    let judge = |Operation { unfinished, counter, in_order, .. }: Operation| {
        let (bit, capacity, steps) = (1 << counter, capacities[usize::from(counter)], &steps);
        let (sieve, queue) = (unfinished.sieve(), if in_order { bit } else { 0 });
        move |(producer, consumer), operation: &mut Operation, drafts: &mut Drafts| {
            let step: &Step = &steps[consumer];
            if step.stops & bit != 0 || step.sieve & sieve != 0 {
                meet(program, chip, (producer, consumer), operation, drafts)?;
            }
            operation.later += u8::from(step.queues & queue != 0);
            if operation.later < capacity { Continue(()) } else { Break(()) }
        }
    };
    // An access is wrong only at some barriers, and seldom waited for.
    let barriers = program.reachable_where(|facts| facts.traits.counters.is_barrier);
    let [follows_loads, follows_global] = [Access::SharedLoad, Access::Global]
        .map(|access| barriers.iter().any(|&at| access.at_barrier(program, chip, at).is_some()));
    // A load has both, and a search remembers only the last state to enter a block.
    let [mut accesses, mut registers] = [(); 2].map(|()| Nearby::new(&program.graph));
    let mut far = Vec::new();
    // The latest goes first, since the fewest operations have come after it.
    for producer in
        program.reachable_where(|facts| facts.traits.counters.raises != 0).into_iter().rev()
    {
        for_each_operation(program.nodes.facts(producer), |started| {
            let (is_followed, nearby) = match started.unfinished {
                Unfinished::Access(Access::SharedLoad) => (follows_loads, &mut accesses),
                Unfinished::Access(Access::Global) => (follows_global, &mut accesses),
                Unfinished::Access(_) => (!barriers.is_empty(), &mut accesses),
                _ => (true, &mut registers),
            };
            let judge = judge(started);
            if is_followed
                && !nearby.follow(producer, started, |at, own| judge((producer, at), own, drafts))
            {
                far.push((started, producer));
            }
        });
    }
    far.sort_unstable();
    let (mut judges, mut origins) = (Vec::new(), Vec::with_capacity(far.len()));
    for alike in far.chunk_by(|a, b| a.0 == b.0) {
        origins.extend(alike.iter().map(|&(operation, origin)| (judges.len(), origin, operation)));
        judges.push(judge(alike[0].0));
    }
    Follower::new(program).follow_groups(origins, |group, producer, consumer, operation| {
        judges[group]((producer, consumer), operation, drafts)
    });
}
