//! Gives each instruction of a routine its key.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::analyzer::relocation_offsets;
use crate::analysis::facts::Flow;
use crate::analysis::program::{Node, node_at};
use crate::analysis::{Analyzer, Routine};
use crate::container::printable;
use crate::family::nvidia::CONTROL_LEN;
use crate::family::{Family, Instruction};

/// What two instructions may differ in and still be the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ignore {
    pub registers: bool,
    pub control: bool,
}

/// Keys by the arguments of [`key`]. Equal facts are one allocation, whose address stands for the instruction.
pub type Keys = FxHashMap<(usize, Ignore, bool), String>;

/// A routine's instructions, ready to compare. It borrows nothing from the file.
#[derive(Default)]
pub struct Listing {
    text: String,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub address: u64,
    shown: Range<usize>,
    key: Range<usize>,
    /// The line that it branches to.
    pub target: Option<u32>,
}

impl Listing {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn shown(&self, line: &Line) -> &str {
        &self.text[line.shown.clone()]
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| &self.text[line.key.clone()])
    }

    fn push(&mut self, parts: [&str; 2]) -> Range<usize> {
        let start = self.text.len();
        self.text.extend(parts);
        start..self.text.len()
    }
}

impl Analyzer<'_> {
    pub fn listing(&mut self, routine: &Routine, ignore: Ignore) -> Listing {
        let family = self.target.family();
        let nodes = self.nodes(routine);
        let addresses = address_constants(routine, &nodes, family);
        let mut listing = Listing::default();
        for (index, node) in nodes.iter().enumerate().take(without_padding(&nodes)) {
            let target = node.target.and_then(|address| node_at(routine, &nodes, address));
            let names = symbols(routine, &nodes, index, family, target.is_none());
            let shown = listing.push([&self.spell(routine, node.offset), &names]);
            let is_address = addresses.binary_search(&index).is_ok();
            let has_holes =
                ignore.registers || is_address || node.target.is_some() || !names.is_empty();
            let mut make_key = || {
                let instruction =
                    self.printer.inspect(routine.code(), node.offset, routine.section.address);
                key(&instruction, family, ignore, is_address)
            };
            let key = match family {
                _ if !node.facts.known => shown.clone(),
                // The template and the stop are not part of the facts.
                Family::Itanium => listing.push([&make_key(), &names]),
                _ if has_holes || family == Family::Nvidia => {
                    let start = listing.text.len();
                    if family == Family::Nvidia && !ignore.control {
                        listing.text.extend_from_within(
                            shown.start..shown.end.min(shown.start + CONTROL_LEN),
                        );
                    }
                    let known =
                        self.keys.entry((Arc::as_ptr(&node.facts).addr(), ignore, is_address));
                    start..listing.push([known.or_insert_with(make_key), &names]).end
                }
                _ => shown.clone(),
            };
            let (address, target) = (routine.address_of(node.offset), target.map(|to| to as u32));
            listing.lines.push(Line { address, shown, key, target });
        }
        listing
    }
}

/// The symbols of an instruction's relocations, and of the function that it leads to if it `leaves`.
fn symbols(
    routine: &Routine,
    nodes: &[Node],
    index: usize,
    family: Family,
    leaves: bool,
) -> String {
    let node = &nodes[index];
    let end = nodes.get(index + 1).map_or(routine.range.end, |next| next.offset);
    let relocations =
        routine.section.relocations_in(relocation_offsets(family, node.offset, end - node.offset));
    let callee = node.target.filter(|_| leaves).and_then(|to| name_at(routine, to));
    let mut names = String::new();
    for name in relocations.iter().map(|relocation| &*relocation.symbol.name).chain(callee) {
        let _ = write!(names, " <{}>", printable(name));
    }
    names
}

/// How many instructions there are before the no-ops that align the next function.
fn without_padding(nodes: &[Node]) -> usize {
    let is_filler = |node: &&Node| {
        let facts = &node.facts;
        facts.known && facts.is("other") && facts.flow == Flow::Next && facts.accesses.is_empty()
    };
    let end = nodes.len() - nodes.iter().rev().take_while(is_filler).count();
    let ends_flow = |node: &Node| node.facts.flow != Flow::Next && !node.facts.conditional;
    if nodes[..end].last().is_some_and(ends_flow) { end } else { nodes.len() }
}

fn name_at<'a>(routine: &Routine<'a>, address: u64) -> Option<&'a str> {
    let functions = &routine.section.functions;
    let at = functions.binary_search_by_key(&address, |f| routine.address_of(f.range.start));
    Some(&functions[at.ok()?].name)
}

/// The instructions, in order, whose number is a code address or a distance from one.
fn address_constants(routine: &Routine, nodes: &[Node], family: Family) -> Vec<usize> {
    let mut found = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if node.facts.gets_pc {
            // AMD adds the halves of a distance to the program counter.
            let Some(pair) = node.facts.writes().next().map(|access| access.span) else { continue };
            let adds = |&at: &usize| {
                let facts = &nodes[at].facts;
                facts.immediate.is_some() && facts.reads().any(|read| read.span.overlaps(pair))
            };
            found.extend((index + 1..nodes.len()).take(6).filter(adds).take(2));
        } else if family == Family::Nvidia {
            // SASS loads the return address before a call, and offsets a computed jump by its own.
            let next = routine.address_of(node.offset).wrapping_add(16) as i64;
            let holds = |at: usize, value| nodes[at].facts.immediate == Some(value);
            match node.facts.flow {
                Flow::Call => found.extend((0..index).rev().take(32).find(|&at| holds(at, next))),
                Flow::Jump if holds(index, next.wrapping_neg()) => found.push(index),
                _ => {}
            }
        }
    }
    found.sort_unstable();
    found
}

/// The text without its addresses, what else is ignored, and a SASS control code.
fn key(instruction: &Instruction, family: Family, ignore: Ignore, is_address: bool) -> String {
    let mut holes: Vec<(Range<usize>, String)> = Vec::new();
    holes.extend(instruction.branch.iter().map(|branch| (branch.span.clone(), "<address>".into())));
    if is_address {
        let last = instruction.operands().last();
        holes.extend(last.map(|operand| (operand.span.clone(), "<address>".into())));
    }
    if ignore.registers {
        let numbered = instruction.registers.iter().filter(|register| register.first.is_some());
        holes.extend(numbered.map(|register| {
            let span = instruction.parts[register.part].span.clone();
            (span, format!("<{} {}>", register.count, register.file))
        }));
    }
    holes.sort_by_key(|(span, _)| span.start);
    let mut done = if family == Family::Nvidia { CONTROL_LEN } else { 0 };
    let mut key = String::new();
    for (span, filling) in holes {
        if span.start >= done && !span.is_empty() {
            key += &instruction.text[done..span.start];
            key += &filling;
            done = span.end;
        }
    }
    key += instruction.text.get(done..).unwrap_or_default();
    if ignore.control && family == Family::Nvidia { key.replace(".reuse", "") } else { key }
}
