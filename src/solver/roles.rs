//! Learns whether each register operand is read or written, and how many registers it spans.
//!
//! Probes give the operands registers far apart, so that each run in the life ranges has one owner.
//! Each modifier is tried on its own, and those that change a count are then tried together.

use std::collections::BTreeMap;

use super::model::{Atom, Model};
use super::oracle::{Oracle, Question};
use super::table::Cell;
use super::text::{Kind, Zone};
use super::word::{self, REUSE, Word, bit};
use super::{Error, mnemonics};

/// A count may depend on this many bits.
const MOST_BITS: u32 = 10;
/// The lowest register that probes use. Life ranges leave out `UR0` to `UR3`.
const FIRST: u64 = 4;

#[derive(Clone, Copy)]
struct Usage {
    reads: bool,
    writes: bool,
    count: u32,
}

/// What was seen of one opcode's register fields: for each field, probes and their results.
#[derive(Default)]
pub struct Roles {
    seen: BTreeMap<usize, Vec<(Word, Usage)>>,
}

/// A number of registers, for each value of some bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Count {
    pub bits: Word,
    pub values: Vec<u32>,
}

/// A word with its operands' registers set apart: field, first register, and room before the next.
struct Probe {
    word: Word,
    operands: Vec<(usize, u64, u64)>,
}

impl Roles {
    pub fn learn(
        oracle: &mut dyn Oracle,
        models: &[Model],
        real: &[Word],
    ) -> Result<Vec<Self>, Error> {
        let mut all: Vec<Self> = models.iter().map(|_| Self::default()).collect();
        let families: Vec<Vec<Vec<Word>>> =
            models.iter().map(|model| families(model, real)).collect();
        let apart = families.iter().map(|families| families.concat()).collect();
        observe(oracle, models, &mut all, apart)?;
        let together = models.iter().zip(&all).zip(&families).map(|((model, roles), families)| {
            families.iter().flat_map(|family| roles.combinations(model, family)).collect()
        });
        let together = together.collect();
        observe(oracle, models, &mut all, together)?;
        let strays = models.iter().map(|model| strays(model, real)).collect();
        observe(oracle, models, &mut all, strays)?;
        Ok(all)
    }

    /// Every setting of the bits that changed some count within a family.
    fn combinations(&self, model: &Model, family: &[Word]) -> Vec<Word> {
        let probes: Vec<Word> =
            family.iter().map(|&word| Probe::new(model, word, None).word).collect();
        let registers =
            model.fields_of(probes[0]).filter(|&field| model.fields[field].kind.file().is_some());
        let modifiers = registers.fold(Word::MAX, |mask, field| mask & !model.fields[field].mask);
        let mut masks = Vec::new();
        for seen in self.seen.values() {
            let count = |probe: Word| {
                seen.iter()
                    .find(|(word, _)| (word ^ probe) & modifiers == 0)
                    .map(|(_, usage)| usage.count)
            };
            let changes = probes.iter().zip(family).filter(|&(&probe, _)| {
                count(probe).zip(count(probes[0])).is_some_and(|(a, b)| a != b)
            });
            let changed = changes.fold(0, |mask, (_, word)| mask | word ^ family[0]);
            let groups = varied_masks(model).into_iter().filter(|mask| mask & changed != 0);
            let grown = |all: Word, mask: Word| {
                if (all | mask).count_ones() <= MOST_BITS { all | mask } else { all }
            };
            masks.push(groups.fold(changed, grown));
        }
        masks.retain(|mask| (1..=MOST_BITS).contains(&mask.count_ones()));
        let settings = |mask: Word| word::settings(family[0], mask);
        let mut words: Vec<Word> = masks.into_iter().flat_map(settings).collect();
        words.sort_unstable();
        words.dedup();
        words.retain(|&word| {
            model.allows(word) && model.mnemonic(word) == model.mnemonic(family[0])
        });
        words
    }

    /// The role and count of a field in the words that `within` accepts, if life ranges ever showed it.
    pub fn of(
        &self,
        field: usize,
        model: &Model,
        within: impl Fn(Word) -> bool,
    ) -> Option<(&'static str, Count)> {
        let seen: Vec<(Word, Usage)> =
            self.seen.get(&field)?.iter().copied().filter(|&(word, _)| within(word)).collect();
        // Life ranges call some source predicates written, such as the last of `LDGSTS`.
        let writes = !can_be_negated(model, field) && seen.iter().any(|(_, usage)| usage.writes);
        let role = match seen.iter().any(|(_, usage)| usage.reads) {
            _ if !writes => "read",
            true => "update",
            false => "write",
        };
        let most = seen.iter().map(|(_, usage)| usage.count).max().filter(|&most| most > 0)?;
        let table = |bits: Word| {
            let mut counts = BTreeMap::new();
            let conflicts = seen
                .iter()
                .filter(|(word, usage)| {
                    *counts.entry(word & bits).or_insert(usage.count) != usage.count
                })
                .count();
            (conflicts, counts)
        };
        let mut bits = varied_masks(model).into_iter().fold(0, |all, mask| all | mask);
        let unavoidable = table(bits).0;
        // Bits that the probes seldom changed go first: they are the likeliest to be bystanders.
        let mut order: Vec<u32> = word::ones(bits).collect();
        order.sort_by_key(|&index| {
            seen.iter().filter(|(word, _)| (word ^ seen[0].0) & bit(index) != 0).count()
        });
        for &index in &order {
            if table(bits & !bit(index)).0 == unavoidable {
                bits &= !bit(index);
            }
        }
        for &index in &order {
            bits &= if bits.count_ones() > MOST_BITS { !bit(index) } else { bits };
        }
        let counts = table(bits).1;
        let nearest = |word: Word| {
            let nearest = counts.iter().min_by_key(|&(known, _)| (known ^ word).count_ones());
            nearest.map_or(most, |(_, &count)| count)
        };
        Some((role, Count { bits, values: word::settings(0, bits).map(nearest).collect() }))
    }
}

