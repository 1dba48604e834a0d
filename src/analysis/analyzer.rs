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
use super::nvidia::timing::Timing;
use super::program::{Node, Program};
use super::registers::Files;
use super::usage::Usage;
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Framing, Target};
use crate::spec::Word;

/// Past this many distinct instructions, they are forgotten before the next routine.
const MOST_REMEMBERED: usize = 100_000;
/// No more than this many are remembered within a routine.
const MOST_IN_ROUTINE: usize = 200_000;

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
    /// By an instruction's bits and length, and the wave size.
    remembered: FxHashMap<(Word, u8, bool, Depth), Arc<Facts>>,
    /// What `diff` has made of those.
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
            remembered: FxHashMap::default(),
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
        self.remembered.clear();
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

    pub(super) fn nodes(&mut self, routine: &Routine, depth: Depth) -> Vec<Node> {
        let target = match routine.function {
            Some(function) => self.target.with_wave64(function.wave64),
            None => self.target.clone(),
        };
        self.printer.set_context(&target);
        if self.remembered.len() > MOST_REMEMBERED {
            self.forget();
        }
        let wave64 = !target.context().value.is_zero();
        let (code, base) = (routine.code(), routine.section.address);
        let (mut nodes, mut offset) = (Vec::new(), routine.range.start);
        while offset < code.len() {
            let known = self.printer.identify(code, offset).and_then(|(word, len, control)| {
                let facts = self.remembered.get(&(word, len as u8, wave64, depth))?;
                Some((facts.clone(), len, control))
            });
            let (mut node, len) = match known {
                Some((facts, len, control)) => {
                    let target = if facts.names_code {
                        self.printer.branch(code, offset, base)
                    } else {
                        None
                    };
                    (Node { facts, offset, target, control, ends_group: false }, len)
                }
                None => self.decode(routine, offset, wave64, depth),
            };
            if node.facts.flow == Flow::Jump && node.target.is_none() {
                node.target = match node.facts.reads().next() {
                    Some(through) => long_jump(routine, &nodes, through.span),
                    None => PcRelative::at(routine, std::slice::from_ref(&node), 0)
                        .and_then(|found| found.address),
                };
            }
            node.target
                .take_if(|_| routine.is_relocated(self.framing.relocation_offsets(offset, len)));
            nodes.push(node);
            offset += len;
        }
        nodes.shrink_to_fit();
        nodes
    }

    /// The instruction at an offset, and its length.
    fn decode(
        &mut self,
        routine: &Routine,
        offset: usize,
        wave64: bool,
        depth: Depth,
    ) -> (Node, usize) {
        self.printer.decode(routine.code(), offset, routine.section.address);
        let found = self.printer.latest();
        let (len, control) = (found.size(), found.control());
        let word = match self.framing.has_bundles {
            true => found.word,
            false => self.printer.deciding_bits(&found.word, len),
        };
        let (word, known_len) = if found.is_known() { (word, len) } else { Default::default() };
        let key = (word, known_len as u8, wave64, depth);
        let facts = self.remembered.get(&key).cloned().unwrap_or_else(|| {
            let facts = Arc::new(Facts::of(
                found,
                self.conventions,
                &self.files,
                self.timing.as_deref(),
                depth,
            ));
            if self.remembered.len() < MOST_IN_ROUTINE {
                self.remembered.insert(key, facts.clone());
            }
            facts
        });
        let (target, ends_group) = (found.branch(), found.ends_group());
        (Node { facts, offset, target, control: control.unwrap_or_default(), ends_group }, len)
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
