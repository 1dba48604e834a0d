//! The final check: the spec goes through the real compiler and meets words that learning never saw.

use super::oracle::{Oracle, Question, Reading};
use super::word::{self, BODY, PROBE_CONTROL, REUSE, Word};
use super::{Error, Solution, learn, text};
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Encoder, Target};

/// For each opcode: words that the model allows, and words drawn without regard to it.
const WORDS: (usize, usize) = (48, 16);
/// Far from the steps that learning seeds its generators with.
const STEP: u64 = 1 << 20;

/// How a compiled spec and the oracle compare on fresh words.
#[derive(Debug, Default)]
pub struct Agreement {
    /// The words that the oracle reads.
    pub legal: usize,
    /// Those that the spec prints differently or not at all: the word and the oracle's text.
    pub misprinted: Vec<(Word, String)>,
    /// Those whose text does not assemble to a legal word with that text.
    pub refused: Vec<(Word, String)>,
    /// The words that the oracle rejects, and how many of them the spec prints all the same.
    pub illegal: (usize, usize),
}

impl Solution {
    pub fn check(&self, oracle: &mut dyn Oracle, target: &Target) -> Result<Agreement, Error> {
        let mut words = Vec::new();
        for model in &self.models {
            let rng = &mut word::seeded(model.opcode, STEP);
            words.extend((0..WORDS.0).map(|_| learn::plausible(model, rng)));
            words.extend(
                (0..WORDS.1).map(|_| model.opcode | PROBE_CONTROL | rng.u128(..) & BODY & !REUSE),
            );
        }
        let mut disassembler = Disassembler::new(target, Syntax::Vendor);
        let mut encoder = Encoder::new(target);
        let mut print = |bytes: &[u8], address: u64| {
            let mut text = Text::default();
            disassembler.print(bytes, 0, address, &mut text).known.then(|| spaced(text.as_str()))
        };
        let mut agreement = Agreement::default();
        let mut assembled = Vec::new();
        for (&word, answer) in words.iter().zip(oracle.ask(Question::Text, &words)?) {
            let Some(reading) = answer.filter(is_legal) else {
                // Whether reuse flags are legal depends on the control code, which is not modelled.
                if word & REUSE == 0 {
                    agreement.illegal.0 += 1;
                    agreement.illegal.1 += usize::from(print(&word.to_le_bytes(), 0).is_some());
                }
                continue;
            };
            agreement.legal += 1;
            let wanted = spaced(&reading.text);
            let mut bytes = Vec::new();
            if print(&word.to_le_bytes(), reading.address).as_ref() != Some(&wanted) {
                agreement.misprinted.push((word, wanted));
                continue;
            }
            let encoded = encoder.encode(&wanted, reading.address, &(), &mut bytes);
            match encoded.ok().and_then(|_| bytes.first_chunk()) {
                Some(made) if print(made, reading.address).as_ref() == Some(&wanted) => {
                    assembled.push((Word::from_le_bytes(*made), (word, wanted)));
                }
                _ => agreement.refused.push((word, wanted)),
            }
        }
        // The spec could be too lenient, so the oracle has to accept what the encoder made.
        let (made, sources): (Vec<Word>, Vec<_>) = assembled.into_iter().unzip();
        let verdicts = sources.into_iter().zip(oracle.ask(Question::Text, &made)?);
        let rejected = verdicts.filter(|(_, answer)| !answer.as_ref().is_some_and(is_legal));
        agreement.refused.extend(rejected.map(|(source, _)| source));
        Ok(agreement)
    }
}

fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_legal(reading: &Reading) -> bool {
    !reading.text.is_empty() && text::blemishes(&reading.text) == 0
}
