//! Follows how deep execution-mask regions nest, from a spec's `+nest` tags and its `Depth` operand.

use rustc_hash::FxHashMap;

use crate::codec::Syntax;
use crate::family::{Disassembler, Target};
use crate::spec::Word;
use crate::spec::tables::{Kind, Tables};

const TAG: &str = "nest";
const MAX_DEPTH: u8 = 24;

/// For each form, whether it may change the depth. Empty where the listing is not indented.
pub fn applies(target: &Target, syntax: Syntax) -> Vec<bool> {
    let tables = target.tables();
    if syntax != Syntax::Exact
        || !tables.pairs.iter().any(|&[name, _]| name.of(tables.text) == TAG.as_bytes())
    {
        return Vec::new();
    }
    let tagged =
        |form: u32| tables.pairs(tables.facts(tables.rule(form)).tags).any(|(name, _)| name == TAG);
    (0..tables.header.forms).map(tagged).collect()
}

#[derive(Clone, Copy)]
pub enum Effect {
    Push(u8),
    Pop(u8),
    Else,
    None,
}

impl Effect {
    /// The depth to show the instruction at, and the depth after it.
    pub fn apply(self, depth: u8) -> (u8, u8) {
        match self {
            Effect::Push(levels) => (depth, depth.saturating_add(levels).min(MAX_DEPTH)),
            Effect::Pop(levels) => (depth.saturating_sub(levels), depth.saturating_sub(levels)),
            Effect::Else => (depth.saturating_sub(1), depth),
            Effect::None => (depth, depth),
        }
    }
}

/// The effects of the instructions seen so far.
#[derive(Default)]
pub struct Effects(FxHashMap<Word, Effect>);

impl Effects {
    pub fn effect(
        &mut self,
        bytes: &[u8],
        disassembler: &mut Disassembler,
        tables: &Tables,
    ) -> Effect {
        if self.0.len() > 1 << 16 {
            self.0.clear();
        }
        *self.0.entry(Word::load(bytes)).or_insert_with(|| {
            let instruction = disassembler.inspect(bytes, 0, 0);
            let is_depth = |kind: Kind| matches!(kind, Kind::Choice { node } if tables.node(node).name.of(tables.text) == b"Depth");
            let operand = instruction.parts.iter().find(|part| is_depth(part.item.kind()));
            let levels = operand.and_then(|part| instruction.text_of(part).parse().ok()).unwrap_or(0);
            match disassembler.decoded(bytes, 0, 0).tag(TAG) {
                Some("push") => Effect::Push(levels),
                Some("pop") => Effect::Pop(levels),
                Some("else") => Effect::Else,
                _ => Effect::None,
            }
        })
    }
}
