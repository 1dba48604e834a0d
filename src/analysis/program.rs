//! Decodes a routine into the form that every analysis reads.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Routine;
use super::facts::{Facts, Flow};
use super::graph::Graph;
use super::registers::Files;
use crate::codec::{Syntax, Text};
use crate::family::nvidia::Control;
use crate::family::{Disassembler, Family, Instruction, Target, itanium};
use crate::spec::Word;

/// More distinct instructions than this are not remembered.
const MOST_REMEMBERED: usize = 1 << 18;
const NO_CONTROL: Control = Control { stall: 0, yields: false, write: None, read: None, wait: 0 };

/// An instruction in its place.
pub struct Node {
    pub facts: Arc<Facts>,
    /// In the section.
    pub offset: usize,
    /// The code address that it names, unless the linker has yet to fill it in.
    pub target: Option<u64>,
    /// SASS only.
    pub control: Control,
    /// Itanium only: whether a stop follows.
    pub ends_group: bool,
}

pub struct Program<'a> {
    pub routine: &'a Routine<'a>,
    pub family: Family,
    pub files: Files,
    pub nodes: Vec<Node>,
    pub graph: Graph,
}

impl Program<'_> {
    pub fn address(&self, node: usize) -> u64 {
        self.routine.address_of(self.nodes[node].offset)
    }

    /// The offset at which an instruction ends.
    pub fn end_of(&self, node: usize) -> usize {
        self.nodes.get(node + 1).map_or(self.routine.range.end, |next| next.offset)
    }

    /// The instructions that can run, with their indices.
    pub fn reachable(&self) -> impl Iterator<Item = (usize, &Node)> {
        let blocks = self.graph.blocks.iter().filter(|block| block.is_reachable());
        blocks.flat_map(|block| block.nodes.clone()).map(|index| (index, &self.nodes[index]))
    }
}

/// The instruction that starts at an address.
pub fn node_at(routine: &Routine, nodes: &[Node], address: u64) -> Option<usize> {
    nodes.binary_search_by_key(&address, |node| routine.address_of(node.offset)).ok()
}

/// Analyses code for one target. It gets faster as it is used, so keep one for each thread.
pub struct Analyzer<'t> {
    pub(super) target: &'t Target,
    /// Finds lengths and facts.
    scanner: Disassembler<'t>,
    /// Spells instructions for the user.
    pub(super) printer: Disassembler<'t>,
    pub(super) text: Text,
    /// By an instruction's bits and length, and the wave size.
    remembered: FxHashMap<(Word, u8, bool), Arc<Facts>>,
}

impl<'t> Analyzer<'t> {
    pub fn new(target: &'t Target) -> Self {
        // The vendor's syntax is the quicker, but applegpu's misreads some operands.
        let syntax = if target.family() == Family::Agx { Syntax::Exact } else { Syntax::Vendor };
        Analyzer {
            target,
            scanner: Disassembler::new(target, syntax),
            printer: Disassembler::new(target, Syntax::Exact),
            text: Text::default(),
            remembered: FxHashMap::default(),
        }
    }

    pub(super) fn program<'a>(&mut self, routine: &'a Routine<'a>) -> Program<'a> {
        self.program_with_labels(routine, &[])
    }

