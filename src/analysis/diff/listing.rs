//! Gives each instruction of a routine its key.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::facts::{Depth, Facts, Flow};
use crate::analysis::nodes::{Node, Nodes};
use crate::analysis::{Analyzer, Routine};
use crate::container::Referent;
use crate::display::printable;
use crate::family::{Framing, Traced};

/// Data without a name is known by this many of its first bytes.
const TELLING_BYTES: usize = 256;

/// What two instructions may differ in and still be the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ignore {
    /// Which registers of a file they use.
    pub registers: bool,
    /// SASS control codes and `.reuse` flags.
    pub control: bool,
}

/// Keys by the arguments of [`key`]. Equal facts are one allocation, whose address stands for the instruction
/// as long as it is held here.
pub type Keys = FxHashMap<(usize, Ignore, bool), (Arc<Facts>, String)>;

/// A routine's instructions and then its constants, ready to compare. It borrows nothing from the file.
#[derive(Default)]
pub struct Listing {
    text: String,
    pub(super) lines: Vec<Line>,
    instructions: usize,
    /// Each line that names a place in the routine, and the line there, in order.
    targets: Vec<(u32, u32)>,
}

pub(super) struct Line {
    pub address: u64,
    shown: Range<usize>,
    key: Range<usize>,
}

impl Listing {
    pub fn instructions(&self) -> usize {
        self.instructions
    }

    /// Equal for two listings that compare as the same.
    pub fn digest(&self) -> md5::Digest {
        let mut context = md5::Context::new();
        self.keys().for_each(|key| [key, "\n"].into_iter().for_each(|part| context.consume(part)));
        self.targets
            .iter()
            .for_each(|&(from, to)| context.consume(bytemuck::bytes_of(&[from, to])));
        context.finalize()
    }

    pub(super) fn targets(&self, line: usize) -> impl Iterator<Item = usize> {
        let first = self.targets.partition_point(|&(from, _)| (from as usize) < line);
        let own = self.targets[first..].iter().take_while(move |&&(from, _)| from as usize == line);
        own.map(|&(_, to)| to as usize)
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

    /// Adds a line for each word of a cubin's constants. An entry of a jump table counts as a branch.
    fn add_constants(&mut self, routine: &Routine, nodes: &Nodes) {
        let (Some(object), section) = (routine.object, routine.section) else { return };
        let tables = section.jump_tables.iter();
        let entries: FxHashSet<u64> = tables.flat_map(|table| table.targets.clone()).collect();
        for bank in object.constant_banks(section).filter(|_| routine.range.start == 0) {
            for (address, word) in (0..).step_by(4).zip(bank.bytes.as_chunks().0) {
                let number = u64::from(u32::from_le_bytes(*word));
                let place = entries.get(&number).map(|&to| section.address.wrapping_add(to));
                let target = place.and_then(|place| nodes.find(routine, place));
                let shown = self.push([&format!(".long {number:#010x}"), " <constant>"]);
                let key = target.map_or(shown.clone(), |_| self.push([".long ", "<address>"]));
                self.targets.extend(target.map(|to| (self.lines.len() as u32, to as u32)));
                self.lines.push(Line { address, shown, key });
            }
        }
    }
}

impl Analyzer<'_> {
    pub fn listing(&mut self, routine: &Routine, ignore: Ignore) -> Listing {
        let framing = self.framing;
        let nodes = self.nodes(routine, Depth::Outline);
        let constants = |index| self.conventions.address_constants(routine, &nodes, index);
        let addresses: FxHashMap<_, _> = (0..nodes.len()).flat_map(constants).collect();
        let mut listing = Listing::default();
        for (index, node) in nodes.iter().enumerate().take(without_padding(&nodes)) {
            let computed = addresses.get(&index);
            let named = nodes.target(index);
            let place = named.or(computed.copied().flatten());
            let target = place.and_then(|address| nodes.find(routine, address));
            let names =
                symbols(routine, &nodes, index, framing, place.filter(|_| target.is_none()));
            let shown = listing.push([&self.spell(routine, node.offset), &names]);
            let is_address = computed.is_some();
            let has_holes = ignore.registers || is_address || named.is_some() || !names.is_empty();
            let mut make_key = || {
                let instruction =
                    self.printer.inspect(routine.code(), node.offset, routine.section.address);
                key(&instruction, framing, ignore, is_address)
            };
            let key = match node.facts.known {
                // The template and the stop are not part of the facts.
                true if framing.has_bundles => listing.push([&make_key(), &names]),
                true if has_holes || framing.has_control => {
                    let start = listing.text.len();
                    if !ignore.control {
                        listing.text.extend_from_within(
                            shown.start..shown.end.min(shown.start + framing.control_len()),
                        );
                    }
                    let facts = &nodes.shared[nodes.ids[index] as usize];
                    let known = self.keys.entry((Arc::as_ptr(facts).addr(), ignore, is_address));
                    let (_, key) = known.or_insert_with(|| (facts.clone(), make_key()));
                    start..listing.push([key, &names]).end
                }
                _ => shown.clone(),
            };
            let entries = nodes.table_entries(routine, index).into_iter().flatten();
            let targets = target.into_iter().chain(entries);
            listing.targets.extend(targets.map(|to| (index as u32, to as u32)));
            listing.lines.push(Line { address: routine.address_of(node.offset), shown, key });
        }
        listing.instructions = listing.lines.len();
        listing.add_constants(routine, &nodes);
        listing
    }
}

