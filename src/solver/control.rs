//! Learns what the control code has to do with the rest of an instruction.

use super::Error;
use super::model::Model;
use super::oracle::{Oracle, Question};
use super::word::{self, READ_BARRIER, STALL_AND_YIELD, WRITE_BARRIER, Word};

pub const REUSE_SUFFIX: &str = ".reuse";

/// The values of the stall count and yield flag at which `.reuse` is printed.
pub fn reuse_shown(oracle: &mut dyn Oracle, models: &[Model]) -> Result<Vec<u128>, Error> {
    let shows = |model: &Model, word: Word| {
        model.atoms_of(word).any(|atom| atom.text.contains(REUSE_SUFFIX))
    };
    let examples = models
        .iter()
        .filter_map(|model| model.examples.iter().copied().find(|&word| shows(model, word)));
    let with_stall = |example| {
        (0..32).map(move |value| {
            word::splice(example, STALL_AND_YIELD, word::deposit(value, STALL_AND_YIELD))
        })
    };
    let words: Vec<Word> = examples.flat_map(with_stall).collect();
    let answers = words.iter().zip(oracle.ask(Question::Text, &words)?);
    let shown = answers.filter(|(_, answer)| {
        answer.as_ref().is_some_and(|answer| answer.text.contains(REUSE_SUFFIX))
    });
    let mut values: Vec<u128> =
        shown.map(|(&word, _)| word::extract(word, STALL_AND_YIELD)).collect();
    values.sort_unstable();
    values.dedup();
    Ok(values)
}

/// For each word, the tags of the barriers that the oracle lets it set.
pub fn barrier_tags(
    oracle: &mut dyn Oracle,
    examples: &[Word],
) -> Result<Vec<Vec<&'static str>>, Error> {
    let barriers = [(WRITE_BARRIER, "+write-barrier"), (READ_BARRIER, "+read-barrier")];
    let words: Vec<Word> =
        examples.iter().flat_map(|example| barriers.map(|(mask, _)| example & !mask)).collect();
    let answers = oracle.ask(Question::Text, &words)?;
    let allowed = |pair: &[Option<_>]| {
        barriers
            .iter()
            .zip(pair)
            .filter(|(_, answer)| answer.is_some())
            .map(|(&(_, tag), _)| tag)
            .collect()
    };
    Ok(answers.chunks(2).map(allowed).collect())
}
