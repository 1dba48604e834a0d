//! The registers, tags and branch of a few items of a form.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::plan::Group;
use super::{RegisterRun, Touch};
use crate::codec::{RegisterUse, Trace};
use crate::spec::Word;
use crate::spec::tables::{Kind, Syntax, Tables};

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
}

pub(super) fn run_of(&RegisterUse { file, first, count, .. }: &RegisterUse) -> RegisterRun {
    RegisterRun { file: file.into(), first, count }
}

#[derive(Default)]
pub struct Piece {
    pub touches: SmallVec<[Touch; 1]>,
    pub tags: Vec<(SmolStr, SmolStr)>,
    pub branch: Option<u64>,
    /// Whether that counts from the instruction's address.
    pub(super) is_relative: bool,
}

impl Piece {
    pub fn of(TracedPiece { tables, trace, uses, .. }: &TracedPiece) -> Piece {
        let touches = uses.iter().map(|used| Touch { run: run_of(used), role: used.role });
        let mut piece = Piece { touches: touches.collect(), ..Piece::default() };
        for part in trace.parts.iter().filter(|part| !part.implicit) {
            if let Some(rule) = part.rule {
                let tags = tables.pairs(tables.facts(tables.rule(rule)).tags);
                piece.tags.extend(tags.map(|(name, value)| (name.into(), value.into())));
            }
            if let Kind::Label { value, .. } = part.item.kind() {
                piece.branch = part.number.map(i64::cast_unsigned);
                piece.is_relative = tables.value(value).relative != 0;
            }
        }
        piece
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().rfind(|(tag, _)| &**tag == name).map(|(_, value)| &**value)
    }
}
