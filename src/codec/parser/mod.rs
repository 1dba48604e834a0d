//! Text to a word: finds the forms that a text could be, and searches them for a match.

mod molds;
mod readings;
mod search;
mod shape;

use molds::{Acquaintance, Contour, Mold, Molds};
use readings::Readings;
pub(super) use search::Then;
use search::{Goal, Search};
pub use shape::mnemonic_span;
use shape::skeleton_of;
pub(super) use shape::{BLANK, FLOAT_BLANK};

use super::Scope;
use super::annotation::Annotation;
use super::describe::Spellings;
use super::failure::{EncodeError, Failures};
use super::settle::Settler;
use super::trace::Trace;
use crate::spec::tables::Tables;
use crate::spec::{Cube, Word};

/// The most rules tried for one text, which ends the search on ambiguous specs.
const MAX_STEPS: u32 = 200_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoded {
    pub word: Word,
    /// In bytes.
    pub len: usize,
    /// Whether it may depend on the address.
    pub relative: bool,
}

impl Encoded {
    #[inline]
    fn new(tables: &Tables, (word, len): (Word, usize), relative: bool) -> Encoded {
        Encoded { word: word & (Word::of_bytes(len) | tables.header.given), len, relative }
    }
}

pub struct Parser<'t> {
    tables: Tables<'t>,
    path: Vec<u32>,
    trace: Trace,
    spellings: Spellings,
    contour: Contour,
    molds: Molds,
}

/// The forms that have a text's mnemonic, in the order in which they are tried.
#[inline]
fn forms_for<'t>(tables: &Tables<'t>, text: &[u8]) -> Option<&'t [u32]> {
    Some(tables.mnemonic(&text[mnemonic_span(text)])?.forms.of(tables.ids))
}

