//! A table: a function of the few things in a word that one piece of its text depends on.

use super::field::Field;
use super::word::{self, Word, bit};

/// Tables stop growing here. What would need a larger one is reported as unexplained.
const MOST_CELLS: usize = 1 << 15;

/// One thing that text can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Bit(u32),
    /// Whether a field holds one special value, such as `RZ`.
    Equals {
        mask: Word,
        bits: Word,
    },
}

/// The tests of one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specials {
    pub mask: Word,
    pub values: Vec<Word>,
}

/// The tests of a table. A cell's index has the bits in its low places, and above them a digit for
/// each field: 0 for an ordinary value, or 1 plus the place of the special one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes {
    pub bits: Word,
    pub fields: Vec<Specials>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell<T = u32> {
    /// Not seen yet, or impossible.
    Unknown,
    Illegal,
    Value(T),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub axes: Axes,
    pub cells: Vec<Cell>,
}

impl Test {
    /// The likeliest reason why flipping bit `index` of `word` matters, given the fields on show.
    pub fn blame<'a>(word: Word, index: u32, fields: impl Iterator<Item = &'a Field>) -> Test {
        let candidates = fields
            .filter(|field| field.mask & bit(index) != 0 && field.mask != bit(index))
            .flat_map(|field| {
                [word, word ^ bit(index)].into_iter().filter_map(|side| {
                    Some((
                        field.special_rank(side)?,
                        Test::Equals { mask: field.mask, bits: side & field.mask },
                    ))
                })
            });
        candidates.min_by_key(|&(rank, _)| rank).map_or(Test::Bit(index), |(_, test)| test)
    }

    pub fn holds(self, word: Word) -> bool {
        match self {
            Test::Bit(index) => word & bit(index) != 0,
            Test::Equals { mask, bits } => word & mask == bits,
        }
    }
}

impl Axes {
    pub fn len(&self) -> usize {
        self.fields
            .iter()
            .fold(1 << self.bits.count_ones(), |len, field| len * (field.values.len() + 1))
    }

    /// Every bit that a test reads.
    pub fn mask(&self) -> Word {
        self.fields.iter().fold(self.bits, |mask, field| mask | field.mask)
    }

    pub fn tests(&self) -> impl Iterator<Item = Test> {
        let equals = self.fields.iter().flat_map(|field| {
            field.values.iter().map(|&bits| Test::Equals { mask: field.mask, bits })
        });
        word::ones(self.bits).map(Test::Bit).chain(equals)
    }

    /// Adds a test, unless it is there or the table would be too large.
    pub fn add(&mut self, test: Test) -> bool {
        if self.len() * 2 > MOST_CELLS || self.tests().any(|known| known == test) {
            return false;
        }
        match test {
            Test::Bit(index) => self.bits |= bit(index),
            Test::Equals { mask, bits } => {
                let place = self
                    .fields
                    .binary_search_by_key(&mask, |field| field.mask)
                    .unwrap_or_else(|place| {
                        self.fields.insert(place, Specials { mask, values: Vec::new() });
                        place
                    });
                self.fields[place].values.push(bits);
                self.fields[place].values.sort_unstable();
            }
        }
        true
    }

    pub fn index(&self, word: Word) -> usize {
        let digits = self.fields.iter().rev().fold(0, |digits, field| {
            let digit = field
                .values
                .iter()
                .position(|&bits| word & field.mask == bits)
                .map_or(0, |place| place + 1);
            digits * (field.values.len() + 1) + digit
        });
        digits << self.bits.count_ones() | word::extract(word, self.bits) as usize
    }

    /// The special value, if any, that each field has in a cell.
    pub fn specials(&self, cell: usize) -> impl Iterator<Item = (&Specials, Option<Word>)> {
        let mut digits = cell >> self.bits.count_ones();
        self.fields.iter().map(move |field| {
            let digit = digits % (field.values.len() + 1);
            digits /= field.values.len() + 1;
            (field, digit.checked_sub(1).map(|place| field.values[place]))
        })
    }

    /// `context` changed as little as is needed to fall in `cell`, if any word does.
    pub fn move_to(&self, cell: usize, context: Word, rng: &mut fastrand::Rng) -> Option<Word> {
        (0..4).find_map(|_| {
            let mut word = context;
            for (field, _) in self
                .specials(cell)
                .filter(|(field, _)| field.values.contains(&(context & field.mask)))
            {
                word = word::splice(word, field.mask, rng.u128(..));
            }
            for (field, special) in self.specials(cell) {
                word = word::splice(word, field.mask, special.unwrap_or(word));
            }
            word = word::splice(word, self.bits, word::deposit(cell as u128, self.bits));
            (self.index(word) == cell).then_some(word)
        })
    }
}

impl<T> Cell<T> {
    pub fn value(self) -> Option<T> {
        if let Cell::Value(value) = self { Some(value) } else { None }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Cell<U> {
        match self {
            Cell::Unknown => Cell::Unknown,
            Cell::Illegal => Cell::Illegal,
            Cell::Value(value) => Cell::Value(change(value)),
        }
    }
}

impl Table {
    pub fn empty(axes: Axes) -> Self {
        Self { cells: vec![Cell::Unknown; axes.len()], axes }
    }

    pub fn at(&self, word: Word) -> Cell {
        self.cells[self.axes.index(word)]
    }

    /// The cell for a setting of the special fields and of the bits.
    pub fn cell(&self, layer: usize, word: Word) -> Cell {
        let bits = self.axes.bits;
        self.cells[layer << bits.count_ones() | word::extract(word, bits) as usize]
    }

    pub fn legal_cells(&self) -> usize {
        self.cells.iter().filter_map(|cell| cell.value()).count()
    }

    /// The word's cell or, if that is unknown, the one it would have if no field were special.
    pub fn at_or_ordinary(&self, word: Word) -> Cell {
        match self.at(word) {
            Cell::Unknown => self.cell(0, word),
            cell => cell,
        }
    }
}
