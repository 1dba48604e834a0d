//! Decodes a routine into a program, and spells its instructions.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Routine;
use super::amd::idioms::{PcRelative, long_jump};
use super::conventions::{self, Conventions};
use super::diff::Keys;
use super::facts::{Depth, Facts, Flow};
use super::graph::{Cuts, Graph};
use super::known_facts::{FactsKey, KnownFacts};
use super::nodes::{Junction, Nodes};
use super::nvidia::timing::Timing;
use super::program::Program;
use super::registers::Files;
use super::usage::Usage;
use crate::codec::{Length, Lengths, Syntax, Text};
use crate::family::{Disassembler, Framing, Identified, Target};

/// Analyses code for one target. It gets faster as it is used, so keep one for each thread.
pub struct Analyzer<'t> {
    pub(super) target: &'t Target,
    pub(super) conventions: &'static dyn Conventions,
    pub(super) framing: &'static Framing,
    files: Files,
    /// Read when it is first needed. Facts from before that lack their timing, and are dropped then.
    timing: Option<Arc<Timing>>,
    /// The registers that each called function needs, by a digest of its place and its code.
    pub(super) callees: FxHashMap<u64, Arc<Usage>>,
    pub(super) printer: Disassembler<'t>,
    pub(super) text: Text,
    known: KnownFacts,
    lengths: Box<Lengths>,
    /// What `diff` has made of the facts.
    pub(super) keys: Keys,
}

impl<'t> Analyzer<'t> {
    pub fn new(target: &'t Target) -> Self {
        Analyzer {
            target,
            conventions: conventions::of(target.family()),
            framing: target.family().framing(),
            files: Files::of(target),
            timing: None,
            callees: FxHashMap::default(),
            printer: Disassembler::new(target, Syntax::Exact),
            text: Text::default(),
            known: KnownFacts::default(),
            lengths: bytemuck::zeroed_box(),
            keys: Keys::default(),
        }
    }

    /// Whether it has seen so much code that it holds megabytes.
    pub fn is_heavy(&self) -> bool {
        self.printer.pieces_kept() > 5000
    }

    pub(super) fn program<'a>(&mut self, routine: &'a Routine<'a>) -> Program<'a> {
        self.program_with(routine, Cuts::Basic, Depth::Whole)
    }

    /// Nothing but for SASS. Call it before the program is decoded.
    pub(super) fn timing(&mut self) -> Option<Arc<Timing>> {
        if self.timing.is_none()
            && let Some(timing) = self.conventions.timing(self.target)
        {
            self.timing = Some(Arc::new(timing));
            self.forget();
        }
        self.timing.clone()
    }

    fn forget(&mut self) {
        self.known = KnownFacts::default();
        self.keys.clear();
    }

