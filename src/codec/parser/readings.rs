//! The readings of a blanked text, and how they compare with the path that printed it.

use crate::spec::tables::Format;
use crate::spec::{Cube, Word};

/// In a path, marks what is not a rule but describes a blank.
const BLANK_MARK: u32 = 1 << 31;

pub struct Readings<'a> {
    rules: &'a [u32],
    /// For a long form, the bits that its short twin lacks.
    tail: Option<Word>,
    /// What the first reading puts in the tail, once it has proved to be that of `rules`.
    first: Option<(Vec<u32>, Cube)>,
    /// Whether the parser will take `rules`, as far as the readings so far say.
    pub certain: bool,
}

/// What to add to a path for a blank at `at` that is read as this number.
pub fn blank_marks(at: usize, value: u32, format: Format) -> [u32; 3] {
    [at as u32, value, format as u32].map(|mark| mark | BLANK_MARK)
}

/// One way to read a blanked text.
pub struct Reading {
    /// The form, then the rules.
    pub rules: Vec<u32>,
    /// Those that are read as numbers, in order.
    pub blanks: Vec<Blank>,
    pub known: Cube,
}

pub struct Blank {
    pub at: usize,
    pub value: u32,
    pub format: u32,
}

impl Reading {
    pub fn new(path: &[u32], known: &Cube) -> Reading {
        let (marks, rules): (Vec<u32>, _) = path.iter().partition(|&id| id & BLANK_MARK != 0);
        let blanks = marks.as_chunks().0.iter().map(|marks: &[u32; 3]| {
            let [at, value, format] = marks.map(|mark| mark & !BLANK_MARK);
            Blank { at: at as usize, value, format }
        });
        Reading { rules, blanks: blanks.collect(), known: *known }
    }
}

impl<'a> Readings<'a> {
    pub fn new(rules: &'a [u32], tail: Option<Word>) -> Self {
        Readings { rules, tail, first: None, certain: false }
    }

    /// Takes in a complete reading, and says whether the matter is settled.
    ///
    /// A short twin is tried first, and reads all that its long form does with a tail of zeros. The caller
    /// checks that the first reading's tail is not zero, so the others must have the same tail.
    pub fn settles(&mut self, path: &[u32], known: &Cube) -> bool {
        let part =
            |marked: bool| path.iter().copied().filter(move |id| (id & BLANK_MARK != 0) == marked);
        if self.first.is_none() {
            // The members of an `any` group may have been read in another order.
            let sorted = |mut rules: Vec<u32>| {
                rules.sort_unstable();
                rules
            };
            self.certain = part(false).eq(self.rules.iter().copied())
                || sorted(part(false).collect()) == sorted(self.rules.to_vec());
        }
        let Some(tail) = self.tail.filter(|_| self.certain) else { return true };
        let reading = (part(true).collect(), Cube::of(known.value, known.mask & tail));
        self.certain = *self.first.get_or_insert_with(|| Clone::clone(&reading)) == reading;
        !self.certain
    }
}
