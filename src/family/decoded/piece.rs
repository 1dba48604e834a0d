//! The registers, tags and branch of a few items of a form.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::plan::Group;
use super::{RegisterRun, Touch};
use crate::codec::{Part, RegisterUse, Trace};
use crate::spec::Word;
use crate::spec::tables::{Kind, Role, Syntax, Tables, is_word_byte};

/// A group of items in one word.
pub struct TracedPiece<'a> {
    tables: &'a Tables<'a>,
    pub(super) group: &'a Arc<Group>,
    pub(super) origin: u64,
    pub(super) trace: &'a Trace,
    pub(super) uses: SmallVec<[RegisterUse<'a>; 4]>,
}

impl<'a> TracedPiece<'a> {
    /// `place` is the word, and the address that its labels count from. Nothing if it is no instruction.
    pub(super) fn new(
        tables: &'a Tables,
        syntax: Syntax,
        group: &'a Arc<Group>,
        place: (&Word, u64),
        trace: &'a mut Trace,
    ) -> Option<Self> {
        trace.run_stretches(tables, &group.stretches, place, syntax)?;
        Some(TracedPiece {
            tables,
            group,
            origin: place.1,
            uses: trace.registers(tables, place.0),
            trace,
        })
    }

    /// An operand's text, without the commas around it.
    pub(super) fn shown(&self, part: &Part) -> &'a str {
        self.trace.text.as_str()[part.span.clone()].trim_matches([' ', ','])
    }

    /// Whether it may print more than operands.
    pub(super) fn has_words(&self) -> bool {
        let words = |text: &[u8]| text.iter().filter(|&&byte| is_word_byte(byte)).count();
        let (text, operands) =
            (self.trace.text.as_bytes(), self.trace.parts.iter().filter(|part| part.outermost));
        self.group.opens
            || operands.map(|part| words(&text[part.span.clone()])).sum::<usize>() < words(text)
    }
}

pub(super) fn run_of(&RegisterUse { file, first, count, .. }: &RegisterUse) -> RegisterRun {
    RegisterRun { file: file.into(), first, count }
}

pub struct Tag {
    pub name: SmolStr,
    pub value: SmolStr,
    /// The place among the piece's operands of the one whose rule has it, unless that is only written.
    pub source: Option<u8>,
}

#[derive(Default)]
pub struct Piece {
    pub touches: SmallVec<[Touch; 1]>,
    pub tags: Vec<Tag>,
    pub branch: Option<u64>,
    /// Whether that counts from the instruction's address.
    pub(super) is_relative: bool,
    /// How many it prints.
    pub(super) operands: u8,
    pub(super) has_guard: bool,
    /// The first number in an operand that is not a register's.
    pub(super) immediate: Option<i64>,
}

impl Piece {
    pub fn of(traced @ TracedPiece { tables, trace, uses, .. }: &TracedPiece) -> Piece {
        let (mut piece, mut uses, mut operand) = (Piece::default(), uses.iter().peekable(), None);
        // The outermost part with registers that this one is in. A part's descendants follow it directly.
        let mut register = None;
        for (index, part) in trace.parts.iter().enumerate() {
            if part.outermost || part.role == Role::Modifier {
                let is_shown = part.outermost && !traced.shown(part).is_empty();
                operand = (is_shown && part.role != Role::Guard).then_some(piece.operands);
                piece.operands += u8::from(operand.is_some());
                piece.has_guard |= is_shown && part.role == Role::Guard;
            }
            register.take_if(|&mut outer| part.parent.is_none_or(|parent| parent < outer));
            while let Some(used) = uses.next_if(|used| used.part == index) {
                let operand = operand.filter(|_| !part.implicit);
                piece.touches.push(Touch { run: run_of(used), role: used.role, operand });
                register.get_or_insert(index);
            }
            if part.implicit {
                continue;
            }
            if let Some(rule) = part.rule {
                let tags = tables.pairs(tables.facts(tables.rule(rule)).tags);
                let source = operand.filter(|_| part.role != Role::Write);
                piece.tags.extend(tags.map(|(name, value)| Tag {
                    name: name.into(),
                    value: value.into(),
                    source,
                }));
            }
            if let Kind::Label { value, .. } = part.item.kind() {
                piece.branch = part.number.map(i64::cast_unsigned);
                piece.is_relative = tables.value(value).relative != 0;
            }
            let is_immediate = part.role != Role::Modifier && register.is_none();
            piece.immediate = piece.immediate.or(part.number.filter(|_| is_immediate));
        }
        piece
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().rfind(|tag| &*tag.name == name).map(|tag| &*tag.value)
    }
}