    pub(super) fn program_with<'a>(
        &mut self,
        routine: &'a Routine<'a>,
        cuts: Cuts,
        depth: Depth,
    ) -> Program<'a> {
        let nodes = self.nodes(routine, depth);
        let graph = Graph::new(routine, &nodes, cuts);
        Program {
            routine,
            conventions: self.conventions,
            framing: self.framing,
            files: self.files.clone(),
            nodes,
            graph,
        }
    }

    pub(super) fn nodes(&mut self, routine: &Routine, depth: Depth) -> Nodes {
        let target = match routine.function {
            Some(function) => self.target.with_wave64(function.wave64),
            None => self.target.clone(),
        };
        self.printer.set_context(&target);
        if self.known.is_full() {
            self.forget();
        }
        let (code, context) = (routine.code(), self.printer.context());
        let is_unframed = !self.framing.has_control && !self.framing.has_bundles;
        let (mut nodes, mut offset) = (Nodes::default(), routine.range.start);
        // Few instructions are shorter, and growing the columns would copy them.
        nodes.ids.reserve(routine.range.len() / 4);
        nodes.offsets.reserve(routine.range.len() / 4 + 1);
        while offset < code.len() {
            let first = code[offset..].first_chunk().filter(|_| is_unframed);
            let guessed = first.and_then(|&first| {
                let first = u64::from_le_bytes(first);
                let length = self.lengths.guess(first as u32 & self.framing.length_bits);
                let key = FactsKey::Short(length.identity(first, context));
                Some((self.known.recall(key, depth)?, length.bytes()))
            });
            let (id, len) =
                guessed.unwrap_or_else(|| self.read(routine, offset, depth, &mut nodes));
            nodes.ids.push(id);
            nodes.offsets.push(offset);
            offset += len;
        }
        nodes.offsets.push(routine.range.end);
        nodes.shared = self.known.end_routine();
        nodes.junctions = self.junctions(routine, &nodes);
        nodes
    }

    /// The number of the facts of the instruction at an offset, and its length. What the framing adds goes to `nodes`.
    #[inline(never)]
    fn read(
        &mut self,
        routine: &Routine,
        offset: usize,
        depth: Depth,
        nodes: &mut Nodes,
    ) -> (u32, usize) {
        let (code, context) = (routine.code(), self.printer.context());
        let long = |bits, len| FactsKey::Long(bits, len as u8, context != 0);
        let mut short = None;
        if let Some(Identified { bits, len, control, repeatable }) =
            self.printer.identify(code, offset)
        {
            if repeatable && len <= size_of::<u64>() {
                self.lengths.learn(bits.0[0] as u32 & self.framing.length_bits, Length::of(len));
                short = Some(FactsKey::Short(Length::of(len).identity(bits.0[0], context)));
            }
            let key = short.unwrap_or(long(bits, len));
            if let Some(id) = self.known.recall(key, depth) {
                nodes.controls.extend(self.framing.has_control.then_some(control));
                return (id, len);
            }
        }
        self.printer.decode(code, offset, routine.section.address);
        let found = self.printer.latest();
        let len = found.size();
        nodes
            .controls
            .extend(self.framing.has_control.then(|| found.control().unwrap_or_default()));
        nodes.stops.extend(self.framing.has_bundles.then(|| found.ends_group()));
        let key = match () {
            _ if !found.is_known() => long(Default::default(), 0),
            _ if self.framing.has_bundles => long(found.word, len),
            _ => short.unwrap_or_else(|| long(self.printer.deciding_bits(&found.word, len), len)),
        };
        let id = self.known.recall(key, depth).unwrap_or_else(|| {
            let timing = self.timing.as_deref();
            let facts = Facts::of(found, self.conventions, &self.files, timing, depth);
            self.known.add(key, depth, facts)
        });
        (id, len)
    }

    fn junctions(&mut self, routine: &Routine, nodes: &Nodes) -> Vec<Junction> {
        let is_junction = nodes.table(|facts| facts.names_code || facts.flow != Flow::Next);
        let junction = |node: usize| {
            let (facts, span) = (nodes.facts(node), nodes.span(node));
            let mut target = (facts.names_code)
                .then(|| self.printer.branch(routine.code(), span.start, routine.section.address))
                .flatten();
            if facts.flow == Flow::Jump && target.is_none() {
                target = match facts.reads().next() {
                    Some(through) => long_jump(routine, nodes, node, through.span),
                    None => PcRelative::at(routine, nodes, node).and_then(|found| found.address),
                };
            }
            target.take_if(|_| {
                routine.is_relocated(self.framing.relocation_offsets(span.start, span.len()))
            });
            let named = target.and_then(|address| nodes.find_near(node, routine, address));
            Junction { node, target, named }
        };
        is_junction.marked(0..nodes.len()).map(junction).collect()
    }

    /// The text of an instruction in the routine that was decoded last: in the default syntax, with a
    /// branch's target as an address.
    pub(super) fn spell(&mut self, routine: &Routine, offset: usize) -> Cow<'_, str> {
        self.text.clear();
        let step =
            self.printer.print(routine.code(), offset, routine.section.address, &mut self.text);
        let mut text = Cow::Borrowed(self.text.as_str());
        if let Some(branch) = step.branch {
            text.to_mut().replace_range(branch.span, &format!("{:#x}", branch.address));
        }
        text
    }
}
