//! What a field can hold: its value table, its range, and the registers that it spans.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hasher};
use std::ops::BitAnd;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bits::{Bits, union};
use super::fields::{Found, Source};
use super::model::{Registers, Row, Table, Values};
use super::spell::{Seen, Speller, without_separators};
use crate::spec::tables::{Item, Kind, NONE, Rule, Run};
use crate::spec::{Cube, Word};

/// A table has a row for each value of at most this many bits.
pub const MAX_SELECTOR_BITS: u32 = 9;

/// Remembers fields, since most are shared by many forms.
#[derive(Default)]
pub struct Valuer(FxHashMap<(Source, Word, Run, u8), Values>);

impl Valuer {
    pub fn of<'t>(&mut self, speller: &mut Speller<'t>, form: &'t Rule, field: &Found) -> Values {
        let mut values = self.of_source(speller, form, field.source, field.bits).clone();
        for &(item, known) in &field.variants {
            for more in
                &self.of_source(speller, form, Source::Item(item, known), field.bits).registers
            {
                if let Some(same) = values.registers.iter_mut().find(|same| same.file == more.file)
                {
                    same.counts.extend(&more.counts);
                }
            }
        }
        values
    }

    fn of_source<'t>(
        &mut self,
        speller: &mut Speller<'t>,
        form: &'t Rule,
        source: Source,
        bits: Word,
    ) -> &Values {
        let tables = speller.tables;
        let relevant = |item, known: Cube| {
            Cube::of(known.value, known.mask & (speller.bits(item) | speller.shape(item).widths))
        };
        let source = match source {
            Source::Item(item, known) => Source::Item(item, relevant(item, known)),
            Source::Selector(item, known) => Source::Selector(item, relevant(item, known)),
            Source::Control(_) => source,
        };
        // The form's own tests may leave out some of the field's values.
        let guarded = form
            .guards
            .of(tables.guards)
            .iter()
            .any(|&guard| tables.guard(guard).any(|cube| !(cube.mask & bits).is_zero()));
        let guards = if guarded { form.guards } else { Run::default() };
        let own = bits & Word::low(form.form_bits.into());
        self.0.entry((source, own, guards, speller.syntax as u8)).or_insert_with(|| match source {
            Source::Item(item, known) => {
                of_item(speller, item, &known, own, Vec::from_iter(guarded.then_some(form)))
            }
            Source::Selector(item, known) => of_selector(speller, item, &known, own),
            Source::Control(_) => Values::default(),
        })
    }
}

fn of_selector(speller: &mut Speller, item: Item, known: &Cube, bits: Word) -> Values {
    let Kind::Choice { node } = item.kind() else { return Values::default() };
    let own_tests = union(own_tests(speller, item, known)) & bits;
    let selector = [bits, own_tests]
        .into_iter()
        .find(|bits| bits.count() <= MAX_SELECTOR_BITS)
        .unwrap_or_default();
    let table = tabulate(Bits(selector), known, |known| {
        let text = speller.outline(node, known)?;
        Some((FxBuildHasher.hash_one(&text), text))
    });
    Values { table: Some(table.into()), ..Values::default() }
}

fn of_item<'t>(
    speller: &Speller<'t>,
    item: Item,
    known: &Cube,
    bits: Word,
    mut around: Vec<&'t Rule>,
) -> Values {
    let mut seen = Seen::default();
    let spellings = match item.kind() {
        Kind::Choice { node } => speller.alternatives(node, known, &mut around, &mut seen),
        _ => speller.full(item, known, &mut around, &mut seen).into_iter().collect(),
    };
    seen.ranges.dedup();
    let shape = speller.shape(item);
    let range = seen
        .ranges
        .first()
        .copied()
        .filter(|_| seen.ranges.len() == 1 && shape.atoms == 1 && seen.registers.is_empty());

    // A table is by all of the field's bits if rules tell all its values apart, and otherwise by those that pick the rule.
    let tested_by_all = own_tests(speller, item, known).fold(Word::ONES, BitAnd::bitand);
    let own_tests = union(own_tests(speller, item, known)) & bits;
    let candidates = [
        (bits & !shape.tested).is_zero().then_some(bits),
        (!(shape.printed & bits & !own_tests).is_zero())
            .then_some(own_tests & (tested_by_all | !shape.printed)),
        Some(own_tests),
    ];
    let selector = candidates
        .into_iter()
        .flatten()
        .find(|bits| (1..=MAX_SELECTOR_BITS).contains(&bits.count()));
    let range = range.filter(|_| selector != Some(bits) || bits.count() > 4);
    let table = match selector {
        Some(selector) => Some(tabulate(Bits(selector), known, |known| {
            let mut seen = Seen::default();
            let allowed = around.iter().all(|rule| speller.tables.guards_allow(rule, known));
            let text = allowed.then(|| speller.full(item, known, &mut around, &mut seen))??;
            Some((seen.path.finish(), text))
        })),
        None if bits.is_zero() || (range.is_some() && spellings.len() == 1) => None,
        None => {
            let row = |text: String| Row {
                values: Vec::new(),
                text: without_separators(&text).into(),
                last_text: None,
            };
            Some(Table { bits: Bits::default(), rows: spellings.into_iter().map(row).collect() })
        }
    };
    let widths = widths(speller, &seen, known);
    Values {
        registers: registers(speller, &seen),
        range,
        table: table.map(Into::into),
        widths: widths.map(Into::into),
    }
}

