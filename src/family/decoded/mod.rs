//! The typed instruction: what it is and what it touches, without its line of text.
//!
//! An instruction is a few *pieces*, each an operand or a group of modifiers. A piece depends on few bits and
//! recurs often, so it is worked out once and then shared. Only a new piece allocates.

mod cache;
mod modifier;
mod operand;
mod piece;
mod plan;
mod shared;
mod wording;

use std::fmt;
use std::sync::Arc;

pub(crate) use cache::{Keeper, Located, Pieces, Store};
pub use modifier::Modifier;
pub use operand::{DecodedOperand, OperandKind, Term, TermValue};
pub(crate) use piece::{Piece, Tag, TracedPiece};
use serde::Serialize;
use shared::{Shared, Sharing, tag_bit};
use smol_str::SmolStr;
pub(crate) use wording::Wording;

use super::Target;
use super::nvidia::Control;
use crate::spec::Word;
use crate::spec::tables::{Role, Syntax};

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// It is read. Immediates are, too.
    Read,
    /// It is written.
    Write,
    /// It is read and written.
    Update,
}

impl Access {
    /// As in JSON: `read`, `write` or `update`.
    pub fn name(self) -> &'static str {
        match self {
            Access::Read => "read",
            Access::Write => "write",
            Access::Update => "update",
        }
    }

    fn of(role: Role) -> Access {
        match role {
            Role::Write => Access::Write,
            Role::Update => Access::Update,
            _ => Access::Read,
        }
    }
}

/// Consecutive registers of one file, or one that has no number. It displays as `vcc_lo`, `v3` or `s4–s7`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct RegisterRun {
    /// The register file, or the whole name of a register that has no number.
    pub file: SmolStr,
    /// The lowest number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<u32>,
    /// How many there are.
    pub count: u32,
}

impl RegisterRun {
    /// The file and number of each register in some runs. One that several have comes once.
    pub fn each_register<'a>(
        runs: impl Iterator<Item = &'a RegisterRun> + Clone,
    ) -> impl Iterator<Item = (&'a str, Option<u32>)> {
        runs.clone().enumerate().flat_map(move |(place, run)| {
            let earlier = runs.clone().take(place).filter(|other| other.file == run.file);
            // A user's spec may state any count.
            let numbers = (0..run.count.min(1024))
                .map(|step| run.first.map(|first| first.wrapping_add(step)));
            let is_new =
                move |&number: &Option<u32>| !earlier.clone().any(|other| other.holds(number));
            numbers.filter(is_new).map(|number| (run.file.as_str(), number))
        })
    }

    fn holds(&self, number: Option<u32>) -> bool {
        number.zip(self.first).is_none_or(|(number, first)| number.wrapping_sub(first) < self.count)
    }
}

impl fmt::Display for RegisterRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RegisterRun { file, first, count } = self;
        match first {
            None => f.write_str(file),
            Some(first) if *count == 1 => write!(f, "{file}{first}"),
            Some(first) => {
                write!(f, "{file}{first}–{file}{}", u64::from(*first) + u64::from(*count) - 1)
            }
        }
    }
}

/// Registers that an instruction touches.
#[derive(Clone, Debug)]
pub(crate) struct Touch {
    pub run: RegisterRun,
    pub role: Role,
    /// The place among its piece's operands of the one that it is in. The guard and implicit operands have none.
    pub operand: Option<u8>,
}

impl Touch {
    #[inline]
    pub fn reads(&self) -> bool {
        self.role != Role::Write
    }

    #[inline]
    pub fn writes(&self) -> bool {
        matches!(self.role, Role::Write | Role::Update)
    }
}