/// The symbols of an instruction's relocations, and what lies at the place `outside` that it names.
fn symbols(
    routine: &Routine,
    nodes: &Nodes,
    index: usize,
    framing: &Framing,
    outside: Option<u64>,
) -> String {
    let span = nodes.span(index);
    let relocations =
        routine.section.relocations_in(framing.relocation_offsets(span.start, span.len()));
    let mut names = String::new();
    for relocation in relocations {
        let _ = write!(names, " <{}>", printable(&relocation.symbol.name));
    }
    if let Some(address) = outside {
        let _ = write!(names, " <{}>", name_at(routine, address));
    }
    names
}

/// How many instructions there are before the no-ops that align the next function.
fn without_padding(nodes: &Nodes) -> usize {
    let is_filler = |node: &Node| {
        let facts = node.facts;
        facts.known && facts.is("other") && facts.flow == Flow::Next && facts.accesses.is_empty()
    };
    let end = nodes.len() - nodes.iter().rev().take_while(is_filler).count();
    let ends_flow = |node: Node| node.facts.flow != Flow::Next && !node.facts.conditional;
    if end > 0 && ends_flow(nodes.at(end - 1)) { end } else { nodes.len() }
}

/// What tells a place outside the routine from others, wherever the linker has put it.
fn name_at(routine: &Routine, address: u64) -> String {
    let functions = &routine.section.functions;
    let at = functions.binary_search_by_key(&address, |f| routine.address_of(f.range.start));
    if let Ok(at) = at {
        return printable(&functions[at].name).into();
    }
    let linked = routine.object.filter(|_| routine.section.address != 0);
    match linked.and_then(|object| object.referent(address)) {
        Some(Referent::Symbol(name, 0)) => printable(name).into(),
        Some(Referent::Symbol(name, offset)) => format!("{}+{offset:#x}", printable(name)),
        Some(Referent::Pointer(name)) => format!("address of {}", printable(name)),
        Some(Referent::Unnamed(section, bytes)) => {
            let mut crc = flate2::Crc::new();
            crc.update(&bytes[..bytes.len().min(TELLING_BYTES)]);
            format!("{}, checksum {:08x}", printable(section), crc.sum())
        }
        None => format!("{address:#x}"),
    }
}

/// The text without its addresses, what else is ignored, and a SASS control code.
fn key(instruction: &Traced, framing: &Framing, ignore: Ignore, is_address: bool) -> String {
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
    let mut done = framing.control_len();
    let mut key = String::new();
    for (span, filling) in holes {
        if span.start >= done && !span.is_empty() {
            key += &instruction.text[done..span.start];
            key += &filling;
            done = span.end;
        }
    }
    key += instruction.text.get(done..).unwrap_or_default();
    if ignore.control && framing.has_control { key.replace(".reuse", "") } else { key }
}
