//! Operands as values. Registers and numbers come from their fields, and the marks around them from the
//! spec's template.

use std::ops::Range;

use smol_str::SmolStr;

use super::{Access, RegisterRun};
use crate::codec::format::integer;
use crate::spec::tables::is_word_byte;

/// What an operand is, by its outermost form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperandKind {
    /// Registers, perhaps with a sign or a selection.
    Register,
    /// A whole number.
    Number,
    /// A floating-point number.
    Float,
    /// Something in brackets, such as `[R2+0x10]` or `c[0x0][0x28]`.
    Address,
    /// A code address.
    Label,
    /// A name, such as `RZ`, `off` or `SR_TID.X`, and anything else.
    Name,
}

impl OperandKind {
    /// As in JSON: its own name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            OperandKind::Register => "register",
            OperandKind::Number => "number",
            OperandKind::Float => "float",
            OperandKind::Address => "address",
            OperandKind::Label => "label",
            OperandKind::Name => "name",
        }
    }
}

/// A register, a number or a name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TermValue {
    /// Consecutive registers.
    Register(RegisterRun),
    /// A whole number, or a code address.
    Number(i64),
    /// A float, and its bits if a field holds them.
    Float(f64, Option<u64>),
    /// Such as `RZ`, or the `c` before a constant's brackets.
    Name(SmolStr),
}

/// One value in an operand. `desc[UR4][R2.64+0x10]` has four.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// What it is.
    pub value: TermValue,
    /// Which pair of brackets it stands in, counted from 1. It is 0 outside them.
    pub bracket: u8,
    /// The words after it, without their dots, such as `64` or `reuse`.
    pub suffixes: Vec<SmolStr>,
}

/// An operand, or a guard.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DecodedOperand {
    /// As it stands in the instruction's text.
    pub text: SmolStr,
    /// What the instruction does with it.
    pub access: Access,
    /// What it is.
    pub kind: OperandKind,
    /// Its values, in order.
    pub terms: Vec<Term>,
    /// All the registers in it.
    pub registers: Vec<RegisterRun>,
    /// Whether it has a minus sign that is no part of a number.
    pub negated: bool,
    /// Whether it stands between bars.
    pub absolute: bool,
    /// Whether it has `!` or `~`.
    pub inverted: bool,
    /// The functions around it, such as `sext`.
    pub functions: Vec<SmolStr>,
}

/// A stretch of an operand's text that a field has printed.
pub(super) struct Field {
    pub span: Range<usize>,
    pub value: TermValue,
    pub is_label: bool,
}

fn word_len(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_word_byte(byte)).count()
}

/// The number that a template spells out at the start of `text`, and its length.
fn literal(text: &str) -> Option<(TermValue, usize)> {
    let (whole, len) = integer(text.as_bytes())?;
    let fraction = text[len..]
        .strip_prefix('.')
        .map(|rest| rest.bytes().take_while(u8::is_ascii_digit).count());
    Some(match fraction {
        Some(digits @ 1..) => {
            (TermValue::Float(text[..len + 1 + digits].parse().ok()?, None), len + 1 + digits)
        }
        _ if word_len(&text.as_bytes()[len..]) > 0 => return None,
        _ => (TermValue::Number(whole), len),
    })
}

impl DecodedOperand {
    /// `fields` are in order, and each comes before those inside it.
    pub(super) fn new(text: &str, access: Access, fields: &[Field]) -> DecodedOperand {
        let mut operand = DecodedOperand {
            text: text.into(),
            access,
            kind: OperandKind::Name,
            terms: Vec::with_capacity(1),
            registers: Vec::new(),
            negated: false,
            absolute: false,
            inverted: false,
            functions: Vec::new(),
        };
        for field in fields {
            if let TermValue::Register(run) = &field.value
                && !operand.registers.contains(run)
            {
                operand.registers.reserve_exact(1);
                operand.registers.push(run.clone());
            }
        }
        let brackets = operand.read_terms(text, fields);
        operand.kind = match operand.terms.first().map(|term| &term.value) {
            _ if fields.iter().any(|field| field.is_label) => OperandKind::Label,
            _ if brackets > 0 => OperandKind::Address,
            Some(TermValue::Register(_)) => OperandKind::Register,
            Some(TermValue::Number(_)) if operand.terms.len() == 1 => OperandKind::Number,
            Some(TermValue::Float(..)) => OperandKind::Float,
            _ => OperandKind::Name,
        };
        operand
    }