/// One instruction, or bytes that are none, as a [`Decoder`](crate::Decoder) gives it.
#[derive(Clone)]
pub struct Decoded {
    target: Arc<Target>,
    syntax: Syntax,
    pub(super) address: u64,
    pub(super) len: usize,
    /// The bits that the spec saw.
    pub(crate) word: Word,
    has_control: bool,
    pub(super) ends_group: bool,
    /// A decoder's own holds all the pieces that it has met, so that decoding counts no references.
    store: Store<Shared>,
    /// Those of all its pieces.
    tag_bits: u64,
}

fn distinct<'a>(runs: impl Iterator<Item = &'a RegisterRun>) -> Vec<&'a RegisterRun> {
    runs.fold(Vec::new(), |mut all, run| {
        all.extend((!all.contains(&run)).then_some(run));
        all
    })
}

impl Decoded {
    /// One that holds no instruction yet.
    pub(crate) fn new(target: &Target, syntax: Syntax) -> Decoded {
        let (address, len, word, ends_group, store, tag_bits) = Default::default();
        let (has_control, target) = (target.framing().has_control, Arc::new(target.clone()));
        Decoded { target, syntax, address, len, word, has_control, ends_group, store, tag_bits }
    }

    pub(super) fn pieces_kept(&self) -> usize {
        self.store.count()
    }

    /// Takes the pieces of an instruction, or none for data.
    #[inline]
    pub(super) fn fill(&mut self, instruction: Option<&Located>, pieces: &mut Pieces) {
        pieces.find(instruction, &mut self.store, &mut Sharing);
        self.tag_bits = self.store.own().fold(0, |bits, own| bits | own.tag_bits);
    }

    #[inline(always)]
    fn pieces(&self) -> impl DoubleEndedIterator<Item = &Piece> + Clone {
        self.store.own().map(Shared::piece)
    }

    /// Those of the pieces that pass a test. The others' need not be worked out.
    fn wordings(&self, test: impl Fn(&Shared) -> bool) -> impl Iterator<Item = &Wording> {
        self.store
            .own()
            .filter(move |own| test(own))
            .map(|own| own.wording(&self.target, self.syntax, &self.word))
    }

    /// An Itanium bundle's three slots are at +0, +6 and +12, as in objdump.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The bytes from its address to the next one.
    #[inline]
    pub fn size(&self) -> usize {
        self.len
    }

    /// False for data, which has no mnemonic, operands or tags.
    pub fn is_known(&self) -> bool {
        self.store.has_instruction()
    }

    /// The first word, without modifiers.
    pub fn mnemonic(&self) -> Option<&str> {
        self.wordings(|own| own.has_words).find_map(|own| own.mnemonic.as_deref())
    }

    /// The predicate that it runs under, if one is printed.
    pub fn guard(&self) -> Option<&DecodedOperand> {
        self.wordings(|own| own.piece().has_guard).find_map(|own| own.guard.as_deref())
    }

    /// All that it prints besides the guard, the mnemonic and the operands.
    pub fn modifiers(&self) -> impl Iterator<Item = &Modifier> {
        self.wordings(|own| own.has_words).flat_map(|own| &own.modifiers)
    }

    /// The first modifier of this name, which has no leading dot.
    pub fn modifier(&self, name: &str) -> Option<&Modifier> {
        self.modifiers().find(|modifier| &*modifier.name == name)
    }

    /// Whether it has a modifier of this name.
    pub fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// The operands that are printed, in order.
    pub fn operands(&self) -> impl Iterator<Item = &DecodedOperand> {
        self.wordings(|own| own.piece().operands > 0).flat_map(|own| &own.operands)
    }

    /// What it reads, the guard and implicit operands included. A run may come more than once.
    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = &RegisterRun> + Clone {
        let touches = self.store.own().filter(|own| own.reads).flat_map(|own| &own.piece().touches);
        touches.filter(|touch| touch.reads()).map(|touch| &touch.run)
    }

