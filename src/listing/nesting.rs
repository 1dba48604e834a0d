//! Follows how deep execution-mask regions nest, from a spec's `+nest` tags and the last operand of the forms that have one.

use rustc_hash::FxHashMap;

use crate::codec::Syntax;
use crate::family::{Disassembler, Target};
use crate::spec::Word;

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
    pub fn effect(&mut self, bytes: &[u8], disassembler: &mut Disassembler) -> Effect {
        if self.0.len() > 1 << 16 {
            self.0.clear();
        }
        *self.0.entry(Word::load(bytes)).or_insert_with(|| {
            let instruction = disassembler.decode(bytes, 0, 0);
            let levels = instruction.operands().last().and_then(|operand| operand.number());
            let levels = levels.and_then(|levels| levels.try_into().ok()).unwrap_or(0);
            match instruction.tag(TAG) {
                Some("push") => Effect::Push(levels),
                Some("pop") => Effect::Pop(levels),
                Some("else") => Effect::Else,
                _ => Effect::None,
            }
        })
    }
}
