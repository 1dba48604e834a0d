//! Explains the holes in texts by fields.
//!
//! Flipping each bit of one word gives a *layout*: the fields behind its holes, in order. A layout
//! also explains every text that has the same holes, or lacks some whose fields are at rest.

use rustc_hash::FxHashMap;

use super::evidence::{Evidence, Sample, Text};
use crate::solver::field::{Field, Flip};
use crate::solver::model::{Atom, Label, Model};
use crate::solver::text::{HOLE, Hole, Kind};
use crate::solver::word::{self, BODY, Word, bit};

/// Past this many layouts, an opcode has a number that no field describes.
const MOST_LAYOUTS: usize = 40;
const BASES_PER_ROUND: usize = 3;

pub enum Sentence {
    Illegal,
    /// No layout fits.
    Unexplained,
    /// Layouts that disagree fit, because two fields happen to be equal.
    Ambiguous(Vec<Vec<u32>>),
    /// Indices into [`Layouts::atoms`].
    Atoms(Vec<u32>),
}

impl Sentence {
    pub fn atoms(&self) -> Option<&[u32]> {
        if let Sentence::Atoms(atoms) = self { Some(atoms) } else { None }
    }
}

struct Layout {
    base: usize,
    guarded: bool,
    labels: Vec<Label>,
}

#[derive(Default)]
pub struct Layouts {
    pub fields: Vec<Field>,
    pub atoms: Vec<Atom>,
    /// One for each sample.
    pub sentences: Vec<Sentence>,
    layouts: Vec<Layout>,
    /// Samples whose flips have been asked for.
    pending: Vec<usize>,
    /// For each skeleton, the atoms made from it.
    atom_places: FxHashMap<u32, Vec<u32>>,
}

impl Layouts {
    pub fn is_empty(&self) -> bool {
        self.layouts.is_empty()
    }

    /// Learns from the flips that have come back, and explains the samples.
    pub fn update(&mut self, evidence: &Evidence) {
        if !self.pending.is_empty() {
            for base in std::mem::take(&mut self.pending) {
                self.derive(evidence, base);
            }
            self.complete_fields(evidence);
            self.sentences.clear();
            self.atoms.clear();
            self.atom_places.clear();
        }
        for sample in &evidence.samples[self.sentences.len()..] {
            let sentence = sample
                .text()
                .map_or(Sentence::Illegal, |text| self.explain(evidence, sample.word, text));
            self.sentences.push(sentence);
        }
    }

    /// Asks for the flips of a few unexplained samples, and says whether there were any.
    pub fn ask(&mut self, evidence: &mut Evidence) -> bool {
        let is_new = |place: &usize| self.layouts.iter().all(|layout| layout.base != *place);
        let unexplained = (0..self.sentences.len())
            .filter(|&place| matches!(self.sentences[place], Sentence::Unexplained));
        let mut candidates: Vec<(usize, &Text)> = unexplained
            .filter(is_new)
            .filter_map(|place| Some((place, evidence.samples[place].text()?)))
            .collect();
        // The more holes, and the fewer of them special, the more the flips will show.
        candidates.sort_by_cached_key(|(_, text)| {
            let count = |test: fn(&&Hole) -> bool| text.holes.iter().filter(test).count();
            let nans =
                count(|hole| hole.kind == Kind::Float && f64::from_bits(hole.value).is_nan());
            let dull = count(|hole| hole.value.count_ones() < 2 || hole.value.count_zeros() < 2);
            (nans, std::cmp::Reverse(text.holes.len()), dull)
        });
        let mut chosen: Vec<(usize, &Text)> = Vec::new();
        for (place, text) in candidates {
            let covered = |(_, other): &(usize, &Text)| {
                let mut kinds = other.holes.iter().map(|hole| hole.kind);
                text.holes.iter().all(|hole| kinds.any(|kind| kind == hole.kind))
            };
            if chosen.len() < BASES_PER_ROUND
                && self.layouts.len() < MOST_LAYOUTS
                && !chosen.iter().any(covered)
            {
                chosen.push((place, text));
            }
        }
        self.pending = chosen.into_iter().map(|(place, _)| place).collect();
        for &base in &self.pending {
            let word = evidence.samples[base].word;
            for index in word::ones(BODY) {
                evidence.ask(word ^ bit(index), Some(word));
            }
        }
        !self.pending.is_empty()
    }

    /// The fields that a sample's text shows.
    pub fn shown(&self, sample: usize) -> impl Iterator<Item = &Field> {
        let atoms = self.sentences[sample].atoms().unwrap_or_default().iter();
        atoms.flat_map(|&atom| self.atoms[atom as usize].fields()).map(|field| &self.fields[field])
    }

    fn derive(&mut self, evidence: &Evidence, base: usize) {
        let word = evidence.samples[base].word;
        let Some(text) = evidence.samples[base].text() else { return };
        let same_holes = |other: &Text| {
            other.holes.iter().map(|hole| hole.kind).eq(text.holes.iter().map(|hole| hole.kind))
        };
        let flipped: [Option<&Text>; 128] = std::array::from_fn(|index| {
            evidence.find(word ^ bit(index as u32)).and_then(Sample::text)
        });
        let mut labels = Vec::new();
        for (place, &hole) in text.holes.iter().enumerate() {
            let flips = flipped.map(|other| match other {
                Some(other) if same_holes(other) => {
                    Flip::Number { value: other.holes[place].value, address: other.reading.address }
                }
                Some(_) => Flip::Reshaped,
                None => Flip::Illegal,
            });
            labels.push(match Field::derive(word, hole, text.reading.address, &flips) {
                Some(field) => Label::Field(
                    self.fields.iter().position(|known| *known == field).unwrap_or_else(|| {
                        self.fields.push(field);
                        self.fields.len() - 1
                    }),
                ),
                None => Label::Fixed(hole),
            });
        }
        self.layouts.push(Layout { base, guarded: text.guarded, labels });
    }