    /// What it writes, implicit operands included. A run may come more than once.
    #[inline]
    pub fn writes(&self) -> impl Iterator<Item = &RegisterRun> + Clone {
        let touches =
            self.store.own().filter(|own| own.writes).flat_map(|own| &own.piece().touches);
        touches.filter(|touch| touch.writes()).map(|touch| &touch.run)
    }

    /// The code address that it names.
    pub fn branch(&self) -> Option<u64> {
        self.pieces().rev().find_map(|piece| piece.branch)
    }

    /// A SASS instruction's control code.
    pub fn control(&self) -> Option<Control> {
        (self.has_control && self.is_known()).then(|| Control::of(&self.word))
    }

    /// Whether a stop follows an Itanium instruction.
    pub fn ends_group(&self) -> bool {
        self.ends_group
    }

    /// The value of one of the spec's tags; empty for a tag that has none.
    #[inline]
    pub fn tag(&self, name: &str) -> Option<&str> {
        let bit = tag_bit(name);
        if self.tag_bits & bit == 0 { None } else { self.find_tag(name, bit) }
    }

    fn find_tag(&self, name: &str, bit: u64) -> Option<&str> {
        let tagged = self.store.own().filter(|own| own.tag_bits & bit != 0);
        tagged.rev().find_map(|own| own.piece().tag(name))
    }

    /// All of the spec's tags, with their values.
    pub fn tags(&self) -> Vec<(&str, &str)> {
        let mut tags: Vec<(&str, &str)> = Vec::new();
        for Tag { name, value, .. } in self.pieces().flat_map(|piece| &piece.tags) {
            tags.retain(|(earlier, _)| *earlier != &**name);
            tags.push((name, value));
        }
        tags
    }

    /// Its pieces, each with the number of operands that are printed before it.
    #[inline(always)]
    fn placed_pieces(&self) -> impl Iterator<Item = (u8, &Piece)> {
        self.pieces().scan(0, |start, piece| {
            Some((std::mem::replace(start, *start + piece.operands), piece))
        })
    }

    /// Visits its registers, each with the place of its operand among the printed ones.
    #[inline]
    pub(crate) fn for_each_touch<'a>(&'a self, mut visit: impl FnMut(&'a Touch, Option<u8>)) {
        for (start, piece) in self.placed_pieces() {
            piece.touches.iter().for_each(|touch| visit(touch, touch.operand.map(|at| start + at)));
        }
    }

    /// The places of the operands that are read and have a tag, each with its value.
    pub(crate) fn tagged_sources(&self, name: &str) -> Vec<(u8, &str)> {
        let mut found = Vec::new();
        if self.tag(name).is_some() {
            for (start, piece) in self.placed_pieces() {
                let tags = piece.tags.iter().filter(|tag| tag.name == name);
                found.extend(tags.filter_map(|tag| Some((start + tag.source?, &*tag.value))));
            }
        }
        found
    }

    /// The operands that hold neither a register nor a field's number, with their places. The others' wording is
    /// not worked out for this.
    pub(crate) fn bare_operands(&self) -> impl Iterator<Item = (u8, &DecodedOperand)> {
        let pieces = self.placed_pieces().zip(self.store.own());
        let bare =
            pieces.filter(|((_, piece), _)| piece.touches.is_empty() && piece.immediate.is_none());
        bare.flat_map(|((start, _), own)| {
            (start..=u8::MAX).zip(&own.wording(&self.target, self.syntax, &self.word).operands)
        })
    }

    pub(crate) fn operand_count(&self) -> u8 {
        self.pieces().map(|piece| piece.operands).sum()
    }

    pub(crate) fn distinct_reads(&self) -> Vec<&RegisterRun> {
        distinct(self.reads())
    }

    pub(crate) fn distinct_writes(&self) -> Vec<&RegisterRun> {
        distinct(self.writes())
    }

    /// The first number among its operands, or in one of them, that a field holds.
    pub(crate) fn immediate(&self) -> Option<i64> {
        self.pieces().find_map(|piece| piece.immediate)
    }
}
