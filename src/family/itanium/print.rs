//! Prints a bundle a slot at a time. As in objdump, the slots count as starting at bytes 0, 6 and 12.

use super::bundle::{BUNDLE_LEN, Bundle, SLOT_BITS, SLOT_MASK, Unit};
use super::slot::spec_word;
use crate::codec::{Printer, Syntax, Text};
use crate::family::{Step, data};
use crate::spec::Word;

const SLOT_SPACING: usize = 6;
const OPENING_LEN: usize = 6;

/// The start of the bundle that holds `offset`, and the slot in it.
fn locate(offset: usize) -> (usize, usize) {
    (offset - offset % BUNDLE_LEN, offset % BUNDLE_LEN / SLOT_SPACING)
}

/// Where in its bundle a slot counts as starting. Slot 3 is the next bundle.
#[inline(always)]
pub const fn slot_start(slot: usize) -> usize {
    if slot < 3 { slot * SLOT_SPACING } else { BUNDLE_LEN }
}

/// The number of the first slot that starts at or after an offset in a bundle.
pub const fn slot_at_or_after(offset: usize) -> usize {
    offset.div_ceil(SLOT_SPACING)
}

/// What the spec sees of the slot at `offset`, and the address of its bundle.
#[inline(always)]
pub fn word(code: &[u8], offset: usize, base: u64) -> (Word, u64) {
    let (start, slot) = locate(offset);
    let word = Bundle::read(&code[start..]).map(|bundle| bundle.word(slot));
    (word.unwrap_or(Word::ZERO), base.wrapping_add(start as u64))
}

/// How a slot stands in its bundle.
#[derive(Clone, Copy)]
pub struct Slot {
    /// The bytes to the next one.
    pub len: usize,
    /// False in a reserved template, and in a bundle that is cut short.
    pub holds_instruction: bool,
    pub ends_group: bool,
}

pub fn slot_at(code: &[u8], offset: usize) -> Slot {
    let (start, slot) = locate(offset);
    let Some(template) = Bundle::read(&code[start..]).map(Bundle::template) else {
        return Slot { len: code.len() - offset, holds_instruction: false, ends_group: false };
    };
    let next = template.unit(slot).after(slot);
    Slot {
        len: slot_start(next) - offset % BUNDLE_LEN,
        holds_instruction: template.unit(slot) != Unit::Reserved,
        ends_group: template.stops_after(next - 1),
    }
}

/// Appends the slot at `offset`, with the template before the first and any stop after it.
#[inline(always)]
pub fn print(
    printer: &mut Printer,
    syntax: Syntax,
    (code, offset, base): (&[u8], usize, u64),
    out: &mut Text,
) -> Step {
    let (start, slot) = locate(offset);
    let Some(bundle) = Bundle::read(&code[start..]) else {
        let body = out.len();
        let len = data::print(&code[offset..], BUNDLE_LEN, out);
        return Step { len, known: false, form: 0, body, branch: None };
    };
    let template = bundle.template();
    out.push_block(&template.opening(), if slot == 0 { OPENING_LEN } else { 0 });
    let (body, unit, bits) = (out.len(), template.unit(slot), bundle.instruction(slot));
    let printed = match unit {
        Unit::Reserved => None,
        _ => {
            printer.print(&spec_word(bits, unit), BUNDLE_LEN, base.wrapping_add(start as u64), out)
        }
    };
    let known = printed.is_some();
    if !known {
        print_data(bits, unit, syntax, out);
    }
    // objdump drops the stop after data.
    let next = unit.after(slot);
    let stops = template.stops_after(next - 1) && (known || syntax == Syntax::Exact);
    out.push_block(b";;", 2 * usize::from(stops));
    let len = slot_start(next) - offset % BUNDLE_LEN;
    Step {
        len,
        known,
        form: printed.as_ref().map_or(0, |printed| printed.form),
        body,
        branch: printed.and_then(|printed| printed.branch),
    }
}

#[cold]
fn print_data(bits: u128, unit: Unit, syntax: Syntax, out: &mut Text) {
    let (first, last) = (bits >> SLOT_BITS, bits & SLOT_MASK);
    match syntax {
        Syntax::Exact if unit == Unit::X => write!(out, "data8 {first:#011x},{last:#011x}"),
        // C's `%#011x` gives zero no prefix.
        Syntax::Vendor if last == 0 => write!(out, "data8 {last:011}"),
        _ => write!(out, "data8 {last:#011x}"),
    }
}
