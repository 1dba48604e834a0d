//! A piece as a decoder keeps it, shared with the copies of its instructions.

use std::sync::{Arc, OnceLock};

use super::plan::Group;
use super::{Keeper, Piece, Touch, TracedPiece, Wording};
use crate::codec::Trace;
use crate::family::Target;
use crate::spec::Word;
use crate::spec::tables::Syntax;

#[derive(Clone)]
pub struct Shared {
    contents: Arc<Contents>,
    /// The [`tag_bit`] of each of its tags. Like the next ones, it saves a look at the piece.
    pub tag_bits: u64,
    pub reads: bool,
    pub writes: bool,
    /// False if it has no mnemonic and no modifier.
    pub has_words: bool,
}

struct Contents {
    piece: Piece,
    group: Arc<Group>,
    /// The address that its labels count from.
    origin: u64,
    wording: OnceLock<Box<Wording>>,
}

/// A bit that stands for a tag's name, so that most searches for a tag end at once. For a literal it is a constant.
#[inline(always)]
pub fn tag_bit(name: &str) -> u64 {
    let ends =
        [name.bytes().next(), name.bytes().next_back()].map(|byte| usize::from(byte.unwrap_or(0)));
    1 << ((name.len() * 7 + ends[0] * 3 + ends[1]) % 64)
}

impl Shared {
    #[inline(always)]
    pub fn piece(&self) -> &Piece {
        &self.contents.piece
    }

    /// `word` is that of an instruction that has this piece.
    #[inline]
    pub fn wording(&self, target: &Target, syntax: Syntax, word: &Word) -> &Wording {
        let Contents { group, origin, wording, .. } = &*self.contents;
        wording.get_or_init(|| {
            let (tables, trace) = (target.tables(), &mut Trace::default());
            let traced = TracedPiece::new(&tables, syntax, group, (word, *origin), trace);
            Box::new(traced.as_ref().map(Wording::of).unwrap_or_default())
        })
    }
}

pub struct Sharing;

impl Keeper for Sharing {
    type Kept = Shared;

    fn keep(&mut self, traced: &TracedPiece) -> Shared {
        let (piece, group, origin) = (Piece::of(traced), traced.group.clone(), traced.origin);
        let [reads, writes] =
            [Touch::reads, Touch::writes].map(|has| piece.touches.iter().any(has));
        let tag_bits = piece.tags.iter().fold(0, |bits, tag| bits | tag_bit(&tag.name));
        let contents = Arc::new(Contents { piece, group, origin, wording: OnceLock::new() });
        Shared { contents, tag_bits, reads, writes, has_words: traced.has_words() }
    }

    fn move_to(kept: &mut Shared, origin: u64) -> bool {
        let Some(own) = Arc::get_mut(&mut kept.contents) else { return false };
        if let Piece { branch: Some(branch), is_relative: true, immediate, .. } = &mut own.piece {
            let moved = branch.wrapping_add(origin.wrapping_sub(own.origin));
            if *immediate == Some(branch.cast_signed()) {
                *immediate = Some(moved.cast_signed());
            }
            *branch = moved;
        }
        (own.origin, own.wording) = (origin, OnceLock::new());
        true
    }
}
