//! Cuts a stencil from the blanked text of one word.

use super::piece::{Hole, Pieces, Shelf};
use super::shape::Shaper;
use crate::codec::printer::survey::Survey;
use crate::codec::text::Text;
use crate::spec::Word;
use crate::spec::tables::{Syntax, Tables};

pub struct Cutter<'a> {
    pub tables: &'a Tables<'a>,
    pub shaper: &'a Shaper,
    pub word: &'a Word,
    pub survey: &'a Survey,
}

impl Cutter<'_> {
    /// Adds the stencil's pieces. Nothing if its text can be too long, or depends on the address in another
    /// way than through one label.
    pub fn cut(&self, scratch: &mut Text, shelf: &mut Shelf) -> Option<Pieces> {
        let &Cutter { tables, shaper, word, survey } = self;
        let (text, mut labels) = (survey.text(), &survey.labels[..]);
        let (mut done, mut holes) = (0, Vec::with_capacity(survey.blanks.len()));
        scratch.clear();
        for blank in &survey.blanks {
            let (value, own) = (tables.value(blank.value), blank.at..blank.at + 1);
            let (span, hole) = match labels {
                _ if blank.at < done => continue,
                [label] if label.span.contains(&blank.at) => {
                    labels = &[];
                    (label.span.clone(), Some(Hole::label(label.value)))
                }
                _ if value.relative == 0 && shaper.fixes(tables.word(value.bits)) => (own, None),
                _ => (own, Some(Hole::of(tables, value, blank.format)?)),
            };
            scratch.push_from(&text[done..], span.start - done);
            done = span.end;
            match hole {
                Some(hole) => holes.push((scratch.len(), hole)),
                None => blank.format.print(
                    tables.number(value, word, 0),
                    value.width,
                    Syntax::Exact,
                    scratch,
                ),
            }
        }
        scratch.push(&text[done..]);
        labels.is_empty().then(|| shelf.add(scratch, &holes))?
    }
}
