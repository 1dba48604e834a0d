//! Cuts an instruction's bits into the boxes of a diagram, for the site and the terminal alike.

use crate::spec::Word;

pub const ROW_BITS: u32 = 32;

#[derive(Clone, PartialEq)]
pub enum Owner {
    Fixed,
    Ignored,
    /// The fields that depend on these bits, the narrowest first.
    Fields(Vec<usize>),
}

/// Adjacent bits of one row that have one owner.
pub struct Segment {
    pub low: u32,
    pub width: u32,
    pub owner: Owner,
}

impl Segment {
    pub fn high(&self) -> u32 {
        self.low + self.width - 1
    }
}

/// The first `length` bits, lowest first.
pub fn segments(length: u32, fixed: Word, fields: &[Word]) -> Vec<Segment> {
    let mut by_width: Vec<usize> = (0..fields.len()).collect();
    by_width.sort_by_key(|&field| fields[field].count());
    let edges = fields
        .iter()
        .chain([&fixed])
        .flat_map(|bits| bits.runs())
        .flat_map(|(low, width)| [low, low + width]);
    let mut edges: Vec<u32> = edges
        .chain((0..length).step_by(ROW_BITS as usize))
        .filter(|&bit| bit < length)
        .chain([length])
        .collect();
    edges.sort_unstable();
    edges.dedup();
    let segment = |pair: &[u32]| {
        let users: Vec<usize> =
            by_width.iter().copied().filter(|&field| fields[field].bit(pair[0])).collect();
        let owner = match fixed.bit(pair[0]) {
            true => Owner::Fixed,
            false if users.is_empty() => Owner::Ignored,
            false => Owner::Fields(users),
        };
        Segment { low: pair[0], width: pair[1] - pair[0], owner }
    };
    edges.windows(2).map(segment).collect()
}

/// A letter for a field, which fits in the box of a single bit.
pub fn key_of(field: usize) -> String {
    ('a'..='z').chain('A'..='Z').nth(field).unwrap_or('*').into()
}
