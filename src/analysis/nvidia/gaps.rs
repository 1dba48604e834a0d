//! Measures the gaps that a compiler has left between dependent SASS instructions, for the solver.

use super::timing::{Classes, FILES, Order, Use};
use crate::analysis::facts::Flow;
use crate::analysis::{Analyzer, Routine};
use crate::family::nvidia::Control;

pub struct Gap {
    pub order: Order,
    pub file: String,
    pub classes: [String; 2],
    pub mnemonics: [String; 2],
    pub cycles: u32,
    /// Whether nothing but this pair can have asked for so many.
    pub is_tight: bool,
}

#[derive(Default)]
pub struct Schedule {
    /// The class and control code of each instruction that can run, and whether it orders others.
    pub instructions: Vec<(String, Control, bool)>,
    pub gaps: Vec<Gap>,
}

/// A use by an instruction that has no barrier.
struct Recent {
    made: Use<String>,
    mnemonic: String,
    /// Its instruction's place among those that do something.
    count: usize,
    issued: u32,
    may_set_barrier: bool,
}

impl Analyzer<'_> {
    /// Follows straight code only, and no further than `longest` cycles.
    pub fn observe_timing(
        &mut self,
        routine: &Routine,
        classes: &Classes,
        longest: u32,
    ) -> Schedule {
        let (program, mut schedule) = (self.program(routine), Schedule::default());
        for block in program.graph.blocks.iter().filter(|block| block.is_reachable()) {
            let (mut recent, mut clock, mut count): (Vec<Recent>, _, _) = (Vec::new(), 0, 0);
            for node in block.nodes.clone().map(|node| program.nodes.at(node)) {
                let (facts, control) = (node.facts, node.control);
                let decoded = self.printer.decoded(routine.code(), node.offset, 0);
                let mnemonic = decoded.mnemonic().unwrap_or("").to_owned();
                let (class, accesses) =
                    (classes.of(&decoded), if facts.runs() { &*facts.accesses } else { &[] });
                let uses = Classes::uses(&class, &decoded, accesses, str::to_owned);
                let class = class.trim_end_matches('/').to_owned();
                // After a wait, an instruction without a barrier may be covered by another one's.
                recent.retain(|use_| {
                    clock - use_.issued <= longest && !(use_.may_set_barrier && control.wait != 0)
                });
                let pairs =
                    recent.iter().flat_map(|first| uses.iter().map(move |second| (first, second)));
                let pairs = pairs.filter(|(first, second)| first.made.span.overlaps(second.span));
                let pairs: Vec<_> = pairs
                    .filter_map(|(a, b)| Some((Order::of(a.made.writes, b.writes)?, a, b)))
                    .collect();
                let reads = || pairs.iter().filter(|pair| pair.0 == Order::ReadAfterWrite);
                let is_bound_by_another = |first: &Recent, order: Order| {
                    let is_near = |other: &Recent| clock - other.issued <= 16;
                    let rewrites = || pairs.iter().any(|pair| pair.0 == Order::WriteAfterWrite);
                    order == Order::WriteAfterRead && rewrites()
                        || reads().any(|(_, other, second)| match order {
                            Order::ReadAfterWrite if other.count == first.count => {
                                second.class.ends_with("guard")
                                    && !first.made.span.overlaps(second.span)
                            }
                            _ => is_near(other) || other.count == first.count,
                        })
                };
                schedule.gaps.extend(pairs.iter().map(|&(order, first, second)| Gap {
                    order,
                    file: FILES[usize::from(second.file)].0.into(),
                    classes: [first.made.class.clone(), second.class.clone()],
                    mnemonics: [first.mnemonic.clone(), mnemonic.clone()],
                    cycles: clock - first.issued,
                    is_tight: first.count == count && !is_bound_by_another(first, order),
                }));
                count += usize::from(
                    !facts.accesses.is_empty() && facts.runs()
                        || decoded.tag("kind") == Some("sync"),
                );
                let is_replaced = |old: &Recent| {
                    uses.iter().any(|new| new.writes && new.span.overlaps(old.made.span))
                };
                recent.retain(|old| !is_replaced(old));
                let may_set_barrier =
                    decoded.tag("write-barrier").or(decoded.tag("read-barrier")).is_some();
                let is_queued =
                    may_set_barrier && decoded.tag("queue").is_some_and(|queue| queue != "double");
                if control.write.is_none() && control.read.is_none() && !is_queued {
                    let keep = |made| Recent {
                        made,
                        mnemonic: mnemonic.clone(),
                        count,
                        issued: clock,
                        may_set_barrier,
                    };
                    recent.extend(uses.into_iter().map(keep));
                }
                if control.stall == 0 || facts.flow != Flow::Next {
                    recent.clear();
                }
                clock += u32::from(control.stall);
                schedule.instructions.push((
                    class,
                    control,
                    facts.is("sync") || facts.is("control"),
                ));
            }
        }
        schedule
    }
}
