//! Follows how deep execution-mask regions nest, from a spec's `+nest` tags and its `Depth` operand.

use crate::codec::Syntax;
use crate::family::{Instruction, Target};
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

/// The depth to show an instruction at, and the depth after it.
pub fn step(tables: &Tables, instruction: &Instruction, depth: u8) -> (u8, u8) {
    let is_depth = |kind: Kind| matches!(kind, Kind::Choice { node } if tables.str(tables.node(node).name) == "Depth");
    let operand = instruction.parts.iter().find(|part| is_depth(part.item.kind()));
    let levels: u8 = operand.and_then(|part| instruction.text_of(part).parse().ok()).unwrap_or(0);
    match instruction.tag(TAG) {
        Some("push") => (depth, depth.saturating_add(levels).min(MAX_DEPTH)),
        Some("pop") => (depth.saturating_sub(levels), depth.saturating_sub(levels)),
        Some("else") => (depth.saturating_sub(1), depth),
        _ => (depth, depth),
    }
}
