//! Spares the search most lines that differ from an earlier one only in their registers' numbers.
//!
//! Such lines have one *outline*: their text with those numbers blanked out. The search tries its paths in a fixed
//! order, and a blank matches whatever a number would. So if the first path that reads an outline also takes a
//! line's numbers, it is the path that the search would find for that line. A *mold* is that path.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::readings::Reading;
use super::shape::BLANK;
use crate::spec::Cube;
use crate::spec::tables::{Format, Tables, is_word_byte};

/// The molds are forgotten past this many outlines, which keeps memory flat.
const MOST_OUTLINES: usize = 1 << 15;
/// No register's number has more.
const MOST_DIGITS: usize = 4;

/// A number that is blanked out.
#[derive(Clone, Copy)]
struct Hole {
    /// Its place in the outline.
    at: usize,
    number: i64,
}

#[derive(Default)]
pub struct Outline {
    pub text: Vec<u8>,
    holes: Vec<Hole>,
}

/// What a path does with a hole.
#[derive(Clone, Copy)]
enum Filling {
    Value(u32),
    /// A template spells this very number.
    Spelled(i64),
}

pub struct Mold {
    /// The form, then the rules.
    pub path: Box<[u32]>,
    /// What the path and the other numbers ask for.
    known: Cube,
    fillings: SmallVec<[Filling; 8]>,
}

/// What is known of an outline. A mold costs a second search, so it is made only for one that comes again.
pub enum Acquaintance {
    Seen,
    Molded(Box<Mold>),
    /// The line that was tried has not taken its first path.
    Unfit,
}

#[derive(Default)]
pub struct Molds(FxHashMap<Box<[u8]>, Acquaintance>);

impl Molds {
    pub fn get(&self, outline: &Outline) -> Option<&Acquaintance> {
        self.0.get(&outline.text[..])
    }

    pub fn set(&mut self, outline: &Outline, acquaintance: Acquaintance) {
        if self.0.len() == MOST_OUTLINES {
            self.0.clear();
        }
        self.0.insert(outline.text[..].into(), acquaintance);
    }
}

/// Whether the digits after this text can be a register's number, as in `v4`, `s[4` and `s[4:7`.
fn leads_register(before: &[u8]) -> bool {
    match before {
        [.., b'['] | [.., BLANK, b':'] => true,
        _ => {
            let name = before.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
            let rest = &before[..before.len() - name];
            name > 0 && rest.last().is_some_and(|&byte| byte != b'.' && !is_word_byte(byte))
        }
    }
}

impl Outline {
    /// Makes it that of a text whose mnemonic ends at `start`. Nothing if the text has bytes that stand for blanks.
    pub fn trace(&mut self, text: &[u8], start: usize) -> Option<()> {
        self.text.clear();
        self.holes.clear();
        let (mut copied, mut at) = (0, start);
        while let Some(&byte) = text.get(at) {
            if !byte.is_ascii_digit() {
                (byte >= b'\t').then_some(())?;
                at += 1;
                continue;
            }
            let digits = &text[at..];
            let digits = &digits[..digits.iter().take_while(|byte| byte.is_ascii_digit()).count()];
            self.text.extend_from_slice(&text[copied..at]);
            (copied, at) = (at, at + digits.len());
            // With a leading zero it may be octal.
            if (digits.len() == 1 || byte != b'0' && digits.len() <= MOST_DIGITS)
                && !text.get(at).is_some_and(|&next| is_word_byte(next))
                && leads_register(&self.text)
            {
                let number = digits.iter().fold(0, |sum, digit| 10 * sum + i64::from(digit - b'0'));
                self.holes.push(Hole { at: self.text.len(), number });
                self.text.push(BLANK);
                copied = at;
            }
        }
        self.text.extend_from_slice(&text[copied..]);
        Some(())
    }
}

impl Mold {
    /// From the first reading of an outline, if the outline's own line has been read by the same rules.
    pub fn new(outline: &Outline, reading: Reading, path: &[u32]) -> Option<Mold> {
        let (mut blanks, mut fillings) = (reading.blanks.iter().peekable(), SmallVec::new());
        for hole in &outline.holes {
            fillings.push(match blanks.next_if(|blank| blank.at == hole.at) {
                Some(blank) if blank.format == Format::Dec as u32 => Filling::Value(blank.value),
                Some(_) => return None,
                None => Filling::Spelled(hole.number),
            });
        }
        (reading.rules == path && blanks.next().is_none()).then(|| Mold {
            path: path.into(),
            known: reading.known,
            fillings,
        })
    }

    /// What the path asks of the word, if it takes the outline's numbers.
    #[inline]
    pub fn fill(&self, tables: &Tables, outline: &Outline, given: &Cube) -> Option<Cube> {
        let mut known = self.known.meet(given)?;
        for (&filling, hole) in self.fillings.iter().zip(&outline.holes) {
            match filling {
                Filling::Value(value) => {
                    known = known.meet(&tables.place(tables.value(value), hole.number, 0)?)?
                }
                Filling::Spelled(number) => (number == hole.number).then_some(())?,
            }
        }
        Some(known)
    }
}
