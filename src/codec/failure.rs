//! Says why a text does not encode, from the failures of the matches that got furthest.

use std::collections::BTreeSet;
use std::ops::Range;

use super::describe::Spellings;
use super::parser::{Then, mnemonic_span};
use super::trace::Trace;
use crate::spec::tables::{Item, Kind, Role, Syntax, Tables, is_word_byte};
use crate::spec::{Word, suggest};

const MAX_LISTED: usize = 16;
const MAX_QUOTED: usize = 60;
/// A field this wide holds a constant, and not a register's number.
const CONSTANT_BITS: u8 = 16;

/// Why a text is no instruction.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct EncodeError {
    /// The cause, on one line.
    pub message: String,
    /// The bytes of the text that it is about.
    pub span: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The text is not this item's.
    Expected(Item),
    /// The instruction is complete, and more text follows.
    Trailing,
    /// A number is out of range or misaligned.
    Unfit { item: Item, start: usize },
    /// A rule read the text, but its tests rule out the numbers.
    Refused,
    /// A number needs bits that something earlier set otherwise.
    Taken { item: Item, start: usize },
    /// A number would do if it were a multiple of this.
    Misaligned { item: Item, start: usize, multiple: i64 },
    /// A run such as `v[2:4]` would do if it ended at this number.
    WrongEnd { item: Item, start: usize, end: i64 },
    /// A rule needs bits that something earlier set otherwise.
    Conflict,
    /// All of it was read, but the bits mean something else.
    Reserved(Word),
}

struct Failure {
    cause: Cause,
    /// The outermost operand around it, or else the outermost class, and where that starts.
    within: Option<(Item, usize)>,
}

#[derive(Default)]
pub(super) struct Failures {
    /// How far the best matches got, and how telling their cause is.
    best: (usize, u8),
    found: Vec<Failure>,
}

fn is_operand(item: &Item) -> bool {
    !matches!(item.role(), Role::Modifier | Role::Guard)
}

