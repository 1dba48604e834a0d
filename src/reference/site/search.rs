//! The index that assets/search.js looks in. The `bm25` crate weighs the words here, so the page only adds weights.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use serde::Serialize;

use super::Shelf;

/// A spec's `keywords` count this many times as much as a word of a description.
const KEYWORD_WEIGHT: usize = 3;

/// assets/search.js describes the members.
#[derive(Default, Serialize)]
struct Index<'a> {
    families: Vec<(&'a str, &'a str)>,
    targets: Vec<(&'a str, &'a str, usize, String)>,
    texts: Interned<&'a str>,
    #[serde(rename = "targetSets")]
    target_sets: Interned<Vec<usize>>,
    entries: Vec<Entry<'a>>,
    words: BTreeMap<String, usize>,
    stems: Vec<Vec<usize>>,
}

/// The name without an encoding's ending, the family, the description, the pages and the other names.
#[derive(Serialize)]
struct Entry<'a>(&'a str, usize, usize, Vec<Page<'a>>, Vec<&'a str>);

/// The ending, the file if it is not named as the mnemonic is, and the set of targets.
#[derive(Serialize)]
struct Page<'a>(&'a str, &'a str, usize);

/// Values that many entries share, each kept once.
#[derive(Default, Serialize)]
#[serde(transparent)]
struct Interned<T>(Vec<T>);

impl<T: PartialEq> Interned<T> {
    fn number(&mut self, value: T) -> usize {
        self.0.iter().rposition(|known| *known == value).unwrap_or_else(|| {
            self.0.push(value);
            self.0.len() - 1
        })
    }
}

/// For text that is already stems with spaces between.
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_whitespace().map(Into::into).collect()
    }
}

/// A script, since a page that is opened from a file may load nothing else.
pub fn index(shelves: &[Shelf]) -> io::Result<Vec<u8>> {
    let (mut index, mut documents) = (Index::default(), Vec::new());
    shelves.iter().for_each(|shelf| index.add(shelf, &mut documents));
    index.weigh(&documents);
    let mut script = Vec::from("window.isaloomIndex = ");
    crate::display::write_json(&mut script, &index)?;
    Ok(script)
}

impl<'a> Index<'a> {
    /// `documents` gets the text that each entry is found by.
    fn add(&mut self, shelf: &'a Shelf, documents: &mut Vec<String>) {
        let (family, first_target) = (self.families.len(), self.targets.len());
        self.families.push((shelf.family.name(), shelf.title()));
        self.targets.extend(shelf.catalogs.iter().map(|catalog| {
            (catalog.target(), &*shelf.target_files[catalog.target()], family, catalog.chips())
        }));
        for (&plain_name, names) in &shelf.encodings {
            let (mut pages, mut about, mut keywords) = (Vec::new(), None, BTreeSet::new());
            // A result opens the first page, so the encodings come in the order in which the spec has their forms.
            let mut names = Vec::from_iter(names.iter().copied());
            names.sort_by_key(|&name| {
                shelf
                    .catalogs
                    .iter()
                    .find_map(|catalog| Some(catalog.mnemonics.get(name)?.first_form))
            });
            for name in names {
                let mut targets = Vec::new();
                for (target, catalog) in (first_target..).zip(shelf.catalogs) {
                    let Some(mnemonic) = catalog.mnemonics.get(name) else { continue };
                    targets.push(target);
                    about = about.or(mnemonic.about.as_deref());
                    keywords.insert(mnemonic.keywords.as_str());
                }
                let file = Some(&*shelf.mnemonic_files[name]).filter(|&file| file != name);
                let targets = self.target_sets.number(targets);
                pages.push(Page(&name[plain_name.len()..], file.unwrap_or(""), targets));
            }
            let others = shelf.other_names.get(plain_name).into_iter().flatten().copied();
            let about = about.unwrap_or("");
            let keywords = Vec::from_iter(keywords).repeat(KEYWORD_WEIGHT).join(" ");
            documents.push(format!("{plain_name} {about} {keywords}").to_lowercase());
            self.entries.push(Entry(
                plain_name,
                family,
                self.texts.number(about),
                pages,
                others.collect(),
            ));
        }
    }

    fn weigh(&mut self, documents: &[String]) {
        let (stemmer, mut stems) = (Stemmer::create(Algorithm::English), Interned::default());
        let mut stem = |word: &str| {
            let number = *self
                .words
                .entry(word.into())
                .or_insert_with(|| stems.number(stemmer.stem(word).into_owned()));
            format!("{} ", stems.0[number])
        };
        let stemmed = documents.iter().map(|text| {
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(&mut stem)
                .collect()
        });
        let stemmed: Vec<String> = stemmed.collect();
        let corpus: Vec<&str> = stemmed.iter().map(String::as_str).collect();
        let embedder =
            EmbedderBuilder::<u64, _>::with_tokenizer_and_fit_to_corpus(Spaces, &corpus).build();
        let mut scorer = Scorer::<usize, u64>::new();
        corpus
            .iter()
            .enumerate()
            .for_each(|(entry, text)| scorer.upsert(&entry, embedder.embed(text)));
        let postings = |stem: &String| {
            let mut found = scorer.matches(&embedder.embed(stem));
            found.sort_by_key(|found| found.id);
            found
                .iter()
                .flat_map(|found| [found.id, (found.score * 10.0).ceil() as usize])
                .collect()
        };
        self.stems = stems.0.iter().map(postings).collect();
    }
}
