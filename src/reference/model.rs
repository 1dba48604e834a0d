//! What the reference says about a form. Serialised, it is the schema in docs/reference.md.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::bits::{Bits, hex};
use crate::spec::Cube;

/// Targets share a form when everything here is equal.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Form {
    pub key: String,
    pub mnemonic: String,
    #[serde(serialize_with = "joined")]
    pub signature: Vec<Piece>,
    /// The names of the operands that are printed, in order.
    pub operands: Vec<String>,
    /// The length, without any literal.
    pub bits: u32,
    #[serde(serialize_with = "mask_and_value")]
    pub fixed: Cube,
    pub ignored: Bits,
    pub fields: Vec<Field>,
    /// Bits of the fields that are valid only in some combinations.
    #[serde(skip_serializing_if = "Bits::is_empty")]
    pub constrained: Bits,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub implicit: Vec<Implicit>,
    pub tags: BTreeMap<String, String>,
    pub example: Example,
    /// Whether it decodes, but no compiler is known to write it for this target.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unwritten: bool,
}

/// Part of a signature, the field that it stands for, and the operand that it is in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Piece {
    pub text: String,
    pub field: Option<usize>,
    pub operand: Option<usize>,
}

pub fn text_of<'p>(pieces: impl IntoIterator<Item = &'p Piece>) -> String {
    pieces.into_iter().map(|piece| piece.text.as_str()).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Predicate,
    Operand,
    Modifier,
    /// Prints nothing, and allows only some values.
    Constraint,
    /// Supplied by the framing.
    Control,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        match self {
            Purpose::Predicate => "predicate",
            Purpose::Operand => "operand",
            Purpose::Modifier => "modifier",
            Purpose::Constraint => "constraint",
            Purpose::Control => "control",
        }
    }
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Field {
    /// What it prints, in brief.
    pub name: String,
    /// What it is.
    pub label: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    pub kind: Purpose,
    /// For an operand: `read`, `write` or `update`.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub role: &'static str,
    pub bits: Bits,
    #[serde(flatten)]
    pub values: Values,
    /// Where modifiers alone decide how many registers it spans.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
}

/// A count of registers, and each spelling of the modifiers that gives it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Span {
    pub registers: u32,
    pub modifiers: Vec<String>,
}

/// What a field can hold.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Values {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registers: Vec<Registers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<Shared>,
    /// How many registers it spans, where other bits decide that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widths: Option<Shared>,
}

/// A numbered register file, and how many of its registers an operand can span.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Registers {
    pub file: String,
    pub counts: BTreeSet<u32>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Implicit {
    pub role: &'static str,
    pub registers: Vec<String>,
}

/// The numbers that an immediate can be.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Range {
    pub min: i128,
    pub max: i128,
    pub step: u64,
    /// Whether it counts from the instruction's address.
    pub relative: bool,
    #[serde(skip)]
    pub in_hex: bool,
}

impl Range {
    pub fn spell(&self, number: i128) -> String {
        match self.in_hex {
            true => format!("{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs()),
            false => number.to_string(),
        }
    }
}

/// The text for each value of some bits. With no bits, the rows only list spellings.
#[derive(Hash, Serialize)]
pub struct Table {
    pub bits: Bits,
    pub rows: Vec<Row>,
}

/// Values that are all spelled alike.
#[derive(Hash, Serialize)]
pub struct Row {
    /// Each is `[first, last, step]`.
    pub values: Vec<[u64; 3]>,
    pub text: String,
    /// The text of the last value, if it is not that of the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_text: Option<String>,
}

/// A table that goes by a name made from its content, so that it is written once.
#[derive(Clone)]
pub struct Shared {
    pub name: Arc<str>,
    pub table: Arc<Table>,
}

impl From<Table> for Shared {
    fn from(table: Table) -> Shared {
        let mut hasher = DefaultHasher::new();
        table.hash(&mut hasher);
        Shared { name: format!("{:016x}", hasher.finish()).into(), table: Arc::new(table) }
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Shared) -> bool {
        self.name == other.name
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Serialize for Shared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

/// An instruction at address 0, in the exact syntax.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Example {
    pub text: String,
    pub bytes: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wave64: bool,
}

fn joined<S: Serializer>(pieces: &[Piece], serializer: S) -> Result<S::Ok, S::Error> {
    text_of(pieces).serialize(serializer)
}

fn mask_and_value<S: Serializer>(cube: &Cube, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("mask", hex(&cube.mask)), ("value", hex(&cube.value))])
}
