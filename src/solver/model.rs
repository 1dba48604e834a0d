//! What the solver has learned of one opcode: its text is a row of slots, each a small table.

use super::field::Field;
use super::table::{Cell, Table};
use super::text::{Hole, Zone};
use super::word::{self, Word};

/// What fills a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// An index into the opcode's fields.
    Field(usize),
    /// No bits: the oracle prints this number whatever the word.
    Fixed(Hole),
}

/// A guard, mnemonic, modifier or operand, with its holes explained.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub zone: Zone,
    pub text: String,
    pub labels: Vec<Label>,
}

/// What a slot prints: indices into the opcode's atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Phrase {
    pub atoms: Vec<u32>,
    /// Whether these are the first operands, in an opcode where no operand is always there.
    pub opens: bool,
}

/// A place in the text. Its table's values index the opcode's phrases.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub zone: Zone,
    pub table: Table,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub opcode: Word,
    pub fields: Vec<Field>,
    pub atoms: Vec<Atom>,
    /// The first is empty.
    pub phrases: Vec<Phrase>,
    pub slots: Vec<Slot>,
    /// The first operand slot that is never empty. Commas go after those before it, and before those after.
    pub pivot: Option<usize>,
    /// Tables that print nothing, and only say which combinations are legal.
    pub gates: Vec<Table>,
    /// Words that the oracle reads and the model agrees with.
    pub examples: Vec<Word>,
    /// Texts that the oracle printed and the model cannot.
    pub unexplained: Vec<(Word, String)>,
    /// Words that the oracle rejected and the model does not.
    pub tolerated: Vec<Word>,
}

impl Model {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.slots.iter().map(|slot| &slot.table).chain(&self.gates)
    }

    pub fn register_masks(&self) -> impl Iterator<Item = Word> {
        self.fields.iter().filter(|field| field.kind.file().is_some()).map(|field| field.mask)
    }

    /// Whether some table knows the word to be illegal.
    pub fn forbids(&self, word: Word) -> bool {
        self.tables().any(|table| table.at(word) == Cell::Illegal)
    }

    /// Whether every table knows the word to be legal.
    pub fn allows(&self, word: Word) -> bool {
        self.tables().all(|table| matches!(table.at(word), Cell::Value(_)))
    }

    /// Drops the gates that forbid nothing but what a slot forbids.
    pub fn drop_implied_gates(&mut self) {
        self.gates.retain(|gate| {
            let inner = |slot: &&Slot| {
                slot.table.axes.fields.is_empty() && slot.table.axes.bits & !gate.axes.bits == 0
            };
            let implied = |cell: usize| {
                let word = word::deposit(cell as u128, gate.axes.bits);
                self.slots.iter().filter(inner).any(|slot| slot.table.at(word) == Cell::Illegal)
            };
            (0..gate.cells.len()).any(|cell| gate.cells[cell] == Cell::Illegal && !implied(cell))
        });
    }

    /// The atoms of a word's text, as far as they are known.
    pub fn atoms_of(&self, word: Word) -> impl Iterator<Item = &Atom> {
        self.slots.iter().flat_map(move |slot| self.atoms_in(slot.table.at(word)))
    }

    pub fn atoms_in(&self, cell: Cell) -> impl Iterator<Item = &Atom> {
        let phrase = cell.value().unwrap_or(0);
        self.phrases[phrase as usize].atoms.iter().map(|&atom| &self.atoms[atom as usize])
    }

    /// The fields that a word's text shows.
    pub fn fields_of(&self, word: Word) -> impl Iterator<Item = usize> {
        self.atoms_of(word).flat_map(Atom::fields)
    }

    pub fn mnemonic(&self, word: Word) -> Option<&str> {
        self.atoms_of(word).find(|atom| atom.zone == Zone::Mnemonic).map(|atom| atom.text.as_str())
    }
}

impl Atom {
    pub fn fields(&self) -> impl Iterator<Item = usize> {
        self.labels
            .iter()
            .filter_map(|label| if let Label::Field(field) = label { Some(*field) } else { None })
    }
}