/// The bits that each rule of an item tests.
fn own_tests<'t>(
    speller: &Speller<'t>,
    item: Item,
    known: &Cube,
) -> impl Iterator<Item = Word> + use<'t> {
    let tables = speller.tables;
    let live = match item.kind() {
        Kind::Choice { node } => speller.live(node, known),
        _ => Vec::new(),
    };
    live.into_iter().map(move |id| tables.tested(tables.rule(id)))
}

fn registers(speller: &Speller, seen: &Seen) -> Vec<Registers> {
    let mut files: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for (register, known) in seen.registers.iter().filter(|(register, _)| register.index != NONE) {
        let counts = files.entry(speller.tables.str(register.file)).or_default();
        counts.extend(speller.counts(register, known));
    }
    let registers = |(file, counts): (&str, BTreeSet<u32>)| Registers { file: file.into(), counts };
    files.into_iter().map(registers).filter(|registers| !registers.counts.is_empty()).collect()
}

/// The count of registers, where a `pick` decides it.
fn widths(speller: &Speller, seen: &Seen, known: &Cube) -> Option<Table> {
    let tables = &speller.tables;
    let open = |count: u32| tables.word(tables.value(count).bits) & !known.mask;
    let count = seen
        .registers
        .iter()
        .map(|(register, _)| register.count)
        .find(|&count| (1..=MAX_SELECTOR_BITS).contains(&open(count).count()))?;
    Some(tabulate(Bits(open(count)), known, |known| {
        let count = tables.number(tables.value(count), &known.value, 0);
        Some((count as u64, count.to_string()))
    }))
}

/// Spells every value of `selector`. Values to which `spell` gives one likeness share a row, if their
/// texts are the same or the values are evenly spaced.
fn tabulate(
    selector: Bits,
    known: &Cube,
    mut spell: impl FnMut(&Cube) -> Option<(u64, String)>,
) -> Table {
    let mut alike: FxHashMap<u64, Vec<(u64, String)>> = FxHashMap::default();
    for value in 0..1 << selector.0.count() {
        if let Some((likeness, text)) = spell(&known.or_else(&selector.holding(value))) {
            alike.entry(likeness).or_default().push((value, without_separators(&text).into()));
        }
    }
    let mut runs: Vec<Row> = alike.values().flat_map(|values| progressions(values)).collect();
    runs.sort_by_key(|row| row.values[0]);
    let mut rows: Vec<Row> = Vec::new();
    for run in runs {
        match rows
            .iter_mut()
            .find(|row| row.text == run.text && row.last_text.is_none() && run.last_text.is_none())
        {
            Some(row) => row.values.extend(run.values),
            None => rows.push(run),
        }
    }
    Table { bits: selector, rows }
}

/// A row for each run of three or more evenly spaced values, and for each value left over.
fn progressions(mut values: &[(u64, String)]) -> Vec<Row> {
    let mut rows = Vec::new();
    while let [(first, text), rest @ ..] = values {
        let step = rest.first().map_or(1, |(second, _)| second - first);
        let steps = values.windows(2).take_while(|pair| pair[1].0 - pair[0].0 == step).count();
        let (steps, step) = if steps < 2 { (0, 1) } else { (steps, step) };
        let (last, last_text) = &values[steps];
        rows.push(Row {
            values: vec![[*first, *last, step]],
            text: text.clone(),
            last_text: (last_text != text).then(|| last_text.clone()),
        });
        values = &values[steps + 1..];
    }
    rows
}