impl<'t> Parser<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        Parser {
            tables,
            path: Vec::new(),
            trace: Trace::default(),
            spellings: Spellings::default(),
            contour: Contour::default(),
            molds: Molds::default(),
        }
    }

    /// Encodes one instruction. `given` holds the framing's bits.
    #[inline]
    pub fn encode(
        &mut self,
        text: &str,
        given: Cube,
        address: u64,
        scope: &dyn Scope,
    ) -> Result<Encoded, EncodeError> {
        self.try_encode(text, given, address, scope)
            .ok_or_else(|| self.explain(text, given, address, scope))
    }

    /// Like [`Parser::encode`], without the cost of working out what is wrong.
    #[inline]
    pub fn try_encode(
        &mut self,
        text: &str,
        given: Cube,
        address: u64,
        scope: &dyn Scope,
    ) -> Option<Encoded> {
        let (body, annotation) = Annotation::strip(text).ok()?;
        let plain = match () {
            _ if scope.is_needed() => None,
            _ if body.len() == text.len() => self.attempt_by_mold(text, given, address),
            _ => self.attempt(body, given, annotation, address),
        };
        plain.or_else(|| self.search(body, given, annotation, address, Some((scope, text)), None))
    }

    /// Why the text does not encode.
    #[cold]
    pub fn explain(
        &mut self,
        text: &str,
        given: Cube,
        address: u64,
        scope: &dyn Scope,
    ) -> EncodeError {
        let (body, annotation) = match Annotation::strip(text) {
            Ok(parts) => parts,
            Err(error) => return error,
        };
        if body.len() < text.len() && self.try_encode(body, given, address, scope).is_some() {
            let message = "this annotation contradicts the instruction; remove it if the instruction was edited".into();
            return EncodeError { message, span: body.len()..text.trim_end().len() };
        }
        let mut failures = Failures::default();
        self.search(body, given, annotation, address, Some((scope, text)), Some(&mut failures));
        failures.into_error(&self.tables, &mut self.spellings, body, address)
    }

    #[inline]
    pub(super) fn attempt(
        &mut self,
        text: &str,
        given: Cube,
        annotation: Annotation,
        address: u64,
    ) -> Option<Encoded> {
        self.search(text, given, annotation, address, None, None)
    }

    /// Gives what [`Parser::attempt`] does without an annotation.
    fn attempt_by_mold(&mut self, text: &str, given: Cube, address: u64) -> Option<Encoded> {
        let search = |own: &mut Self| own.attempt(text, given, Annotation::default(), address);
        if self.contour.trace(text.as_bytes(), mnemonic_span(text.as_bytes()).end).is_none() {
            return search(self);
        }
        let Parser { tables, contour, molds, trace, .. } = self;
        let is_new = match molds.get(contour) {
            Some(Acquaintance::Molded(mold)) => {
                let known = mold.fill(tables, contour, &given);
                let settled = known
                    .and_then(|known| Settler { tables, path: &mold.path, trace }.settle(&known));
                let Some(settled) = settled else { return search(self) };
                let encoded = Some(Encoded::new(tables, settled, false));
                debug_assert_eq!(encoded, search(self), "the mold of `{text}`");
                return encoded;
            }
            Some(Acquaintance::Unfit) => return search(self),
            known => known.is_none(),
        };
        let encoded = search(self)?;
        let acquaintance = match () {
            _ if is_new => Acquaintance::Seen,
            _ if !encoded.relative
                && let Some(mold) = self.mold() =>
            {
                Acquaintance::Molded(mold.into())
            }
            _ => Acquaintance::Unfit,
        };
        self.molds.set(&self.contour, acquaintance);
        Some(encoded)
    }

    /// The mold of the line that the search has just encoded.
    #[cold]
    fn mold(&mut self) -> Option<Mold> {
        let (tables, path, text) = (self.tables, self.path.clone(), self.contour.text.clone());
        let forms = forms_for(&tables, &text)?;
        let mut search = Search::new(self, &tables, &text, Goal::Read(None));
        search.skeleton = Some(skeleton_of(&text));
        forms.iter().find(|&&form| search.form(form, &Cube::ANY))?;
        let Goal::Read(reading) = search.goal else { return None };
        Mold::new(&self.contour, reading?, &path)
    }

    #[inline]
    fn search<'a>(
        &'a mut self,
        text: &'a str,
        given: Cube,
        annotation: Annotation,
        address: u64,
        scope: Option<(&'a dyn Scope, &'a str)>,
        failures: Option<&'a mut Failures>,
    ) -> Option<Encoded> {
        let (tables, text) = (self.tables, text.as_bytes());
        let known = given.meet(&annotation.bits)?;
        let forms = forms_for(&tables, text)?;
        let mut search = Search::new(self, &tables, text, Goal::Encode(None));
        (search.address, search.annotation, search.scope, search.failures) =
            (address, annotation, scope, failures);
        search.skeleton = (scope.is_none() && forms.len() > 1).then(|| skeleton_of(text));
        forms.iter().find(|&&form| search.form(form, &known))?;
        if let Goal::Encode(encoded) = search.goal { encoded } else { None }
    }

    /// Whether, whatever its numbers are, blanked text is read first by these rules, of which the first
    /// is the form.
    pub(super) fn reads_only_as(&mut self, text: &[u8], given: Cube, rules: &[u32]) -> bool {
        let tables = self.tables;
        let (Some(forms), &[own, ..]) = (forms_for(&tables, text), rules) else {
            return false;
        };
        let short_bits = tables.rule(own).short_bits;
        let tail = (short_bits != 0).then(|| !Word::low(short_bits.into()));
        let mut search =
            Search::new(self, &tables, text, Goal::Compare(Readings::new(rules, None)));
        search.skeleton = Some(skeleton_of(text));
        let mut earlier = forms.iter().take_while(|&&form| form + u32::from(tail.is_some()) < own);
        if earlier.any(|&form| search.form(form, &given)) {
            return false;
        }
        search.goal = Goal::Compare(Readings::new(rules, tail));
        search.form(own, &given);
        search.steps < MAX_STEPS
            && matches!(search.goal, Goal::Compare(readings) if readings.certain)
    }
}
