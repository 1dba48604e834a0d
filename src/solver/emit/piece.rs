//! A piece of a form's text as a table of tokens, and the ways to make it smaller.

use crate::solver::control::REUSE_SUFFIX;
use crate::solver::table::{Axes, Cell, Table};
use crate::solver::text::Hole;
use crate::solver::word::{self, REUSE, Word, bit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A word, a suffix with its dot, a separator or a sign.
    Text(String),
    Field(usize),
    Fixed(Hole),
    /// `.reuse`, if this bit is set.
    Reuse(u32),
    /// The start of an operand that has this role.
    Open(&'static str),
    Close,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// Its values index `texts`.
    pub table: Table,
    pub texts: Vec<Vec<Token>>,
}

impl Piece {
    /// The piece whose entries `entry` gives for a setting of the special fields and of the bits.
    pub fn build(axes: Axes, mut entry: impl FnMut(usize, Word) -> Cell<Vec<Token>>) -> Self {
        let mut texts: Vec<Vec<Token>> = Vec::new();
        let width = axes.bits.count_ones();
        let mut number = |text: Vec<Token>| {
            texts.iter().position(|known| *known == text).unwrap_or_else(|| {
                texts.push(text);
                texts.len() - 1
            }) as u32
        };
        let cell = |cell: usize| entry(cell >> width, word::deposit(cell as u128, axes.bits));
        let cells = (0..axes.len()).map(cell).map(|entry| entry.map(&mut number)).collect();
        Self { table: Table { axes, cells }, texts }
    }

    pub fn text(&self, layer: usize, word: Word) -> Option<&[Token]> {
        self.entry(layer, word).value()
    }

    fn entry(&self, layer: usize, word: Word) -> Cell<&[Token]> {
        self.table.cell(layer, word).map(|text| &self.texts[text as usize][..])
    }

    /// Every setting of the special fields, with every setting of `bits`.
    pub fn places(&self, bits: Word) -> impl Iterator<Item = (usize, Word)> + use<> {
        let layers = self.table.cells.len() >> self.table.axes.bits.count_ones();
        (0..layers).flat_map(move |layer| word::settings(0, bits).map(move |word| (layer, word)))
    }

    fn with_bits(&self, bits: Word) -> Axes {
        Axes { bits, fields: self.table.axes.fields.clone() }
    }

    pub fn is_constant(&self) -> bool {
        self.texts.len() <= 1 && !self.table.cells.contains(&Cell::Illegal)
    }

    /// The same text without the tests that make no difference to it.
    pub fn pruned(mut self) -> Self {
        let agree = |a: Cell, b: Cell| a == b || a == Cell::Unknown || b == Cell::Unknown;
        for flag in word::ones(self.table.axes.bits).map(bit) {
            let rest = self.table.axes.bits & !flag;
            let cell = |layer, word| self.table.cell(layer, word);
            let is_idle = |(layer, word)| agree(cell(layer, word), cell(layer, word | flag));
            if self.places(rest).all(is_idle) {
                self = Self::build(self.with_bits(rest), |layer, word| {
                    let known = if cell(layer, word) == Cell::Unknown { word | flag } else { word };
                    self.entry(layer, known).map(<[_]>::to_vec)
                });
            }
        }
        if self.is_constant() {
            let text = self.texts.pop().unwrap_or_default();
            return Self::build(Axes::default(), |_, _| Cell::Value(text.clone()));
        }
        self
    }

    /// Replaces the test of a reuse flag by a token, where all it does is add the suffix.
    pub fn with_reuse_tokens(mut self) -> Self {
        let suffix = Token::Text(REUSE_SUFFIX.to_owned());
        for index in word::ones(self.table.axes.bits & REUSE) {
            let rest = self.table.axes.bits & !bit(index);
            let only_adds =
                |(layer, word)| match (self.text(layer, word), self.text(layer, word | bit(index)))
                {
                    (Some(clear), Some(set)) => {
                        set.iter().filter(|&token| *token != suffix).eq(clear)
                    }
                    _ => true,
                };
            let mark =
                |token: &Token| if *token == suffix { Token::Reuse(index) } else { token.clone() };
            if self.places(rest).all(only_adds) {
                self = Self::build(self.with_bits(rest), |layer, word| {
                    match self.text(layer, word | bit(index)) {
                        Some(set) => Cell::Value(set.iter().map(mark).collect()),
                        None => self.entry(layer, word).map(<[_]>::to_vec),
                    }
                });
            }
        }
        self
    }

    /// This piece followed by `next`, if one of them tests nothing that the other does not.
    pub fn joined(&self, next: &Self) -> Option<Self> {
        let (own, other) = (&self.table.axes, &next.table.axes);
        let bits = own.bits | other.bits;
        let nested = own.bits & other.bits != 0 && (bits == own.bits || bits == other.bits);
        (nested && own.fields == other.fields).then(|| {
            Self::build(self.with_bits(bits), |layer, word| {
                match (self.entry(layer, word), next.entry(layer, word)) {
                    (Cell::Value(a), Cell::Value(b)) => Cell::Value([a, b].concat()),
                    (Cell::Illegal, _) | (_, Cell::Illegal) => Cell::Illegal,
                    _ => Cell::Unknown,
                }
            })
        })
    }

    /// The same piece with `edit` applied to each text.
    pub fn edited(&self, edit: impl Fn(&[Token]) -> &[Token]) -> Self {
        Self::build(self.table.axes.clone(), |layer, word| {
            self.entry(layer, word).map(|text| edit(text).to_vec())
        })
    }

    /// Splits off a tail that depends on some of the bits and nothing else, such as `.H0_H0`.
    pub fn split_tail(&self) -> Option<(Self, Self)> {
        let bits = Some(self.table.axes.bits).filter(|bits| bits.count_ones() <= 10)?;
        let mut subsets: Vec<Word> = word::settings(0, bits).skip(1).collect();
        subsets.sort_by_key(|subset| subset.count_ones());
        subsets.into_iter().find_map(|subset| self.split_by(subset))
    }

    fn split_by(&self, bits: Word) -> Option<(Self, Self)> {
        let rest = self.table.axes.bits & !bits;
        let settings: Vec<Word> = word::settings(0, bits).collect();
        let mut tails: Option<Vec<Option<&[Token]>>> = None;
        let mut heads = Vec::new();
        for (layer, word) in self.places(rest) {
            let texts: Vec<Option<&[Token]>> =
                settings.iter().map(|setting| self.text(layer, word | setting)).collect();
            let Some(first) = texts.iter().flatten().next() else {
                let is_illegal = |setting| self.table.cell(layer, word | setting) == Cell::Illegal;
                heads.push(if settings.iter().any(is_illegal) {
                    Cell::Illegal
                } else {
                    Cell::Unknown
                });
                continue;
            };
            let shared =
                |text: &&[Token]| text.iter().zip(*first).take_while(|(a, b)| a == b).count();
            let length = texts.iter().flatten().map(shared).min()?;
            let own: Vec<Option<&[Token]>> =
                texts.iter().map(|text| text.map(|text| &text[length..])).collect();
            if *tails.get_or_insert_with(|| own.clone()) != own {
                return None;
            }
            heads.push(Cell::Value(first[..length].to_vec()));
        }
        let tails = tails?;
        let is_suffix = |token: &Token| matches!(token, Token::Text(text) if text.starts_with('.'));
        let has_head =
            heads.iter().any(|head| matches!(head, Cell::Value(text) if !text.is_empty()));
        if !has_head || !tails.iter().flatten().all(|tail| tail.iter().all(is_suffix)) {
            return None;
        }
        let mut heads = heads.into_iter();
        let head = Self::build(self.with_bits(rest), |_, _| heads.next().unwrap_or(Cell::Unknown));
        let tail = Self::build(Axes { bits, fields: Vec::new() }, |_, word| {
            tails[word::extract(word, bits) as usize]
                .map_or(Cell::Illegal, |tail| Cell::Value(tail.to_vec()))
        });
        Some((head, tail))
    }
}