impl Failures {
    pub fn record(&mut self, text: &[u8], at: usize, cause: Cause, mut then: &Then) {
        let (weight, mut within) = match cause {
            Cause::Expected(item) => (0, Some((item, at)).filter(|_| is_operand(&item))),
            Cause::Trailing => (0, None),
            Cause::Unfit { item, start } => (1, Some((item, start))),
            Cause::Refused => (1, None),
            Cause::Taken { item, start }
            | Cause::Misaligned { item, start, .. }
            | Cause::WrongEnd { item, start, .. } => (2, Some((item, start))),
            Cause::Conflict => (2, None),
            Cause::Reserved(_) => (3, None),
        };
        // What was read in full and then found wrong says less than text that is wrong after it.
        let reach = at + text[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let rank = (reach, if weight == 0 || weight == 3 { 3 + weight } else { weight });
        if rank > self.best {
            self.best = rank;
            self.found.clear();
        }
        if rank < self.best || self.found.len() > 64 * MAX_LISTED {
            return;
        }
        loop {
            then = match then {
                Then::End | Then::Note(_) => break,
                Then::Member { group, .. } => group.up,
                Then::Close { item, start, up, .. } => {
                    if is_operand(item)
                        || (weight != 0 && !within.is_some_and(|(inner, _)| is_operand(&inner)))
                    {
                        within = Some((**item, *start));
                    }
                    up
                }
            };
        }
        self.found.push(Failure { cause, within });
    }

    pub fn into_error(
        self,
        tables: &Tables,
        spellings: &mut Spellings,
        text: &str,
        address: u64,
    ) -> EncodeError {
        let mnemonic = mnemonic_span(text.as_bytes());
        let whole = mnemonic.start..text.trim_end().len().max(mnemonic.start);
        let name = &text[mnemonic.clone()];
        let error = |message: String, span: Range<usize>| EncodeError { message, span };
        if name.is_empty() {
            return error(
                format!("expected an instruction, found {}", quote(&text[whole.clone()])),
                whole,
            );
        }
        if tables.mnemonic(name.as_bytes()).is_none() {
            let hint =
                suggest(name, tables.mnemonics.iter().map(|mnemonic| tables.str(mnemonic.name)));
            return error(format!("unknown mnemonic {}{hint}", quote(name)), mnemonic);
        }
        let in_operand =
            |failure: &&Failure| failure.within.is_some_and(|(item, _)| is_operand(&item));
        let Some(first) = self.found.iter().find(in_operand).or(self.found.first()) else {
            return error(format!("`{name}` is not available here"), mnemonic);
        };
        let at = text.floor_char_boundary(self.best.0);
        let start = first.within.map_or(at, |(_, start)| text.floor_char_boundary(start).min(at));
        let span = token_span(
            text,
            start,
            at,
            in_operand(&first) || matches!(first.cause, Cause::Conflict),
        );
        let found = quote(&text[span.clone()]);
        let subject = match in_operand(&first) {
            true => format!(
                "operand {} of `{name}`",
                operand_number(&text[mnemonic.end.min(span.start)..span.start])
            ),
            false => format!("`{name}`"),
        };
        let message = match first.cause {
            Cause::Reserved(word) => return error(reserved(tables, name, &word, address), whole),
            Cause::Misaligned { multiple, .. } => {
                format!("{subject}: {found} must start at a multiple of {multiple}")
            }
            Cause::WrongEnd { .. } => {
                format!("{subject}: {found} has the wrong length, and must end at {}", self.ends())
            }
            Cause::Taken { item, .. }
                if let Kind::Number { value, .. } = item.kind()
                    && tables.value(value).width >= CONSTANT_BITS =>
            {
                format!(
                    "{subject}: {found} differs from an earlier constant, and the instruction has room for only one"
                )
            }
            Cause::Taken { .. } | Cause::Conflict => {
                format!("{subject}: {found} does not go with an earlier part of the instruction")
            }
            _ => format!(
                "{subject}: found {found}, expected {}",
                self.expected(tables, spellings, in_operand(&first))
            ),
        };
        error(message, span)
    }

    /// Where the runs that were tried would end.
    fn ends(&self) -> String {
        let ends = self.found.iter().filter_map(|failure| match failure.cause {
            Cause::WrongEnd { end, .. } => Some(end),
            _ => None,
        });
        let ends: Vec<String> = BTreeSet::from_iter(ends).iter().map(i64::to_string).collect();
        ends.join(" or ")
    }

    fn expected(&self, tables: &Tables, known: &mut Spellings, operands_only: bool) -> String {
        let mut all: Vec<String> = Vec::new();
        for failure in self.found.iter().filter(|failure| {
            !operands_only || failure.within.is_some_and(|(item, _)| is_operand(&item))
        }) {
            let spellings = match (failure.within, failure.cause) {
                (Some((item, _)), _) | (None, Cause::Expected(item)) => known.of(tables, item),
                _ => &[String::new()],
            };
            for spelling in spellings.iter().map(|spelling| spelling.trim()) {
                let is_text = matches!(failure.cause, Cause::Expected(item) if matches!(item.kind(), Kind::Text(_)));
                let spelling = match spelling {
                    "" if matches!(failure.cause, Cause::Trailing) => "the end".to_owned(),
                    "" if is_text => "a space".to_owned(),
                    "" => continue,
                    spelling => format!("`{spelling}`"),
                };
                if !all.contains(&spelling) {
                    all.push(spelling);
                }
            }
        }
        if all.len() > MAX_LISTED {
            // Numbers tend to come last in a class, and matter more than one more name.
            let ranges: Vec<String> = all
                .split_off(MAX_LISTED / 2)
                .into_iter()
                .filter(|spelling| spelling.contains('<'))
                .collect();
            all.extend(ranges.into_iter().take(MAX_LISTED / 2));
            all.push("others".into());
        }
        match all.split_last() {
            None => "something else".into(),
            Some((only, [])) => only.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
        }
    }
}

fn reserved(tables: &Tables, name: &str, word: &Word, address: u64) -> String {
    let mut trace = Trace::default();
    match trace.run(tables, word, address, Syntax::Exact) {
        Some(_) => format!(
            "`{name}` has no encoding for these operands: the bits would mean `{}`",
            trace.text.as_str()
        ),
        None => format!("`{name}` has no encoding for this combination of operands and modifiers"),
    }
}

fn quote(text: &str) -> String {
    match text.len() {
        0 => "the end".into(),
        1..=MAX_QUOTED => format!("`{}`", text.escape_debug()),
        _ => format!("`{}...`", text[..text.floor_char_boundary(MAX_QUOTED)].escape_debug()),
    }
}

/// The operand or word that starts at `start` and reaches at least to `reach`.
fn token_span(text: &str, start: usize, reach: usize, operand: bool) -> Range<usize> {
    let mut start = text.len()
        - text[start..]
            .trim_start_matches(|c: char| c.is_whitespace() || (operand && c == ','))
            .len();
    // A match that stopped inside a word is shown from the word's start.
    while !operand
        && start > 0
        && text
            .as_bytes()
            .get(start - 1..=start)
            .is_some_and(|pair| pair.iter().all(|&byte| is_word_byte(byte)))
    {
        start -= 1;
    }
    let mut depth = 0;
    let ends = |&(at, c): &(usize, char)| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        at > 0
            && start + at >= reach.min(text[..reach].trim_end().len())
            && depth <= 0
            && (c == ',' || c == '=' || c.is_whitespace())
    };
    start
        ..text[start..]
            .char_indices()
            .find(ends)
            .map_or(text.trim_end().len().max(start), |(at, _)| start + at)
}

/// One more than the separators in the text before an operand.
fn operand_number(before: &str) -> usize {
    let mut depth = 0;
    let separates = |&c: &char| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        depth == 0 && (c == ',' || c == '=')
    };
    1 + before.chars().filter(separates).count()
}
