//! Everything the oracle has said about one opcode, and the words waiting to be asked.

use rustc_hash::FxHashMap;

use crate::solver::oracle::Reading;
use crate::solver::text::{self, Dialect, Hole, Zone};
use crate::solver::word::Word;

pub struct Sample {
    pub word: Word,
    /// The word that this one was made from by a deliberate change.
    pub parent: Option<Word>,
    pub answer: Answer,
}

pub enum Answer {
    Illegal,
    /// Printed, but with this many `INVALID` or `???` parts. The spec treats it as illegal.
    Blemished(usize),
    Legal(Text),
}

pub struct Text {
    pub reading: Reading,
    /// Indices into [`Evidence::skeletons`].
    pub skeletons: Vec<u32>,
    pub holes: Vec<Hole>,
    /// Whether the first hole is the guard's.
    pub guarded: bool,
}

pub struct Evidence {
    dialect: Dialect,
    pub samples: Vec<Sample>,
    /// The atoms seen, with their holes empty.
    pub skeletons: Vec<(Zone, String)>,
    /// Pairs of samples that differ in one bit, or are as close as legal words get.
    pub edges: Vec<(usize, usize)>,
    places: FxHashMap<Word, usize>,
    skeleton_places: [FxHashMap<String, u32>; 4],
    /// Words with their parents, in the order that [`Self::record`] expects their answers.
    waiting: Vec<(Word, Option<Word>)>,
    wanted_edges: Vec<(Word, Word)>,
}

impl Sample {
    pub fn text(&self) -> Option<&Text> {
        if let Answer::Legal(text) = &self.answer { Some(text) } else { None }
    }
}

impl Evidence {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            samples: Vec::new(),
            skeletons: Vec::new(),
            edges: Vec::new(),
            places: FxHashMap::default(),
            skeleton_places: Default::default(),
            waiting: Vec::new(),
            wanted_edges: Vec::new(),
        }
    }

    pub fn find(&self, word: Word) -> Option<&Sample> {
        self.samples.get(*self.places.get(&word)?)
    }

    pub fn is_legal(&self, sample: usize) -> bool {
        self.samples[sample].text().is_some()
    }

    /// The bits in which two samples differ.
    pub fn difference(&self, (from, to): (usize, usize)) -> Word {
        self.samples[from].word ^ self.samples[to].word
    }

    /// Queues a word for the oracle, and says whether it is new.
    pub fn ask(&mut self, word: Word, parent: Option<Word>) -> bool {
        if let Some(parent) = parent.filter(|parent| (parent ^ word).is_power_of_two()) {
            self.wanted_edges.push((parent, word));
        }
        let place = self.samples.len() + self.waiting.len();
        let new = *self.places.entry(word).or_insert(place) == place;
        if new {
            self.waiting.push((word, parent));
        }
        new
    }

    pub fn waiting(&self) -> impl ExactSizeIterator<Item = Word> {
        self.waiting.iter().map(|&(word, _)| word)
    }

    /// Takes the answers to the waiting words.
    pub fn record(&mut self, readings: Vec<Option<Reading>>) {
        for ((word, parent), reading) in std::mem::take(&mut self.waiting).into_iter().zip(readings)
        {
            let answer = match reading.map(|reading| (text::blemishes(&reading.text), reading)) {
                Some((0, reading)) if !reading.text.is_empty() => {
                    Answer::Legal(self.split(reading))
                }
                Some((count @ 1.., _)) => Answer::Blemished(count),
                _ => Answer::Illegal,
            };
            self.samples.push(Sample { word, parent, answer });
        }
        let edges =
            self.wanted_edges.drain(..).map(|(from, to)| (self.places[&from], self.places[&to]));
        self.edges.extend(edges);
    }

    fn split(&mut self, reading: Reading) -> Text {
        let mut skeletons = Vec::with_capacity(8);
        let holes = self.dialect.split(&reading.text, |zone, atom| {
            let places = &mut self.skeleton_places[zone as usize];
            skeletons.push(places.get(atom).copied().unwrap_or_else(|| {
                let place = self.skeletons.len() as u32;
                self.skeletons.push((zone, atom.to_owned()));
                places.insert(atom.to_owned(), place);
                place
            }));
        });
        let is_guard =
            |(zone, atom): &(Zone, String)| *zone == Zone::Guard && atom.contains(text::HOLE);
        let guarded =
            skeletons.first().is_some_and(|&first| is_guard(&self.skeletons[first as usize]));
        Text { reading, skeletons, holes, guarded }
    }
}
