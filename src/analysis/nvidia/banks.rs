//! Instructions that read more registers from one bank than it can serve at once.

use super::registers as sass;
use crate::analysis::facts::Facts;
use crate::analysis::registers::Span;

/// From Volta on, a register's bank is its number's parity, and a bank serves two operands at once.
const BANKS: u16 = 2;
const PORTS: usize = 2;

/// The registers that an instruction reads, each with its operand's place.
fn sources(facts: &Facts) -> impl Iterator<Item = (Option<u8>, Span, bool)> {
    let general = facts
        .reads()
        .filter(|access| access.span.overlaps(sass::GENERAL) && access.span.len() == 1);
    general.map(|access| (access.operand, access.span, access.is_kept))
}

pub fn has_bank_conflict(facts: &Facts, before: Option<&Facts>) -> bool {
    let is_cached = |place, span| {
        before.is_some_and(|before| sources(before).any(|source| source == (place, span, true)))
    };
    let mut fetched: Vec<u16> = sources(facts)
        .filter(|&(place, span, _)| !is_cached(place, span))
        .map(|(_, span, _)| span.start)
        .collect();
    fetched.sort_unstable();
    fetched.dedup();
    (0..BANKS)
        .any(|bank| fetched.iter().filter(|&&register| register % BANKS == bank).count() > PORTS)
}
