//! How many registers an operand spans, by the modifiers that decide it: `.64x128x16.F32` takes 64.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::bits::Bits;
use super::fields::{Found, Layout, Source};
use super::model::{Purpose, Span};
use super::spell::{Speller, without_separators};
use super::values::MAX_SELECTOR_BITS;
use crate::spec::Cube;

/// Nothing if the count is fixed, or if two counts have one spelling.
pub fn spans(speller: &Speller, layout: &Layout, field: &Found) -> Vec<Span> {
    let (Purpose::Operand, Source::Item(item, known)) = (field.purpose, field.source) else {
        return Vec::new();
    };
    let open = Bits(speller.shape(item).widths & !known.mask);
    if !(1..=MAX_SELECTOR_BITS).contains(&open.0.count()) {
        return Vec::new();
    }
    let deciding = layout
        .fields_and_constraints()
        .filter(|other| other.purpose != Purpose::Operand && !(other.bits & open.0).is_zero());
    let spell = |other: &Found, bits: &Cube| match other.source {
        Source::Item(item, known) => {
            let text = speller.text(item, &known.or_else(bits))?;
            // A modifier that other bits still leave open has no part in the count.
            Some(if text.contains(['{', '<']) { String::new() } else { text })
        }
        _ => Some(String::new()),
    };
    let (mut counts, mut spans) = (FxHashMap::default(), BTreeMap::<u32, Vec<String>>::new());
    for bits in (0..1 << open.0.count()).map(|value| open.holding(value)) {
        let text: Option<String> = deciding.clone().map(|other| spell(other, &bits)).collect();
        let registers = speller.registers(item, &known.or_else(&bits));
        let count = registers
            .first()
            .and_then(|(register, known)| speller.counts(register, known).pop_first());
        let Some((text, count)) = text.zip(count) else { continue };
        match counts.insert(text.clone(), count) {
            None => spans.entry(count).or_default().push(without_separators(&text).into()),
            Some(other) if other != count => return Vec::new(),
            Some(_) => {}
        }
    }
    spans.into_iter().map(|(registers, modifiers)| Span { registers, modifiers }).collect()
}
