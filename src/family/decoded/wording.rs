//! A piece's mnemonic, modifiers and operands. They cost far more than its registers, so a decoder works them out
//! only when they are asked for.

use std::ops::Range;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::operand::Field;
use super::piece::{TracedPiece, run_of};
use super::{Access, DecodedOperand, Modifier, TermValue};
use crate::codec::mnemonic_span;
use crate::spec::tables::{Kind, Role};

#[derive(Default)]
pub struct Wording {
    pub mnemonic: Option<SmolStr>,
    pub guard: Option<Box<DecodedOperand>>,
    pub modifiers: Vec<Modifier>,
    pub operands: SmallVec<[DecodedOperand; 1]>,
}

impl Wording {
    pub fn of(traced @ TracedPiece { trace, uses, group, .. }: &TracedPiece) -> Wording {
        let (text, parts, opens) = (trace.text.as_str(), &trace.parts, group.opens);
        let mut wording = Wording::default();
        // What is left of the text when the operands are taken out.
        let mut rest = String::new();
        let mut copied = 0;
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.outermost) {
            let shown = traced.shown(part);
            if shown.is_empty() {
                continue;
            }
            if part.span.start > copied || !rest.is_empty() {
                rest.extend([&text[copied..part.span.start], " "]);
            }
            copied = part.span.end;
            let start = shown.as_ptr().addr() - text.as_ptr().addr();
            let within = |span: &Range<usize>| {
                let place = |at: usize| at.saturating_sub(start).min(shown.len());
                place(span.start)..place(span.end)
            };
            let mut fields = SmallVec::<[Field; 4]>::new();
            // A part's descendants follow it directly.
            let is_inside =
                |&at: &usize| at == index || parts[at].parent.is_some_and(|parent| parent >= index);
            for inner in (index..parts.len()).take_while(is_inside) {
                let span = within(&parts[inner].span);
                for used in uses.iter().filter(|used| used.part == inner) {
                    let value = TermValue::Register(run_of(used));
                    fields.push(Field { span: span.clone(), value, is_label: false });
                }
                let Some(number) = parts[inner].number else { continue };
                let (value, is_label) = match parts[inner].item.kind() {
                    Kind::Number { format, .. } if let Some(float) = format.float() => {
                        let bits = number.cast_unsigned();
                        (TermValue::Float(float.widen(bits), Some(bits)), false)
                    }
                    kind => (TermValue::Number(number), matches!(kind, Kind::Label { .. })),
                };
                fields.push(Field { span, value, is_label });
            }
            let operand = DecodedOperand::new(shown, Access::of(part.role), &fields);
            match part.role {
                Role::Guard => wording.guard = Some(operand.into()),
                _ => wording.operands.push(operand),
            }
        }
        rest += &text[copied..];
        let mnemonic = if opens { mnemonic_span(rest.as_bytes()) } else { 0..0 };
        wording.mnemonic = opens.then(|| rest[mnemonic.clone()].into());
        if rest.len() > mnemonic.end {
            wording.modifiers.extend(Modifier::all_in(&rest[mnemonic.end..]));
        }
        wording
    }
}
