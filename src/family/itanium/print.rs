//! Prints a bundle a slot at a time. As in objdump, the slots count as starting at bytes 0, 6 and 12.

use super::bundle::{BUNDLE_LEN, Bundle, SLOT_BITS, SLOT_MASK, Template, Unit};
use super::slot::spec_word;
use crate::codec::{Lengths, Namer, Printer, Recalled, Syntax, Text};
use crate::family::{RECALL_ROOM, Step, data};
use crate::spec::Word;

const SLOT_SPACING: usize = 6;
const OPENING_LEN: usize = 6;

/// The start of the bundle that holds `offset`, and the slot in it.
fn locate(offset: usize) -> (usize, usize) {
    (offset - offset % BUNDLE_LEN, offset % BUNDLE_LEN / SLOT_SPACING)
}

/// The bytes from `offset` to a later slot of its bundle. Slot 3 is the next bundle.
#[inline(always)]
fn distance_to(slot: usize, offset: usize) -> usize {
    (slot * SLOT_SPACING).min(BUNDLE_LEN) - offset % BUNDLE_LEN
}

#[inline(always)]
fn word_in(bundle: Bundle, slot: usize) -> Word {
    spec_word(bundle.instruction(slot), bundle.template().unit(slot))
}

/// What the spec sees of the slot at `offset`, and the address of its bundle.
#[inline(always)]
pub fn word(code: &[u8], offset: usize, base: u64) -> (Word, u64) {
    let (start, slot) = locate(offset);
    let word = Bundle::read(&code[start..]).map(|bundle| word_in(bundle, slot));
    (word.unwrap_or(Word::ZERO), base.wrapping_add(start as u64))
}

/// Gives what the spec sees of each slot. Unrolled, the shifts are constants.
#[inline(always)]
pub fn for_each_word(bytes: &[u8; BUNDLE_LEN], mut visit: impl FnMut(Word)) {
    let Some(bundle) = Bundle::read(bytes) else { return };
    visit(word_in(bundle, 0));
    visit(word_in(bundle, 1));
    visit(word_in(bundle, 2));
}

/// What goes before a bundle's first slot. The last two bytes are no part of it.
#[inline(always)]
fn opening(template: Template) -> [u8; 8] {
    let [a, b, c] = template.letters();
    [b'[', a, b, c, b']', b' ', 0, 0]
}

/// Like [`print`], through [`Printer::recall`].
#[inline(always)]
pub fn recall(
    printer: &mut Printer,
    (code, offset, base): (&[u8], usize, u64),
    name: impl Namer,
    room: &mut [u8; RECALL_ROOM],
) -> Option<Recalled> {
    let (start, slot) = locate(offset);
    let bundle = Bundle::read(code.get(start..)?)?;
    let template = bundle.template();
    let unit = Some(template.unit(slot)).filter(|&unit| unit != Unit::Reserved)?;
    let body = if slot == 0 { OPENING_LEN } else { 0 };
    room[..8].copy_from_slice(&opening(template));
    let word = word_in(bundle, slot);
    let recalled = printer
        .recall(
            (&word, base.wrapping_add(start as u64)),
            Lengths::Short,
            name,
            room[body..].first_chunk_mut()?,
        )
        .filter(|recalled| recalled.len <= BUNDLE_LEN)?;
    let (end, next) = (body + recalled.text_len, unit.after(slot));
    room[end..][..2].copy_from_slice(b";;");
    Some(Recalled {
        len: distance_to(next, offset),
        text_len: end + 2 * usize::from(template.stops_after(next - 1)),
        ..recalled
    })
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
    out.push_block(&opening(template), if slot == 0 { OPENING_LEN } else { 0 });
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
    let len = distance_to(next, offset);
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
