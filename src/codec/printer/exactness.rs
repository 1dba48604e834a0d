//! Keeps the promise of the exact syntax: the text assembles to the very bytes that it came from.
//!
//! Assembling every printed line would prove that, but slowly. Instead each *path*, the set of rules
//! that printed a line, is judged once, by parsing its text with the numbers blanked out. If no earlier
//! path can read that, then for every value of the numbers the parser takes this path, and only the
//! bits that the path leaves loose can differ. A path that fails is judged again for each value of its
//! immediates, which are what may have a shorter encoding. Other lines are assembled and compared.

use rustc_hash::FxHashMap;

use super::key::{Key, Keys};
use super::plain::{Condition, PlainPaths};
use super::survey::{Account, Blanking, Survey};
use crate::codec::annotation::Annotation;
use crate::codec::parser::Parser;
use crate::codec::text::Text;
use crate::spec::tables::Tables;
use crate::spec::{Cube, Word};

/// Each cache starts again past this, which keeps memory flat.
const MAX_REMEMBERED: usize = 1 << 16;
/// Growing a vector to this touches twice the memory.
const USUAL_PATHS: usize = 1 << 12;

/// An instruction that has been printed.
pub struct Printing<'a> {
    pub word: &'a Word,
    pub address: u64,
    pub form: u32,
    pub path: u64,
    /// In bytes.
    pub len: usize,
}

/// A path, a word on it, and its address if that matters.
type Occurrence = (u64, Word, u64);

struct Verdict {
    /// Whether the parser takes this path whatever the numbers are.
    certain: bool,
    /// The bits that the text does not determine, at their defaults.
    loose: Cube,
    /// For a long form, the bits that rule out its short twin unless they are all zero.
    tail: Option<Word>,
    /// The bits of its immediates, if knowing them could make it certain.
    immediates: Word,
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
    /// By path, for stencils, which need no more of a verdict.
    certain: FxHashMap<u64, bool>,
    /// By path and immediates: whether the parser takes the path.
    narrowed: FxHashMap<(u64, Word), bool>,
    /// The annotation, or nothing if no text gives the word back.
    compared: FxHashMap<Occurrence, Option<Box<[u8]>>>,
    parser: Parser<'t>,
    survey: Survey,
}

impl<'t> Exactness<'t> {
    pub fn new(tables: Tables<'t>, keys: Keys) -> Self {
        Exactness {
            tables,
            keys,
            plain: PlainPaths::new(),
            judged: FxHashMap::default(),
            verdicts: Vec::with_capacity(USUAL_PATHS),
            certain: FxHashMap::default(),
            narrowed: FxHashMap::default(),
            compared: FxHashMap::default(),
            parser: Parser::new(tables),
            survey: Survey::default(),
        }
    }

    /// Whether the word is known to need no annotation.
    #[inline(always)]
    pub fn says_everything(&self, path: u64, key: Key) -> bool {
        self.plain.has(path, key)
    }

    /// Surveys a word, if the words on its path need no annotation when they are in the cube given too.
    pub fn survey_plain(&mut self, word: &Word, form: u32) -> Option<(&Survey, Cube)> {
        self.survey.run(&self.tables, form, word, Blanking::All)?;
        let (loose, settled) = self.survey.loose(&self.tables);
        let path = self.survey.path;
        if !settled || self.tables.rule(form).short_bits != 0 {
            return None;
        }
        let certain = self.certain.get(&path).copied().unwrap_or_else(|| {
            if self.certain.len() == MAX_REMEMBERED {
                self.certain.clear();
            }
            let certain = self.reads_first(word);
            *self.certain.entry(path).or_insert(certain)
        });
        certain.then_some((&self.survey, loose))
    }

    /// Appends what the instruction's text, which begins at `start`, does not say.
    #[inline(always)]
    pub fn annotate(&mut self, printed: &Printing, start: usize, out: &mut Text) -> Option<()> {
        let &Printing { word, path, .. } = printed;
        if self.says_everything(path, self.keys.of(word)) {
            return Some(());
        }
        self.annotate_in_detail(printed, start, out)
    }

    #[inline(never)]
    fn annotate_in_detail(
        &mut self,
        printed: &Printing,
        start: usize,
        out: &mut Text,
    ) -> Option<()> {
        let &Printing { word, path, len, address, .. } = printed;
        let index = match self.judged.get(&path) {
            Some(&index) => index,
            None => {
                self.survey.run(&self.tables, printed.form, word, Blanking::All)?;
                self.judge(word, printed.form)
            }
        } as usize;
        let Verdict { certain, tail, immediates, ref loose, .. } = self.verdicts[index];
        if certain && self.keys.covers(loose.mask) {
            let tail = tail.map(|tail| self.keys.of(&tail));
            self.plain.insert(path, Condition { defaults: self.keys.test(loose), tail });
        }
        let certain = tail.is_none_or(|tail| !(*word & tail).is_zero())
            && (certain || !immediates.is_zero() && self.is_certain_with(printed, immediates));
        let Verdict { loose, own, relative, .. } = &self.verdicts[index];
        if certain {
            if !loose.matches(word) {
                let mut annotation = Annotation::default();
                annotation.show(word, (*word ^ loose.value) & loose.mask, loose.mask);
                annotation.print(out);
            }
            return Some(());
        }
        let key = (path, *word & *own, if *relative { address } else { 0 });
        if let Some(known) = self.compared.get(&key) {
            return known.as_ref().map(|annotation| out.push(annotation));
        }
        self.compare_and_remember(key, word, loose.mask, (len, address), start, out)
    }

    #[inline(always)]
    fn is_certain_with(
        &mut self,
        &Printing { word, path, form, .. }: &Printing,
        immediates: Word,
    ) -> bool {
        let key = (path, *word & immediates);
        self.narrowed.get(&key).copied().unwrap_or_else(|| {
            if self.narrowed.len() == MAX_REMEMBERED {
                self.narrowed.clear();
            }
            let certain = self.survey.run(&self.tables, form, word, Blanking::Narrow).is_some()
                && self.reads_first(word);
            *self.narrowed.entry(key).or_insert(certain)
        })
    }

    #[cold]
    fn compare_and_remember(
        &mut self,
        key: Occurrence,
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
        let own = Word::of_bytes(len) & !given.mask;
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

    /// Whether the parser takes the surveyed path, whatever its blanked numbers are.
    #[cold]
    fn reads_first(&mut self, word: &Word) -> bool {
        let given = Cube::of(*word, self.tables.header.given & self.survey.account.fixed);
        let text = self.survey.blanked();
        text.is_some_and(|text| self.parser.reads_only_as(text, given, &self.survey.rules))
    }

    /// Judges the surveyed path, and gives the index of its verdict.
    #[cold]
    fn judge(&mut self, word: &Word, form: u32) -> u32 {
        let Survey { path, len, .. } = self.survey;
        let Account { fixed, guarded, numbers, immediates, relative, .. } = self.survey.account;
        let (given, whole) = (self.tables.header.given, Word::of_bytes(len));
        let (determined, tested) = (fixed | numbers, fixed | guarded);
        let (loose, settled) = self.survey.loose(&self.tables);
        let short_bits = self.tables.rule(form).short_bits;
        let verdict = Verdict {
            certain: settled && self.reads_first(word),
            loose,
            tail: (short_bits != 0).then(|| determined & whole & !Word::low(short_bits.into())),
            immediates: if settled && !relative { immediates } else { Word::ZERO },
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
        index
    }
}
