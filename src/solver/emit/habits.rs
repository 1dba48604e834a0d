//! What compilers put in the bits that the text leaves open, as the starting words show it.
//! Following their habits keeps real code free of annotations.

use crate::solver::Solution;
use crate::solver::discover::OPERATION;
use crate::solver::field::Field;
use crate::solver::model::{Atom, Model};
use crate::solver::table::Table;
use crate::solver::text::{Kind, Zone};
use crate::solver::word::{self, BODY, OPCODE, REUSE, Word, bit};

/// The bit in which the opcodes of an operation and of its uniform version differ.
const UNIFORM: Word = 0x80;

/// What compilers do where the text leaves a choice.
#[derive(Default)]
pub struct Habits {
    /// Their words.
    pub real: Vec<Word>,
    /// What they put in bits that the text does not show.
    pub default: Word,
    /// The bits that they leave clear, and that would only show a register that is used anyway.
    pub revealing: Word,
}

impl Habits {
    /// How many real words fall in each cell.
    pub fn popularity(&self, table: &Table) -> Vec<usize> {
        let mut counts = vec![0; table.cells.len()];
        self.real.iter().for_each(|&word| counts[table.axes.index(word)] += 1);
        counts
    }
}

/// The real words of all opcodes.
pub struct Census {
    votes: Vec<Votes>,
    revealing: Word,
}

impl Census {
    pub fn new(solution: &Solution) -> Self {
        let votes: Vec<Votes> =
            solution.models.iter().map(|model| Votes::new(model, &solution.real)).collect();
        let revealing = solution
            .models
            .iter()
            .zip(&votes)
            .fold(0, |flags, (model, own)| flags | own.revealing(model));
        Self { votes, revealing }
    }

    /// The words of some opcodes, each with those of its open bits that are `shared`.
    fn words(&self, shared: Word, is_kin: impl Fn(&Votes) -> bool) -> Vec<(Word, Word)> {
        let words = self.votes.iter().filter(|other| is_kin(other)).flat_map(|other| &other.words);
        words.map(|&(word, open)| (word, open & shared)).collect()
    }

    /// The habits for the words of an opcode that are `within` one form.
    pub fn habits(&self, model: &Model, mnemonic: &str, within: impl Fn(Word) -> bool) -> Habits {
        let differs_by = |other: &Votes, bits| (other.opcode ^ model.opcode) & OPERATION == bits;
        let mut own = self.words(Word::MAX, |other| other.opcode == model.opcode);
        own.retain(|&(word, _)| within(word));
        // Relatives have other operands in the low half, and a uniform version in the third source too.
        let relatives = self.words(Word::MAX << 64, |other| differs_by(other, 0));
        let shared = if mnemonic.starts_with('U') { Word::MAX << 72 } else { 0 };
        let twins = self.words(shared, |other| differs_by(other, UNIFORM));
        let namesakes = self.words(Word::MAX << 72, |other| other.mnemonic == mnemonic);
        let default = default(model, [&own, &relatives, &twins, &namesakes]);
        Habits {
            real: own.into_iter().map(|(word, _)| word).collect(),
            default,
            revealing: self.revealing,
        }
    }
}

/// The real words of an opcode, each with the bits that its text does not depend on.
struct Votes {
    opcode: Word,
    mnemonic: String,
    words: Vec<(Word, Word)>,
}

impl Votes {
    fn new(model: &Model, real: &[Word]) -> Self {
        let open_bits = |word: Word| {
            let shown =
                model.fields_of(word).fold(0, |mask, field| mask | model.fields[field].mask);
            let matters = |&index: &u32| {
                model.tables().any(|table| {
                    table.axes.mask() & bit(index) != 0
                        && table.at(word ^ bit(index)) != table.at(word)
                })
            };
            word::ones(BODY & !REUSE & !shown).filter(|index| !matters(index)).map(bit).sum()
        };
        let own = real
            .iter()
            .copied()
            .filter(|&word| word & OPCODE == model.opcode && model.allows(word));
        let words: Vec<(Word, Word)> = own.map(|word| (word, open_bits(word))).collect();
        let mnemonic = words
            .first()
            .and_then(|&(word, _)| model.mnemonic(word))
            .unwrap_or_default()
            .to_owned();
        Self { opcode: model.opcode, mnemonic, words }
    }

    /// The bits that real words leave clear, and that would only show a uniform register they do set.
    fn revealing(&self, model: &Model) -> Word {
        let reveals = |word: Word, flag: Word| {
            let (shown, full): (Vec<_>, Vec<_>) =
                (model.fields_of(word).collect(), model.fields_of(word | flag).collect());
            let is_new = |field: &&usize| {
                shown.iter().all(|&old| model.fields[old].mask != model.fields[**field].mask)
            };
            let is_set = |field: &Field| {
                field.kind == Kind::UR && !field.at_rest(word) && word & field.mask != 0
            };
            let adds_prefix = |(short, long): (&Atom, &Atom)| long.text.ends_with(&short.text);
            full.len() == shown.len() + 1
                && full.iter().find(is_new).is_some_and(|&field| is_set(&model.fields[field]))
                && model.atoms_of(word).count() == model.atoms_of(word | flag).count()
                && model.atoms_of(word).zip(model.atoms_of(word | flag)).all(adds_prefix)
        };
        let operands = model.slots.iter().filter(|slot| slot.zone == Zone::Operand);
        let flags = word::ones(operands.fold(0, |mask, slot| mask | slot.table.axes.bits)).map(bit);
        flags.filter(|&flag| self.words.iter().any(|&(word, _)| reveals(word, flag))).sum()
    }
}

/// What most real words hold in each bit that their text leaves open, by the first electorate that
/// has any. Without one, a hidden predicate is `PT`.
fn default(model: &Model, electorates: [&[(Word, Word)]; 4]) -> Word {
    let predicates = model.fields.iter().filter(|field| matches!(field.kind, Kind::P | Kind::UP));
    let fallback = predicates.fold(0, |word, field| word | field.encode(7));
    let majority = |votes: &[(Word, Word)], flag: Word| {
        let cast = votes.iter().filter(|(_, open)| open & flag != 0);
        let (set, all) = cast
            .fold((0, 0), |(set, all), (word, _)| (set + usize::from(word & flag != 0), all + 1));
        (all > 0).then_some(set * 2 > all)
    };
    let is_set = |&flag: &Word| {
        electorates.iter().find_map(|votes| majority(votes, flag)).unwrap_or(fallback & flag != 0)
    };
    word::ones(sometimes_open(model)).map(bit).filter(is_set).sum()
}

/// The bits that the text of some word does not depend on.
fn sometimes_open(model: &Model) -> Word {
    let sample: Vec<Word> =
        model.examples.iter().copied().step_by(model.examples.len().div_ceil(64)).collect();
    Votes::new(model, &sample).words.into_iter().fold(0, |mask, (_, open)| mask | open)
}
