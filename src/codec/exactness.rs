//! Keeps the promise of the exact syntax: the text assembles to the very bytes that it came from.
//!
//! Assembling every printed line would prove that, but slowly. Instead each *path*, the set of rules
//! that printed a line, is judged once, by parsing its text with the numbers blanked out. If no earlier
//! path can read that, then for every value of the numbers the parser takes this path, and only the
//! bits that the path leaves loose can differ. A path that fails is judged again for each value of its
//! wide numbers, which are what may have a shorter encoding. Other lines are assembled and compared.

use rustc_hash::FxHashMap;

use super::annotation::Annotation;
use super::key::{Key, Keys};
use super::parser::{Parser, blank};
use super::plain::PlainPaths;
use super::text::Text;
use super::trace::{Subject, Trace};
use crate::spec::tables::{Kind, Syntax, Tables, Value};
use crate::spec::{Cube, Word};

/// Each cache starts again past this, which keeps memory flat.
const MAX_REMEMBERED: usize = 1 << 16;
/// The widest field that counts as a register's number.
const NARROW: u8 = 12;

/// Whether a number is an immediate for which the parser might find another encoding.
fn is_wide(value: &Value) -> bool {
    value.width > NARROW || value.scale < 0
}

struct Verdict {
    /// Whether the parser takes this path whatever the numbers are.
    certain: bool,
    /// The bits that the text does not determine, at their defaults.
    loose: Cube,
    /// For a long form, the bits that rule out its short twin unless they are all zero.
    tail: Option<Word>,
    /// The bits of its wide numbers, if knowing them could make it certain.
    wide: Word,
    /// The bits that tell the path's instructions apart.
    own: Word,
    relative: bool,
}

pub struct Exactness<'t> {
    tables: Tables<'t>,
    keys: Keys,
    plain: PlainPaths,
    /// By path: an index into `verdicts`.
    judged: FxHashMap<u64, u32>,
    verdicts: Vec<Verdict>,
    /// By path and wide numbers: whether the parser takes the path.
    narrowed: FxHashMap<(u64, Word), bool>,
    /// By path and word: the annotation, or nothing if no text gives the word back.
    compared: FxHashMap<(u64, Word), Option<Box<[u8]>>>,
    parser: Parser<'t>,
    trace: Trace,
}

impl<'t> Exactness<'t> {
    pub fn new(tables: Tables<'t>, keys: Keys) -> Self {
        Exactness {
            tables,
            keys,
            plain: PlainPaths::new(),
            judged: FxHashMap::default(),
            verdicts: Vec::new(),
            narrowed: FxHashMap::default(),
            compared: FxHashMap::default(),
            parser: Parser::new(tables),
            trace: Trace::default(),
        }
    }

    /// Whether the word is known to need no annotation.
    #[inline(always)]
    pub fn says_everything(&self, path: u64, key: Key) -> bool {
        self.plain.has(path, key)
    }

    /// Appends what the instruction's text, which begins at `start`, does not say.
    #[inline(always)]
    pub fn annotate(
        &mut self,
        path: u64,
        word: &Word,
        len: usize,
        address: u64,
        start: usize,
        out: &mut Text,
    ) -> Option<()> {
        if self.says_everything(path, self.keys.of(word)) {
            return Some(());
        }
        self.annotate_in_detail(path, word, (len, address), start, out)
    }

    #[inline(never)]
    fn annotate_in_detail(
        &mut self,
        path: u64,
        word: &Word,
        (len, address): (usize, u64),
        start: usize,
        out: &mut Text,
    ) -> Option<()> {
        let index = match self.judged.get(&path) {
            Some(&index) => index,
            None => self.judge(path, word, len, address)?,
        } as usize;
        let Verdict { certain, tail, wide, ref loose, .. } = self.verdicts[index];
        if certain && self.keys.covers(loose.mask) {
            self.plain.insert(path, self.keys.test(loose), tail.map(|tail| self.keys.of(&tail)));
        }
        let certain = tail.is_none_or(|tail| !(*word & tail).is_zero())
            && (certain || !wide.is_zero() && self.is_certain_with(path, word, wide, address));
        let Verdict { loose, own, relative, .. } = &self.verdicts[index];
        if certain {
            if !loose.matches(word) {
                let mut annotation = Annotation::default();
                annotation.show(word, (*word ^ loose.value) & loose.mask, loose.mask);
                annotation.print(out);
            }
            return Some(());
        }
        let key = (path ^ if *relative { address } else { 0 }, *word & *own);
        if let Some(known) = self.compared.get(&key) {
            return known.as_ref().map(|annotation| out.push(annotation));
        }
        self.compare_and_remember(key, word, loose.mask, (len, address), start, out)
    }

    #[inline(always)]
    fn is_certain_with(&mut self, path: u64, word: &Word, wide: Word, address: u64) -> bool {
        let key = (path, *word & wide);
        self.narrowed.get(&key).copied().unwrap_or_else(|| {
            if self.narrowed.len() == MAX_REMEMBERED {
                self.narrowed.clear();
            }
            let certain = self.retrace(word, address).is_some() && self.reads_first(word, is_wide);
            *self.narrowed.entry(key).or_insert(certain)
        })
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

    fn retrace(&mut self, word: &Word, address: u64) -> Option<usize> {
        let tables = &self.tables;
        self.trace.form(Subject {
            tables,
            syntax: Syntax::Exact,
            word,
            address,
            with_implicit: false,
        })
    }

    /// Whether the parser takes the traced path, whatever the numbers are that are not `kept`.
    #[cold]
    fn reads_first(&mut self, word: &Word, kept: fn(&Value) -> bool) -> bool {
        let tables = &self.tables;
        let fixed = self
            .trace
            .rules()
            .fold(Word::ZERO, |bits, rule| bits | tables.word(tables.rule(rule).fixed.mask));
        let given = Cube::of(*word, tables.header.given & fixed);
        blank(&self.trace, tables, kept)
            .is_some_and(|text| self.parser.reads_only_as(&text, given, &self.trace))
    }

    /// Judges a new path, and gives the index of its verdict.
    #[cold]
    fn judge(&mut self, path: u64, word: &Word, len: usize, address: u64) -> Option<u32> {
        self.retrace(word, address)?;
        let tables = self.tables;
        let form = tables.rule(self.trace.form);
        let (given, whole) = (tables.header.given, Word::low(8 * len as u32));
        let (determined, defaults) = self.trace.determined(&tables);
        let loose = Cube::of(defaults.value, whole & !(determined | given));
        let tested = self
            .trace
            .rules()
            .fold(Word::ZERO, |bits, rule| bits | tables.tested(tables.rule(rule)));
        let (mut relative, mut wide) = (false, Word::ZERO);
        for part in &self.trace.parts {
            if let Kind::Number { value, .. } = part.item.kind() {
                let value = tables.value(value);
                relative |= value.relative != 0;
                wide |= if is_wide(value) { tables.word(value.bits) } else { Word::ZERO };
            }
        }
        let settled = (tested & loose.mask).is_zero();
        let verdict = Verdict {
            certain: settled && self.reads_first(word, |_| false),
            loose,
            tail: (form.short_bits != 0)
                .then(|| determined & whole & !Word::low(form.short_bits.into())),
            wide: if settled && !relative { wide } else { Word::ZERO },
            own: whole & !given | given & tested,
            relative,
        };
        if self.verdicts.len() == MAX_REMEMBERED {
            self.judged.clear();
            self.verdicts.clear();
        }
        let index = self.verdicts.len() as u32;
        self.verdicts.push(verdict);
        self.judged.insert(path, index);
        Some(index)
    }
}
