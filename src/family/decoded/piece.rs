//! What a few items of a form say in one word.

use std::ops::Range;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::operand::Field;
use super::{Access, DecodedOperand, Modifier, RegisterRun, TermValue, Touch};
use crate::codec::{Trace, lineage, mnemonic_span};
use crate::spec::Word;
use crate::spec::tables::{Kind, Role, Run, Tables};

#[derive(Default)]
pub struct Piece {
    pub mnemonic: Option<SmolStr>,
    pub guard: Option<Box<DecodedOperand>>,
    pub modifiers: Vec<Modifier>,
    pub operands: SmallVec<[DecodedOperand; 1]>,
    pub touches: SmallVec<[Touch; 2]>,
    pub tags: Vec<(SmolStr, SmolStr)>,
    /// The [`tag_bit`] of each of those.
    pub(super) tag_bits: u64,
    pub branch: Option<u64>,
    pub immediate: Option<i64>,
}

/// A bit that stands for a tag's name, so that most searches for a tag end at once. For a literal it is a constant.
#[inline(always)]
pub(super) fn tag_bit(name: &str) -> u64 {
    let ends =
        [name.bytes().next(), name.bytes().next_back()].map(|byte| usize::from(byte.unwrap_or(0)));
    1 << ((name.len() * 7 + ends[0] * 3 + ends[1]) % 64)
}

impl Piece {
    /// `trace` has run over its items. `opens` says that its text starts with the mnemonic.
    pub(super) fn of(tables: &Tables, trace: &Trace, word: &Word, opens: bool) -> Piece {
        let (text, parts, uses) =
            (trace.text.as_str(), &trace.parts, trace.registers(tables, word));
        let mut piece = Piece::default();
        let run_at = |at: usize| {
            let used = &uses[at];
            RegisterRun { file: used.file.into(), first: used.first, count: used.count }
        };
        let touch = |at: usize| Touch { run: run_at(at), role: uses[at].role, operand: None };
        piece.touches.extend((0..uses.len()).map(touch));
        // What is left of the text when the operands are taken out.
        let mut rest = String::new();
        let mut copied = 0;
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.outermost) {
            let shown = text[part.span.clone()].trim_matches([' ', ',']);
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
                for at in (0..uses.len()).filter(|&at| uses[at].part == inner) {
                    let is_printed = part.role != Role::Guard && !parts[inner].implicit;
                    piece.touches[at].operand = is_printed.then_some(piece.operands.len() as u8);
                    let value = TermValue::Register(run_at(at));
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
                Role::Guard => piece.guard = Some(operand.into()),
                _ => piece.operands.push(operand),
            }
        }
        rest += &text[copied..];
        let mnemonic = if opens { mnemonic_span(rest.as_bytes()) } else { 0..0 };
        piece.mnemonic = opens.then(|| rest[mnemonic.clone()].into());
        if rest.len() > mnemonic.end {
            piece.modifiers.extend(Modifier::all_in(&rest[mnemonic.end..]));
        }
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| !part.implicit) {
            part.rule.inspect(|&rule| piece.add_tags(tables, tables.facts(tables.rule(rule)).tags));
            if matches!(part.item.kind(), Kind::Label { .. }) {
                piece.branch = part.number.map(i64::cast_unsigned);
            }
            let is_index =
                || lineage(parts, index).any(|at| uses.iter().any(|used| used.part == at));
            if part.role != Role::Modifier && part.number.is_some() && !is_index() {
                piece.immediate = piece.immediate.or(part.number);
            }
        }
        piece
    }

    fn add_tags(&mut self, tables: &Tables, tags: Run) {
        for (name, value) in tables.pairs(tags) {
            self.tag_bits |= tag_bit(name);
            self.tags.push((name.into(), value.into()));
        }
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().rfind(|(tag, _)| &**tag == name).map(|(_, value)| &**value)
    }
}
