//! Spares the search most lines that differ from an earlier one only in their registers' numbers.
//!
//! Such lines have one *contour*: their text with those numbers blanked out. The search tries its paths in a fixed
//! order, and a blank matches whatever a number would. So if the first path that reads a contour also takes a
//! line's numbers, it is the path that the search would find for that line. A *mold* is that path.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::readings::Reading;
use super::shape::BLANK;
use crate::spec::Cube;
use crate::spec::tables::{Format, Tables, is_word_byte};

/// The molds are forgotten past this many contours, which keeps memory flat.
const MOST_CONTOURS: usize = 1 << 15;
/// No register's number has more.
const MOST_DIGITS: usize = 4;

/// A number that is blanked out.
#[derive(Clone, Copy)]
struct Hole {
    /// Its place in the contour.
    at: usize,
    number: i64,
}

#[derive(Default)]
pub struct Contour {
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

/// What is known of a contour. A mold costs a second search, so it is made only for one that comes again.
pub enum Acquaintance {
    Seen,
    Molded(Box<Mold>),
    /// The line that was tried has not taken its first path.
    Unfit,
}

#[derive(Default)]
pub struct Molds(FxHashMap<Box<[u8]>, Acquaintance>);

impl Molds {
    pub fn get(&self, contour: &Contour) -> Option<&Acquaintance> {
        self.0.get(&contour.text[..])
    }

    pub fn set(&mut self, contour: &Contour, acquaintance: Acquaintance) {
        if self.0.len() == MOST_CONTOURS {
            self.0.clear();
        }
        self.0.insert(contour.text[..].into(), acquaintance);
    }
}

/// What the text that has been passed ends with.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    /// Something after which a word may be a register's name.
    Gap,
    /// What a register's number may follow, as in `v4`, `s[4` and `s[4:7`.
    Name,
    Hole,
    /// A part of any other word, or the dot of a modifier.
    Other,
}

impl Contour {
    /// Makes it that of a text whose mnemonic ends at `start`. Nothing if the text has bytes that stand for blanks.
    pub fn trace(&mut self, text: &[u8], start: usize) -> Option<()> {
        self.holes.clear();
        text.clone_into(&mut self.text);
        let (mut at, mut len, mut lead) = (start, start, Lead::Other);
        while let Some(&byte) = text.get(at) {
            let (kept, taken) = match byte {
                ..b'\t' => return None,
                b'0'..=b'9'
                    if lead == Lead::Name
                        && let Some((number, digits)) = register_number(&text[at..]) =>
                {
                    self.holes.push(Hole { at: len, number });
                    (BLANK, digits)
                }
                _ => (byte, 1),
            };
            lead = match kept {
                BLANK => Lead::Hole,
                b'[' => Lead::Name,
                b':' if lead == Lead::Hole => Lead::Name,
                b'a'..=b'z' | b'A'..=b'Z' if lead != Lead::Other => Lead::Name,
                _ if kept == b'.' || is_word_byte(kept) => Lead::Other,
                _ => Lead::Gap,
            };
            self.text[len] = kept;
            (at, len) = (at + taken, len + 1);
        }
        self.text.truncate(len);
        Some(())
    }
}

/// The number that is all of the word that `text` starts with, and its length. With a leading zero it may be octal.
#[inline]
fn register_number(text: &[u8]) -> Option<(i64, usize)> {
    let (mut number, mut len) = (0, 0);
    for &byte in text.iter().take_while(|&&byte| is_word_byte(byte)) {
        (byte.is_ascii_digit() && len < MOST_DIGITS && (number > 0 || len == 0)).then_some(())?;
        (number, len) = (10 * number + i64::from(byte - b'0'), len + 1);
    }
    Some((number, len))
}

impl Mold {
    /// From the first reading of a contour, if the contour's own line has been read by the same rules.
    pub fn new(contour: &Contour, reading: Reading, path: &[u32]) -> Option<Mold> {
        let (mut blanks, mut fillings) = (reading.blanks.iter().peekable(), SmallVec::new());
        for hole in &contour.holes {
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

    /// What the path asks of the word, if it takes the contour's numbers.
    #[inline]
    pub fn fill(&self, tables: &Tables, contour: &Contour, given: &Cube) -> Option<Cube> {
        let mut known = self.known.meet(given)?;
        for (&filling, hole) in self.fillings.iter().zip(&contour.holes) {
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
