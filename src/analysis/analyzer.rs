//! Decodes a routine into a program, and spells its instructions.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Routine;
use super::diff::Keys;
use super::facts::{Depth, Facts, Flow};
use super::graph::{Cuts, Graph};
use super::idioms::{PcRelative, long_jump};
use super::program::{Node, Program};
use super::registers::Files;
use super::timing::Timing;
use super::usage::Usage;
use crate::codec::{Syntax, Text};
use crate::family::{Decoded, Disassembler, Family, Target};
use crate::spec::Word;

/// Past this many distinct instructions, they are forgotten before the next routine.
const MOST_REMEMBERED: usize = 100_000;
/// No more than this many are remembered within a routine.
const MOST_IN_ROUTINE: usize = 200_000;

/// Analyses code for one target. It gets faster as it is used, so keep one for each thread.
pub struct Analyzer<'t> {
    pub(super) target: &'t Target,
    files: Files,
    /// Read when it is first needed. Facts from before that lack their timing, and are dropped then.
    timing: Option<Arc<Timing>>,
    /// The registers that each called function needs, by a digest of its place and its code.
    pub(super) callees: FxHashMap<u64, Arc<Usage>>,
    pub(super) decoded: Decoded,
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
            files: Files::of(target),
            timing: None,
            callees: FxHashMap::default(),
            decoded: Decoded::default(),
            printer: Disassembler::new(target, Syntax::Exact),
            text: Text::default(),
            remembered: FxHashMap::default(),
            keys: Keys::default(),
        }
    }

    pub fn target(&self) -> &'t Target {
        self.target
    }

    /// Whether it has seen so much code that it holds megabytes.
    pub fn is_heavy(&self) -> bool {
        self.printer.pieces_made() > 5000
    }

    pub(super) fn program<'a>(&mut self, routine: &'a Routine<'a>) -> Program<'a> {
        self.program_with(routine, Cuts::Basic, Depth::Whole)
    }

    /// Nothing but for SASS. Call it before the program is decoded.
    pub(super) fn timing(&mut self) -> Option<Arc<Timing>> {
        if self.timing.is_none() && self.target.family() == Family::Nvidia {
            self.timing = Some(Arc::new(Timing::of(self.target)));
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
        let family = self.target.family();
        let nodes = self.nodes(routine, depth);
        let graph = Graph::new(routine, &nodes, cuts);
        Program { routine, family, files: self.files.clone(), nodes, graph }
    }

    pub(super) fn nodes(&mut self, routine: &Routine, depth: Depth) -> Vec<Node> {
        let family = self.target.family();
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
            node.target.take_if(|_| is_relocated(routine, family, offset, len));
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
        let (found, family) = (&mut self.decoded, self.printer.family());
        self.printer.decode(routine.code(), offset, routine.section.address, found);
        let (len, control) = (found.size(), found.control());
        let word = match family {
            Family::Itanium => found.word,
            _ => self.printer.deciding_bits(&found.word, len),
        };
        let (word, known_len) = if found.is_known() { (word, len) } else { Default::default() };
        let key = (word, known_len as u8, wave64, depth);
        let facts = self.remembered.get(&key).cloned().unwrap_or_else(|| {
            let facts =
                Arc::new(Facts::of(found, family, &self.files, self.timing.as_deref(), depth));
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

pub fn is_relocated(routine: &Routine, family: Family, offset: usize, len: usize) -> bool {
    !routine.section.relocations_in(relocation_offsets(family, offset, len)).is_empty()
}