    /// Returns how many pairs of brackets there are.
    fn read_terms(&mut self, text: &str, fields: &[Field]) -> u8 {
        let (bytes, mut at, mut brackets, mut bracket) = (text.as_bytes(), 0, 0u8, 0);
        while at < bytes.len() {
            let word = &text[at..at + word_len(&bytes[at..])];
            let covers = |field: &&Field| match field.value {
                TermValue::Register(_) => {
                    !word.is_empty() && field.span.start < at + word.len() && at < field.span.end
                }
                _ => field.span.start == at && field.span.end > at,
            };
            let (value, len) = match (fields.iter().find(covers), bytes[at]) {
                (_, b'.') if let Some(term) = self.terms.last_mut() => {
                    let len = 1 + word_len(&bytes[at + 1..]);
                    term.suffixes.push(text[at + 1..at + len].into());
                    at += len;
                    continue;
                }
                // A range such as `s[4:7]` is part of the name.
                (Some(Field { value: value @ TermValue::Register(_), span, .. }), _) => {
                    let range = text[at..span.end.max(at)].split_inclusive(']').next();
                    let range = range.filter(|_| bytes.get(at + word.len()) == Some(&b'['));
                    (Some(value.clone()), range.map_or(0, str::len).max(word.len()))
                }
                (Some(field), _) => (Some(field.value.clone()), field.span.len()),
                (None, b'-' | b'0'..=b'9') if let Some((value, len)) = literal(&text[at..]) => {
                    (Some(value), len)
                }
                _ if !word.is_empty() && bytes.get(at + word.len()) == Some(&b'(') => {
                    self.negated |= word == "neg";
                    self.absolute |= word == "abs";
                    self.functions.push(word.into());
                    (None, word.len())
                }
                _ if !word.is_empty() => (Some(TermValue::Name(word.into())), word.len()),
                (None, mark) => {
                    match mark {
                        b'-' => self.negated = true,
                        b'|' => self.absolute = true,
                        b'!' | b'~' => self.inverted = true,
                        b'[' => {
                            (brackets, bracket) =
                                (brackets.saturating_add(1), brackets.saturating_add(1))
                        }
                        b']' => bracket = 0,
                        _ => {}
                    }
                    (None, text.ceil_char_boundary(at + 1) - at)
                }
            };
            self.terms.extend(value.map(|value| Term { value, bracket, suffixes: Vec::new() }));
            at += len;
        }
        brackets
    }

    /// Its first whole number: its value, its code address, or one in its brackets.
    pub fn number(&self) -> Option<i64> {
        self.terms.iter().find_map(Term::number)
    }

    /// The number, float or name that it is. For an address, it is the offset in the last brackets.
    pub fn value(&self) -> Option<&TermValue> {
        let last = self.terms.iter().map(|term| term.bracket).max()?;
        let mut values =
            self.terms.iter().filter(|term| term.bracket == last).map(|term| &term.value);
        match self.kind {
            OperandKind::Register => None,
            OperandKind::Address => values
                .find(|value| matches!(value, TermValue::Number(_)))
                .or(Some(&TermValue::Number(0))),
            _ => values.next(),
        }
    }

    /// The name that it starts with, such as `RZ`, or the `c` of a constant.
    pub fn name(&self) -> Option<&str> {
        match &self.terms.first()?.value {
            TermValue::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Whether one of its terms has this suffix.
    pub fn has(&self, suffix: &str) -> bool {
        self.terms.iter().flat_map(|term| &term.suffixes).any(|own| &**own == suffix)
    }
}

impl Term {
    /// Its value, if that is a whole number.
    pub fn number(&self) -> Option<i64> {
        if let TermValue::Number(number) = self.value { Some(number) } else { None }
    }
}