    /// Replaces a field by a fuller one found later, where that explains the layout's word and flips as well.
    fn complete_fields(&mut self, evidence: &Evidence) {
        for layout in &mut self.layouts {
            let base = evidence.samples[layout.base].word;
            let holes = layout.labels.len();
            for (place, label) in layout.labels.iter_mut().enumerate() {
                let Label::Field(old) = label else { continue };
                for (new, field) in self.fields.iter().enumerate() {
                    let near = word::ones(field.mask).map(|index| base ^ bit(index)).chain([base]);
                    let mut texts =
                        near.filter_map(|word| Some((word, evidence.find(word)?.text()?)));
                    let fits = |(word, text): (Word, &Text)| {
                        text.holes.len() != holes
                            || field.printed(word, text.reading.address) == text.holes[place].value
                    };
                    if field.extends(&self.fields[*old]) && texts.all(fits) {
                        *old = new;
                    }
                }
            }
        }
    }

    /// Gives each ambiguous sample the explanation nearest to what `model` predicts for it.
    pub fn settle(&mut self, evidence: &Evidence, model: &Model) {
        for (sentence, sample) in self.sentences.iter_mut().zip(&evidence.samples) {
            let Sentence::Ambiguous(candidates) = sentence else { continue };
            let expected: Vec<&Atom> = model
                .slots
                .iter()
                .flat_map(|slot| model.atoms_in(slot.table.at_or_ordinary(sample.word)))
                .collect();
            let strangers = |atoms: &Vec<u32>| {
                atoms
                    .iter()
                    .filter(|&&atom| !expected.contains(&&self.atoms[atom as usize]))
                    .count()
            };
            *sentence =
                Sentence::Atoms(candidates.drain(..).min_by_key(strangers).unwrap_or_default());
        }
    }

    fn explain(&mut self, evidence: &Evidence, word: Word, text: &Text) -> Sentence {
        let mut fits = Vec::new();
        let mut matcher = Matcher {
            fields: &self.fields,
            word,
            address: text.reading.address,
            used: Vec::new(),
            fits: &mut fits,
        };
        for layout in &self.layouts {
            // A guard is never mistaken for an operand.
            match (text.guarded, layout.labels.split_first().filter(|_| layout.guarded)) {
                (false, None) => matcher.fit(&text.holes, &layout.labels),
                (false, Some((&guard, operands))) if matcher.value(guard).1 => {
                    matcher.fit(&text.holes, operands)
                }
                (true, Some((&guard, operands))) if matcher.value(guard).0 == text.holes[0] => {
                    matcher.used.push(guard);
                    matcher.fit(&text.holes[1..], operands);
                    matcher.used.clear();
                }
                _ => {}
            }
        }
        fits.sort_by_key(|labels| {
            labels.iter().filter(|label| matches!(label, Label::Fixed(_))).count()
        });
        let mut candidates: Vec<Vec<u32>> =
            fits.iter().map(|labels| self.label(evidence, text, labels)).collect();
        match candidates.len() {
            0 => Sentence::Unexplained,
            1 => Sentence::Atoms(candidates.remove(0)),
            _ => Sentence::Ambiguous(candidates),
        }
    }

    /// The atoms of a text whose holes have these labels.
    fn label(&mut self, evidence: &Evidence, text: &Text, mut labels: &[Label]) -> Vec<u32> {
        let atoms = text.skeletons.iter().map(|&skeleton| {
            let (zone, text) = &evidence.skeletons[skeleton as usize];
            let own;
            (own, labels) =
                labels.split_at(text.bytes().filter(|&byte| byte == HOLE as u8).count());
            let places = self.atom_places.entry(skeleton).or_default();
            places
                .iter()
                .copied()
                .find(|&atom| self.atoms[atom as usize].labels == own)
                .unwrap_or_else(|| {
                    places.push(self.atoms.len() as u32);
                    self.atoms.push(Atom { zone: *zone, text: text.clone(), labels: own.to_vec() });
                    self.atoms.len() as u32 - 1
                })
        });
        atoms.collect()
    }
}

/// Collects the ways in which layouts explain the holes of one word's text.
struct Matcher<'a> {
    fields: &'a [Field],
    word: Word,
    address: u64,
    used: Vec<Label>,
    fits: &'a mut Vec<Vec<Label>>,
}

impl Matcher<'_> {
    /// What a label prints, and whether it may be left out.
    fn value(&self, label: Label) -> (Hole, bool) {
        match label {
            Label::Fixed(hole) => (hole, true),
            Label::Field(field) => {
                let field = &self.fields[field];
                (
                    Hole { kind: field.kind, value: field.printed(self.word, self.address) },
                    field.at_rest(self.word),
                )
            }
        }
    }

    fn fit(&mut self, holes: &[Hole], labels: &[Label]) {
        let Some((&label, later)) = labels.split_first() else {
            if holes.is_empty() && !self.fits.contains(&self.used) {
                self.fits.push(self.used.clone());
            }
            return;
        };
        let (hole, may_vanish) = self.value(label);
        if holes.first() == Some(&hole) {
            self.used.push(label);
            self.fit(&holes[1..], later);
            self.used.pop();
        }
        if may_vanish && holes.len() <= later.len() {
            self.fit(holes, later);
        }
    }
}
