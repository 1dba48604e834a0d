//! Keeps the promise of the exact syntax: the text assembles to the very bytes that it came from.
//!
//! Assembling every printed line would prove that, but slowly. Instead each *path*, the set of rules
//! that printed a line, is judged once, by parsing its text with the numbers blanked out. If no earlier
//! path can read that, then for every value of the numbers the parser takes this path, and only the
//! bits that the path leaves loose can differ. Lines on any other path are assembled and compared.

use rustc_hash::FxHashMap;

use super::annotation::Annotation;
use super::parser::{Parser, blank};
use super::text::Text;
use super::trace::{Subject, Trace};
use crate::spec::tables::{Kind, Syntax, Tables};
use crate::spec::{Cube, Word};

/// Both caches start again past this, which keeps memory flat.
const MAX_REMEMBERED: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Verdict {
    /// The text says everything.
    Complete,
    /// The text says everything but the loose bits; an index into `details`.
    Loose(u32),
    /// Only assembling tells.
    Doubtful(u32),
}

struct Detail {
    /// The bits that the text does not determine, at their defaults.
    loose: Cube,
    /// For a long form, the bits that rule out its short twin unless they are all zero.
    tail: Option<Word>,
    /// The bits that tell the path's instructions apart.
    own: Word,
    relative: bool,
}

pub struct Exactness<'t> {
    tables: Tables<'t>,
    verdicts: FxHashMap<u64, Verdict>,
    details: Vec<Detail>,
    /// By path and word: the annotation, or nothing if no text gives the word back.
    compared: FxHashMap<(u64, Word), Option<Box<[u8]>>>,
    parser: Parser<'t>,
    trace: Trace,
}

impl<'t> Exactness<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        let (verdicts, compared) = (FxHashMap::default(), FxHashMap::default());
        Exactness {
            tables,
            verdicts,
            details: Vec::new(),
            compared,
            parser: Parser::new(tables),
            trace: Trace::default(),
        }
    }

    /// Appends what the instruction's text, which begins at `start`, does not say.
    #[inline]
    pub fn annotate(
        &mut self,
        path: u64,
        word: &Word,
        len: usize,
        address: u64,
        start: usize,
        out: &mut Text,
    ) -> Option<()> {
        let verdict = match self.verdicts.get(&path) {
            Some(&verdict) => verdict,
            None => self.judge(path, word, len, address)?,
        };
        let detail = match verdict {
            Verdict::Complete => return Some(()),
            Verdict::Loose(detail) | Verdict::Doubtful(detail) => &self.details[detail as usize],
        };
        if matches!(verdict, Verdict::Loose(_))
            && detail.tail.is_none_or(|tail| !(*word & tail).is_zero())
        {
            if !detail.loose.matches(word) {
                let mut annotation = Annotation::default();
                annotation.show(
                    word,
                    (*word ^ detail.loose.value) & detail.loose.mask,
                    detail.loose.mask,
                );
                annotation.print(out);
            }
            return Some(());
        }
        let key = (path ^ if detail.relative { address } else { 0 }, *word & detail.own);
        if let Some(known) = self.compared.get(&key) {
            return known.as_ref().map(|annotation| out.push(annotation));
        }
        let loose = detail.loose.mask;
        self.compare_and_remember(key, word, loose, (len, address), start, out)
    }

    #[cold]
    fn compare_and_remember(
        &mut self,
        key: (u64, Word),
        word: &Word,
        loose: Word,
        place: (usize, u64),
        start: usize,
        out: &mut Text,
    ) -> Option<()> {
        let end = out.len();
        let text = std::str::from_utf8(&out.as_bytes()[start..]).ok()?;
        let annotation = self.compare(text, word, loose, place);
        annotation.inspect(|annotation| annotation.print(out));
        if self.compared.len() == MAX_REMEMBERED {
            self.compared.clear();
        }
        self.compared.insert(key, annotation.map(|_| out.as_bytes()[end..].into()));
        annotation.map(drop)
    }

    /// Assembles the text, adding to the annotation until the result is `word`.
    fn compare(
        &mut self,
        text: &str,
        word: &Word,
        loose: Word,
        (len, address): (usize, u64),
    ) -> Option<Annotation> {
        let given = Cube::of(*word, self.tables.header.given);
        let own = Word::low(8 * len as u32) & !given.mask;
        let mut annotation = Annotation::default();
        loop {
            let Some(encoded) = self.parser.attempt(text, given, annotation, address) else {
                // Saying every bit is the last thing that can help.
                let everything = Annotation { bits: Cube::of(*word, own), len: Some(len) };
                return self.parser.attempt(text, given, everything, address).map(|_| everything);
            };
            let differing = (encoded.word ^ *word) & own;
            match (differing & !loose).bits().next() {
                _ if encoded.len != len => annotation.len = Some(len),
                // One bit is often enough to turn the parser to the right rule.
                Some(bit) => annotation.show(word, Word::single(bit), Word::ZERO),
                None if differing.is_zero() => return Some(annotation),
                None => annotation.show(word, differing, loose),
            }
        }
    }

    #[cold]
    fn judge(&mut self, path: u64, word: &Word, len: usize, address: u64) -> Option<Verdict> {
        let tables = &self.tables;
        self.trace.form(Subject {
            tables,
            syntax: Syntax::Exact,
            word,

            address,
            with_implicit: false,
        })?;
        let form = tables.rule(self.trace.form);
        let (given, whole) = (tables.header.given, Word::low(8 * len as u32));
        let (determined, defaults) = self.trace.determined(tables);
        let loose = Cube::of(defaults.value, whole & !(determined | given));
        let tested = self
            .trace
            .rules()
            .fold(Word::ZERO, |bits, rule| bits | tables.tested(tables.rule(rule)));
        let fixed = self
            .trace
            .rules()
            .fold(Word::ZERO, |bits, rule| bits | tables.word(tables.rule(rule).fixed.mask));
        let relative = |kind: Kind| matches!(kind, Kind::Number { value, .. } if tables.value(value).relative != 0);
        let detail = Detail {
            loose,
            tail: (form.short_bits != 0)
                .then(|| determined & whole & !Word::low(form.short_bits.into())),
            own: whole & !given | given & tested,
            relative: self.trace.parts.iter().any(|part| relative(part.item.kind())),
        };
        let blanked = blank(&self.trace, tables);
        let alone = (tested & loose.mask).is_zero()
            && blanked.is_some_and(|text| {
                self.parser.reads_only_as(&text, Cube::of(*word, given & fixed), &self.trace)
            });
        if self.verdicts.len() == MAX_REMEMBERED {
            self.verdicts.clear();
            self.details.clear();
        }
        let index = self.details.len() as u32;
        let verdict = match alone {
            true if loose.mask.is_zero() && detail.tail.is_none() => Verdict::Complete,
            true => Verdict::Loose(index),
            false => Verdict::Doubtful(index),
        };
        if !matches!(verdict, Verdict::Complete) {
            self.details.push(detail);
        }
        self.verdicts.insert(path, verdict);
        Some(verdict)
    }
}