/// Only a source is ever printed after a `!`.
fn can_be_negated(model: &Model, field: usize) -> bool {
    let mut negated = model.atoms.iter().filter(|atom| atom.text.starts_with('!'));
    negated.any(|atom| atom.fields().any(|other| other == field))
}

/// The groups of bits that could change a count: those of each slot, and small numbers such as masks.
fn varied_masks(model: &Model) -> Vec<Word> {
    let slots = model
        .slots
        .iter()
        .filter(|slot| slot.zone != Zone::Guard)
        .map(|slot| slot.table.axes.bits & !REUSE);
    let small =
        model.fields.iter().filter(|field| field.kind == Kind::Hex && field.mask.count_ones() <= 4);
    // Types that a gate ties together can only change together.
    let fields = model.fields.iter().fold(REUSE, |mask, field| mask | field.mask);
    let tied = model
        .gates
        .iter()
        .map(|gate| gate.axes.bits & !fields)
        .filter(|mask| mask.count_ones() > 1);
    slots.chain(small.map(|field| field.mask)).chain(tied).filter(|&mask| mask != 0).collect()
}

/// The words of real code for an opcode, as probes.
fn own_words(model: &Model, real: &[Word]) -> impl Iterator<Item = Word> {
    let own = real.iter().filter(|&&word| word & word::OPCODE == model.opcode);
    own.map(|word| word & !word::CONTROL | word::PROBE_CONTROL).filter(|&word| model.allows(word))
}

/// Real words with different modifiers, and a few random ones, to catch what the families miss.
fn strays(model: &Model, real: &[Word]) -> Vec<Word> {
    let modifiers = varied_masks(model).into_iter().fold(0, |all, mask| all | mask);
    let random = model
        .examples
        .iter()
        .rev()
        .step_by(model.examples.len().div_ceil(4))
        .map(|word| word & !REUSE);
    let words = own_words(model, real)
        .chain(random)
        .filter(|&word| model.mnemonic(word).is_some_and(|name| !mnemonics::changes_flow(name)));
    words
        .map(|word| (word & modifiers, word))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .take(40)
        .collect()
}

/// Words that between them show every register field of every mnemonic, each followed by its variants.
fn families(model: &Model, real: &[Word]) -> Vec<Vec<Word>> {
    let real = own_words(model, real).take(32);
    let mut covered = Vec::new();
    let mut families = Vec::new();
    for example in
        real.chain(model.examples.iter().copied().step_by(model.examples.len().div_ceil(200)))
    {
        let Some(mnemonic) =
            model.mnemonic(example).filter(|mnemonic| !mnemonics::changes_flow(mnemonic))
        else {
            continue;
        };
        let base = Probe::new(model, example & !REUSE, None);
        if base.operands.iter().all(|&(field, ..)| covered.contains(&(mnemonic, field)))
            || !model.allows(base.word)
        {
            continue;
        }
        let family = variants(model, base.word);
        for &word in &family {
            covered.extend(
                Probe::new(model, word, None).operands.iter().map(|&(field, ..)| (mnemonic, field)),
            );
        }
        families.push(family);
    }
    families
}

/// `base`, and a word for each other spelling that one group of bits can give it.
fn variants(model: &Model, base: Word) -> Vec<Word> {
    let signs = ['-', '|', '!', '~'];
    let spelling = |word: Word| -> Vec<String> {
        let small = model
            .fields_of(word)
            .map(|field| &model.fields[field])
            .filter(|field| field.kind == Kind::Hex && field.span() <= 4);
        let numbers = small.map(|field| field.printed(word, 0).to_string());
        model
            .atoms_of(word)
            .map(|atom: &Atom| atom.text.replace(signs, ""))
            .chain(numbers)
            .collect()
    };
    let mut words = vec![base];
    let mut spellings = vec![spelling(base)];
    for mask in varied_masks(model) {
        let mut near: Vec<Word> = word::settings(base, mask).take(1 << 12).collect();
        near.sort_by_key(|word| (word ^ base).count_ones());
        near.retain(|&word| model.allows(word) && model.mnemonic(word) == model.mnemonic(base));
        let start = words.len();
        for word in near {
            if words.len() < start + 40 && !spellings.contains(&spelling(word)) {
                spellings.push(spelling(word));
                words.push(word);
            }
        }
    }
    words
}