    pub(super) fn program_with_labels<'a>(
        &mut self,
        routine: &'a Routine<'a>,
        labels: &[u64],
    ) -> Program<'a> {
        let family = self.target.family();
        let nodes = self.nodes(routine);
        let graph = Graph::new(routine, &nodes, labels);
        Program { routine, family, files: Files::of(family), nodes, graph }
    }

    pub(super) fn nodes(&mut self, routine: &Routine) -> Vec<Node> {
        let (family, section) = (self.target.family(), routine.section);
        let target = match routine.function {
            Some(function) => self.target.with_wave64(function.wave64),
            None => self.target.clone(),
        };
        self.scanner.set_context(&target);
        self.printer.set_context(&target);
        if self.remembered.len() > MOST_REMEMBERED {
            self.remembered.clear();
        }
        let wave64 = !target.context().value.is_zero();
        let control_bits = NO_CONTROL.cube().mask;
        let (code, base) = (&section.bytes[..routine.range.end], section.address);
        let (mut nodes, mut offset) = (Vec::new(), routine.range.start);
        while offset < code.len() {
            self.text.clear();
            let step = self.scanner.print(code, offset, base, &mut self.text);
            let mut word = match family {
                Family::Itanium => itanium::word(code, offset, base).0,
                _ => Word::load(&code[offset..]) & Word::low(8 * step.len as u32),
            };
            let mut control = NO_CONTROL;
            if family == Family::Nvidia {
                (control, word) = (Control::of(&word), word & !control_bits);
            }
            let key = if step.known { (word, step.len as u8, wave64) } else { Default::default() };
            let facts = self.remembered.entry(key).or_insert_with(|| {
                Arc::new(Facts::of(&self.scanner.inspect(code, offset, base), family))
            });
            let target = step.branch.map(|branch| branch.address);
            let target = target.or_else(|| long_jump(routine, &nodes, facts));
            nodes.push(Node {
                facts: facts.clone(),
                offset,
                target: target.filter(|_| !is_relocated(routine, family, offset, step.len)),
                control,
                ends_group: family == Family::Itanium && self.text.as_bytes().ends_with(b";;"),
            });
            offset += step.len;
        }
        nodes
    }

    /// The instruction at an offset in the routine that was decoded last, in the default syntax.
    pub(super) fn inspect(&mut self, routine: &Routine, offset: usize) -> Instruction<'t> {
        let section = routine.section;
        self.printer.inspect(&section.bytes[..routine.range.end], offset, section.address)
    }

    /// The text of that instruction, with a branch's target as an address.
    pub(super) fn spell(&mut self, routine: &Routine, offset: usize) -> String {
        let (code, base) = (&routine.section.bytes[..routine.range.end], routine.section.address);
        self.text.clear();
        let step = self.printer.print(code, offset, base, &mut self.text);
        let mut text = self.text.as_str().to_owned();
        if let Some(branch) = step.branch {
            text.replace_range(branch.span, &format!("{:#x}", branch.address));
        }
        text
    }
}

/// The offsets at which a relocation of this instruction may stand.
pub fn relocation_offsets(family: Family, offset: usize, len: usize) -> std::ops::Range<u64> {
    let (start, end) = match family {
        // A slot's relocation is at its bundle's offset plus its number.
        Family::Itanium => {
            let (bundle, within) = (offset - offset % 16, offset % 16);
            (bundle + within / 6, bundle + (within + len).div_ceil(6))
        }
        _ => (offset, offset + len),
    };
    start as u64..end as u64
}

fn is_relocated(routine: &Routine, family: Family, offset: usize, len: usize) -> bool {
    !routine.section.relocations_in(relocation_offsets(family, offset, len)).is_empty()
}

/// AMD code jumps far by getting the program counter, adding two halves of a distance and jumping there.
fn long_jump(routine: &Routine, before: &[Node], jump: &Facts) -> Option<u64> {
    let pair = jump.reads().next().filter(|_| jump.flow == Flow::Jump)?.span;
    let recent = before.iter().enumerate().rev().take(8);
    let mut writers = recent.filter(|(_, node)| node.facts.overwrites(pair));
    // RDNA4 sign-extends the counter first.
    let (_, low) = writers.nth(1)?;
    let (at, _) = writers.find(|(_, node)| node.facts.gets_pc)?;
    let relocated = is_relocated(routine, Family::Amd, low.offset, 8);
    let distance = low.facts.immediate.filter(|_| !relocated)? as i32;
    Some(routine.address_of(before.get(at + 1)?.offset).wrapping_add_signed(distance.into()))
}
