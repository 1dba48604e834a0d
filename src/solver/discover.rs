//! Finds the opcodes that exist, each with some words to start from.

use std::collections::BTreeMap;

use super::Error;
use super::oracle::{Oracle, Question, Reading};
use super::text::{self, Dialect, Zone};
use super::word::{self, BODY, EXTENSION, OPCODE, PROBE_CONTROL, Word};

/// Opcodes that agree in these bits are mostly one operation with other kinds of operand.
pub const OPERATION: Word = 0x1ff;
/// The most starting words kept for one opcode.
const MOST_SEEDS: usize = 96;

/// The words found for each opcode.
pub struct Opcodes(pub BTreeMap<Word, Vec<(Word, Reading)>>);

impl Opcodes {
    /// Tries every opcode with a few bodies, and the relatives of those found with many.
    pub fn discover(oracle: &mut dyn Oracle, real: &[Word]) -> Result<Self, Error> {
        let all: Vec<Word> = word::settings(0, OPCODE).collect();
        let mut found = Self(BTreeMap::new());
        found.ask(oracle, all.iter().flat_map(|&opcode| bodies(opcode, 0, 8)).collect())?;
        let mut words = Vec::new();
        for &opcode in all.iter().filter(|opcode| !found.0.contains_key(opcode)) {
            let relatives = found.0.iter().filter(|(other, _)| (*other ^ opcode) & OPERATION == 0);
            let borrowed: Vec<Word> = relatives
                .flat_map(|(_, words)| words)
                .map(|(word, _)| word & !OPCODE | opcode)
                .collect();
            words.extend(bodies(opcode, 1, if borrowed.is_empty() { 24 } else { 96 }));
            words.extend(borrowed.into_iter().take(32));
        }
        found.ask(oracle, words)?;
        found.ask(oracle, varied(real))?;
        Ok(found)
    }

    fn ask(&mut self, oracle: &mut dyn Oracle, words: Vec<Word>) -> Result<(), Error> {
        for (&word, reading) in words.iter().zip(oracle.ask(Question::Text, &words)?) {
            if let Some(reading) = reading.filter(|reading| !reading.text.is_empty()) {
                self.0.entry(word & OPCODE).or_default().push((word, reading));
            }
        }
        Ok(())
    }

    /// If the extension never changes a text, keeps the opcodes without it. Returns whether that is so.
    pub fn drop_idle_extension(&mut self, oracle: &mut dyn Oracle) -> Result<bool, Error> {
        let firsts = || self.0.values().map(|words| &words[0]);
        let flipped: Vec<Word> = firsts().map(|(word, _)| word ^ EXTENSION).collect();
        // A branch's target depends on where its probe stood.
        let words = |reading: &Reading| reading.text.split("0x").next().map(String::from);
        let mut pairs = firsts().zip(oracle.ask(Question::Text, &flipped)?);
        if !pairs.all(|((_, own), other)| other.is_some_and(|other| words(&other) == words(own))) {
            return Ok(false);
        }
        for (word, reading) in std::mem::take(&mut self.0).into_values().flatten() {
            let word = word & !EXTENSION;
            self.0.entry(word & OPCODE).or_default().push((word, reading));
        }
        Ok(true)
    }

    pub fn dialect(&self) -> Dialect {
        let texts = self.0.values().flatten().map(|(_, reading)| &*reading.text);
        Dialect::of(texts.filter(|text| text::blemishes(text) == 0))
    }

    /// Keeps the opcodes of these mnemonics. Returns the first one that has none.
    pub fn keep_only<'a>(&mut self, mnemonics: &'a [String]) -> Option<&'a String> {
        let dialect = self.dialect();
        let spells = |words: &[(Word, Reading)], name: &String| {
            let mut found = false;
            for (_, reading) in words {
                dialect.split(&reading.text, |zone, atom| {
                    found |= zone == Zone::Mnemonic && atom.eq_ignore_ascii_case(name)
                });
            }
            found
        };
        self.0.retain(|_, words| mnemonics.iter().any(|name| spells(words, name)));
        mnemonics.iter().find(|name| !self.0.values().any(|words| spells(words, name)))
    }
}

/// Bodies that are dense, sparse, or made of whole bytes of zeros and ones, since some opcodes
/// insist on `RZ` in an operand.
fn bodies(opcode: Word, stage: u64, count: u32) -> impl Iterator<Item = Word> {
    let mut rng = word::seeded(opcode, u64::from(u32::MAX) - stage);
    (0..count).map(move |number| {
        let bytes = Word::from_le_bytes(std::array::from_fn(|place| {
            if place < 9 && rng.bool() { 0xff } else { 0 }
        }));
        let body = match number % 4 {
            _ if stage == 0 && number == 0 => 0,
            3 => bytes | word::random(&mut rng, 2),
            thinning => word::random(&mut rng, thinning + 1),
        };
        opcode | PROBE_CONTROL | body & BODY & !word::REUSE
    })
}

/// Real words as probes: for each opcode, one of each setting of the bits where modifiers live.
fn varied(real: &[Word]) -> Vec<Word> {
    let modifiers = OPCODE | BODY >> 72 << 72 & !word::REUSE;
    let distinct: BTreeMap<Word, Word> = real
        .iter()
        .map(|word| (word & modifiers, word & (OPCODE | BODY) | PROBE_CONTROL))
        .collect();
    let mut counts = BTreeMap::<Word, usize>::new();
    let has_room = |word: &Word| {
        let count = counts.entry(word & OPCODE).or_default();
        *count += 1;
        *count <= MOST_SEEDS
    };
    distinct.into_values().filter(has_room).collect()
}