impl Probe {
    /// Sets the registers of `word` apart. With `alone`, that field has its whole file to itself.
    fn new(model: &Model, mut word: Word, alone: Option<usize>) -> Self {
        let shown = |word: Word, zone: Zone| {
            model.atoms_of(word).filter(move |atom| atom.zone == zone).flat_map(Atom::fields)
        };
        let set = |word: Word, field: usize, number: u64| {
            let changed =
                word::splice(word, model.fields[field].mask, model.fields[field].encode(number));
            Some(changed).filter(|&changed| model.allows(changed))
        };
        let is_register =
            |field: &usize| model.fields[*field].kind.file().is_some_and(|file| file != "B");
        // Bring out the operands that are left out at `RZ` or `PT`.
        for field in (0..model.fields.len()).filter(is_register) {
            let revealed = set(word, field, 0)
                .filter(|&changed| shown(changed, Zone::Operand).any(|other| other == field));
            word = revealed.unwrap_or(word);
        }
        // A mask of elements is left out when it is full, and only then are all the registers used.
        for field in (0..model.fields.len()).filter(|&field| model.fields[field].kind == Kind::Hex)
        {
            let (mask, is_shown) =
                (model.fields[field].mask, |word| shown(word, Zone::Operand).any(|f| f == field));
            if mask.count_ones() == 8
                && is_shown(word)
                && !is_shown(word | mask)
                && model.allows(word | mask)
            {
                word |= mask;
            }
        }
        for field in shown(word, Zone::Guard).collect::<Vec<_>>() {
            let guard = model
                .slots
                .iter()
                .find(|slot| slot.zone == Zone::Guard)
                .map_or(0, |slot| slot.table.axes.bits);
            let always = set(word & !guard, field, 7);
            word = always
                .filter(|&word| model.slots[0].table.at(word) == Cell::Value(0))
                .unwrap_or(word);
        }
        let mut fields: Vec<usize> = shown(word, Zone::Operand).filter(is_register).collect();
        fields.sort_unstable();
        fields.dedup();
        let mut operands = Vec::new();
        for &field in &fields {
            let kind = model.fields[field].kind;
            let peers: Vec<usize> =
                fields.iter().copied().filter(|&other| model.fields[other].kind == kind).collect();
            let place = peers.iter().take_while(|&&other| other != field).count() as u64;
            let (first, room) = match (kind, alone.filter(|alone| peers.contains(alone))) {
                (Kind::P | Kind::UP, _) => (place, 1),
                (_, Some(alone)) if alone == field => (FIRST, 250),
                (_, Some(_)) => (u64::MAX, 0),
                _ => (FIRST + place * 8, 8),
            };
            word = set(word, field, first).unwrap_or(word);
            if room > 0
                && model.fields[field].printed(word, 0) == first
                && alone.is_none_or(|alone| alone == field)
            {
                operands.push((field, first, room));
            }
        }
        Self { word, operands }
    }
}

/// Asks for the life ranges of each opcode's words, and again for operands that fill their room.
fn observe(
    oracle: &mut dyn Oracle,
    models: &[Model],
    all: &mut [Roles],
    words: Vec<Vec<Word>>,
) -> Result<(), Error> {
    let each = words
        .iter()
        .enumerate()
        .flat_map(|(place, words)| words.iter().map(move |&word| (place, word)));
    let mut probes: Vec<(usize, Probe)> =
        each.map(|(place, word)| (place, Probe::new(&models[place], word, None))).collect();
    let mut ask = |question, probes: &[(usize, Probe)]| {
        oracle.ask(question, &probes.iter().map(|(_, probe)| probe.word).collect::<Vec<_>>())
    };
    while !probes.is_empty() {
        // One illegal word would cost the whole batch its life ranges.
        let mut legal = ask(Question::Text, &probes)?.into_iter();
        probes.retain(|_| legal.next().flatten().is_some());
        let answers = ask(Question::Registers, &probes)?;
        for ((place, probe), answer) in std::mem::take(&mut probes).into_iter().zip(answers) {
            let Some(answer) = answer else { continue };
            let touched: Vec<&str> = answer.text.split(' ').collect();
            for &(field, first, room) in &probe.operands {
                let file = models[place].fields[field].kind.file().unwrap_or_default();
                let has = |access: char, number: u64| {
                    touched.contains(&format!("{access}{file}{number}").as_str())
                };
                let run = |access| (first..first + room).take_while(|&at| has(access, at)).count();
                let (reads, writes) = (run('r') as u32, run('w') as u32);
                let usage =
                    Usage { reads: reads > 0, writes: writes > 0, count: reads.max(writes) };
                let mut lasts = probe.operands.iter().map(|&(_, first, _)| first + 7);
                if room == 8 && lasts.any(|last| has('r', last) || has('w', last)) {
                    probes.push((place, Probe::new(&models[place], probe.word, Some(field))));
                } else {
                    all[place].seen.entry(field).or_default().push((probe.word, usage));
                }
            }
        }
    }
    Ok(())
}
