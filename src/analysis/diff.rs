//! Compares two builds of a function.
//!
//! Each instruction gets a key: its text without what moving code would change. The keys are aligned,
//! and then a branch counts as changed if its two targets do not correspond.

use std::ops::Range;
use std::sync::Arc;

use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::facts::{Facts, Flow};
use super::program::{Node, node_at, relocation_offsets};
use super::{Analyzer, Routine};
use crate::container::printable;
use crate::family::{Family, Instruction};

/// The length of a SASS control code and the space after it.
const CONTROL_CODE: usize = 22;

/// What two instructions may differ in and still be the same.
#[derive(Clone, Copy, Default)]
pub struct Ignore {
    pub registers: bool,
    pub control: bool,
}

/// A routine's instructions, ready to compare. It borrows nothing from the file.
#[derive(Default)]
pub struct Listing {
    text: String,
    lines: Vec<Line>,
}

struct Line {
    address: u64,
    shown: Range<usize>,
    key: Range<usize>,
    /// The line that it branches to.
    target: Option<u32>,
}

#[derive(Default, Serialize)]
pub struct Comparison {
    pub removed: usize,
    pub added: usize,
    pub hunks: Vec<Vec<HunkLine>>,
}

#[derive(Serialize)]
pub struct HunkLine {
    /// Its address in the old file, unless it was added.
    pub old: Option<u64>,
    /// Its address in the new file, unless it was removed.
    pub new: Option<u64>,
    pub text: String,
}

impl Analyzer<'_> {
    pub fn listing(&mut self, routine: &Routine, ignore: Ignore) -> Listing {
        let family = self.target.family();
        let nodes = self.nodes(routine);
        let addresses = address_constants(routine, &nodes, family);
        let mut listing = Listing::default();
        // Equal facts are one allocation, so their address stands for the instruction's bits.
        let mut keys: FxHashMap<(*const Facts, bool), String> = FxHashMap::default();
        for (index, node) in nodes.iter().enumerate().take(without_padding(&nodes)) {
            let mut shown = self.spell(routine, node.offset);
            let end = nodes.get(index + 1).map_or(routine.range.end, |next| next.offset);
            let target = node.target.and_then(|address| node_at(routine, &nodes, address));
            let offsets = relocation_offsets(family, node.offset, end - node.offset);
            let relocations = routine.section.relocations_in(offsets).iter();
            let symbols = relocations.map(|relocation| &*relocation.symbol.name);
            let callee =
                node.target.filter(|_| target.is_none()).and_then(|to| name_at(routine, to));
            let names: String =
                symbols.chain(callee).map(|name| format!(" <{}>", printable(name))).collect();
            let is_address = addresses.binary_search(&index).is_ok();
            let mut make_key =
                || key(&self.inspect(routine, node.offset), family, ignore, is_address);
            let key = match family {
                _ if !node.facts.known => None,
                // The template and the stop are not part of the facts.
                Family::Itanium => Some(make_key()),
                Family::Nvidia => {
                    let control = shown.get(..CONTROL_CODE).filter(|_| !ignore.control);
                    let key = keys.entry((Arc::as_ptr(&node.facts), is_address));
                    Some(format!("{}{}", control.unwrap_or(""), key.or_insert_with(make_key)))
                }
                _ if ignore.registers
                    || is_address
                    || node.target.is_some()
                    || !names.is_empty() =>
                {
                    let key = keys.entry((Arc::as_ptr(&node.facts), is_address));
                    Some(key.or_insert_with(make_key).clone())
                }
                _ => None,
            };
            shown += &names;
            let shown = listing.push(&shown);
            listing.lines.push(Line {
                address: routine.address_of(node.offset),
                key: shown.clone(),
                shown,
                target: target.map(|target| target as u32),
            });
            if let Some(key) = key {
                listing.lines[index].key = listing.push(&(key + &names));
            }
        }
        listing
    }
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
    let mut done = if family == Family::Nvidia { CONTROL_CODE } else { 0 };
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

impl Listing {
    fn push(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| &self.text[line.key.clone()])
    }

    /// What changed on the way to `new`, with `context` unchanged instructions around each change.
    pub fn compare(&self, new: &Listing, context: usize) -> Comparison {
        let partners = self.align(new);
        // Both sides in one sequence, with what was removed before what was added.
        let (mut rows, mut next) = (Vec::new(), 0);
        for (old, &partner) in partners.iter().enumerate() {
            if let Some(partner) = partner {
                rows.extend((next..partner).map(|added| (None, Some(added))));
                next = partner + 1;
            }
            rows.push((Some(old), partner));
        }
        rows.extend((next..new.len()).map(|added| (None, Some(added))));
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for at in (0..rows.len()).filter(|&at| rows[at].0.is_none() || rows[at].1.is_none()) {
            let around =
                at.saturating_sub(context)..(at + 1).saturating_add(context).min(rows.len());
            match ranges.last_mut() {
                Some(last) if around.start <= last.end => last.end = around.end,
                _ => ranges.push(around),
            }
        }
        let line = |&(old, added): &(Option<usize>, Option<usize>)| {
            let (old, added) = (old.map(|at| &self.lines[at]), added.map(|at| &new.lines[at]));
            let text = added.map(|line| &new.text[line.shown.clone()]);
            let text = text.or(old.map(|line| &self.text[line.shown.clone()])).unwrap_or_default();
            let address = |line: &Line| line.address;
            HunkLine { old: old.map(address), new: added.map(address), text: text.into() }
        };
        let kept = partners.iter().flatten().count();
        Comparison {
            removed: self.len() - kept,
            added: new.len() - kept,
            hunks: ranges.into_iter().map(|range| rows[range].iter().map(line).collect()).collect(),
        }
    }

    /// For each line, the same line in `new` if it is there.
    fn align(&self, new: &Listing) -> Vec<Option<usize>> {
        let mut partners: Vec<Option<usize>> = (0..self.len()).map(Some).collect();
        if !self.keys().eq(new.keys()) {
            let mut input = InternedInput::default();
            input.update_before(self.keys());
            input.update_after(new.keys());
            let mut diff = Diff::compute(Algorithm::Myers, &input);
            diff.postprocess_no_heuristic(&input);
            let mut kept = (0..new.len()).filter(|&at| !diff.is_added(at as u32));
            for (at, partner) in partners.iter_mut().enumerate() {
                *partner = if diff.is_removed(at as u32) { None } else { kept.next() };
            }
        }
        // A target may move among changed lines, but not past a line that both sides have.
        let kept: Vec<(usize, usize)> =
            partners.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?))).collect();
        for &(old, partner) in &kept {
            let from = self.lines[old].target.map(|to| kept.partition_point(|k| k.0 < to as usize));
            let to =
                new.lines[partner].target.map(|to| kept.partition_point(|k| k.1 < to as usize));
            if from != to {
                partners[old] = None;
            }
        }
        partners
    }
}
