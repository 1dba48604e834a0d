//! Flat print programs, built from a rule the first time that it is printed.
//!
//! A step stands for a few neighbouring items, whose text the [`Memo`] has by their bits. Only when that
//! is missing does anything have to be worked out, so a run pays once for each distinct operand.

use rustc_hash::FxHashMap;

use super::key::{Key, Keys};
use super::memo::{BLOCK, Memo, Selector, Tally};
use crate::spec::tables::{Item, Kind, Role, Rule, Run, Syntax, Tables, flag};
use crate::spec::{Cube, Word};

/// A field of this many bits takes so many values that sharing a step with another would mostly miss.
const OPERAND_BITS: u32 = 6;
/// A part of a step that has more bits than this is quicker to print again than to keep.
const PART_BITS: u32 = 16;
/// Longer text than this is a mnemonic, and would keep other forms from sharing an operand's table.
const PUNCTUATION: usize = 3;

/// What a table's text is made from.
#[derive(Clone, Copy)]
pub struct Source {
    /// In [`Programs::items`].
    pub items: Run,
    /// Whether it has several choices or numbers.
    pub merged: bool,
    pub kept: Kept,
    /// True if its text can depend on the address or on bits that no key holds, so that the same bytes may print
    /// otherwise elsewhere.
    pub strays: bool,
    limit: u8,
    /// Whether its text has been too long to keep. Programs compiled from then on split it.
    pub overflowed: bool,
    /// A step for each of its choices and numbers, once they are needed.
    parts: Option<Run>,
}

/// Which texts a table keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    /// They depend on the address or on bits that no key has, or are quicker to print than to look up.
    None,
    /// Those that the first `bits` of the instruction decide, and that don't lengthen it.
    Within { bits: u8, reaches_past: bool },
}

/// A form's program.
pub struct Program {
    /// The text before its first step.
    pub head: Vec<u8>,
    pub steps: Run,
    /// The least length of the rules that it has chosen already, and their path.
    pub bits: u8,
    pub path: u64,
    pub label: Option<Label>,
    /// The bytes that its text can depend on; the most if the address counts too.
    pub reach: u8,
}

/// A form's only label, if its spelling chooses nothing.
#[derive(Clone, Copy)]
pub struct Label {
    /// Its step, which has nothing else.
    pub step: u32,
    pub value: u32,
    /// Of the rules that spell it as a number.
    pub path: u64,
    /// The instruction's other bits, if the label comes last and nothing else depends on its own.
    pub others: Option<Key>,
}

pub struct Programs<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    keys: Keys,
    pub memo: Memo,
    /// By table.
    pub sources: Vec<Source>,
    pub items: Vec<Item>,
    by_items: FxHashMap<(Vec<Item>, u8, bool), u32>,
}

/// A form's items, with the choices made that the form itself decides.
struct Flat {
    items: Vec<Item>,
    known: Cube,
    bits: u8,
    path: u64,
}

impl<'t> Programs<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax, keys: Keys) -> Self {
        Programs {
            tables,
            syntax,
            keys,
            memo: Memo::new(),
            sources: Vec::new(),
            items: Vec::new(),
            by_items: FxHashMap::default(),
        }
    }

    #[cold]
    pub fn of_form(&mut self, id: u32) -> Program {
        let (tables, form) = (self.tables, self.tables.rule(id));
        let known = tables.cube(form.fixed);
        let mut flat = Flat { items: Vec::new(), known, bits: 0, path: 0 };
        self.flatten(id, &mut flat);
        let (mut head, mut items) = (Vec::new(), &flat.items[..]);
        while let Some((Kind::Text(text), rest)) = items.split_first().map(|(a, b)| (a.kind(), b))
            && head.len() + text.len as usize <= BLOCK
        {
            head.extend(text.of(tables.text));
            items = rest;
        }
        let steps = self.compile(items, flat.bits, true);
        let label = self.label(form, items, steps, flat.bits);
        let extent = |bits: Word| (bits & !tables.header.given).extent().div_ceil(8) as u8;
        let reach = self.bits_of_all(items).map_or(u8::MAX, extent);
        Program { head, steps, bits: flat.bits, path: flat.path, label, reach }
    }

    fn label(&mut self, form: &Rule, items: &[Item], steps: Run, bits: u8) -> Option<Label> {
        let known = self.tables.cube(form.fixed);
        let mut placed = items.iter().filter(|item| self.bits_of(item).is_none());
        let item = *placed.next().filter(|_| placed.next().is_none())?;
        let Kind::Label { value, node } = item.kind() else { return None };
        let mut flat = Flat { items: Vec::new(), known, bits, path: 0 };
        self.flatten(self.tables.decided(self.tables.node(node), &known, self.syntax)?, &mut flat);
        let fixed = |item: &Item| matches!(item.kind(), Kind::Text(_) | Kind::Number { .. });
        let table = self.table(&[item], bits, true);
        let step = steps.ids().find(|&step| self.memo.steps[step as usize].table == table)?;
        (flat.bits == bits && flat.items.iter().all(fixed)).then_some(Label {
            step,
            value,
            path: flat.path,
            others: self.bits_beside(value, form, items, bits),
        })
    }

    /// See [`Label::others`].
    fn bits_beside(&self, value: u32, form: &Rule, items: &[Item], bits: u8) -> Option<Key> {
        let (tables, earlier) = (&self.tables, self.bits_of_all(items.split_last()?.1)?);
        let rivals = form.rivals.of(tables.ids).iter().map(|&rival| tables.rule(rival));
        let used = rivals.chain([form]).fold(earlier, |used, rule| used | tables.tested(rule));
        let label = tables.word(tables.value(value).bits);
        let whole = Word::of_bytes(tables.length(form, bits)) | tables.header.given;
        // Whether a long form needs `!len` depends on its label.
        ((used & label).is_zero() && form.short_bits == 0).then(|| self.keys.of(&(whole & !label)))
    }

    /// Whether compiling these steps again would split one.
    pub fn is_outdated(&self, steps: Run) -> bool {
        steps.of(&self.memo.steps).iter().any(|step| self.sources[step.table as usize].overflowed)
    }

    /// A merged table's items as separate steps.
    #[inline(always)]
    pub fn parts(&mut self, table: u32) -> Run {
        self.sources[table as usize].parts.unwrap_or_else(|| {
            let items = self.sources[table as usize].items.of(&self.items).to_vec();
            let parts = self.compile(&items, self.sources[table as usize].limit, false);
            *self.sources[table as usize].parts.insert(parts)
        })
    }

    fn flatten(&self, id: u32, flat: &mut Flat) {
        let rule = self.tables.rule(id);
        flat.bits = flat.bits.max(rule.bits);
        flat.path = flat.path.wrapping_add(Tally::path_of(id));
        self.flatten_items(rule.flat, flat);
    }

    fn flatten_items(&self, items: Run, flat: &mut Flat) {
        let tables = &self.tables;
        for item in items.of(tables.items) {
            match item.kind() {
                Kind::Any(members) => self.flatten_items(members, flat),
                Kind::Choice { node }
                    if let Some(rule) =
                        tables.decided(tables.node(node), &flat.known, self.syntax) =>
                {
                    self.flatten(rule, flat)
                }
                _ => flat.items.push(without_role(item)),
            }
        }
    }

    /// The bits that fix an item's text, unless the address does too.
    fn bits_of(&self, item: &Item) -> Option<Word> {
        let tables = &self.tables;
        match item.kind() {
            Kind::Text(_) => Some(Word::ZERO),
            Kind::Number { value, .. } => {
                let value = tables.value(value);
                (value.relative == 0).then(|| tables.word(value.bits))
            }
            Kind::Choice { node } => {
                let node = tables.node(node);
                (node.flags & u32::from(flag::LABEL) == 0).then(|| tables.word(node.bits))
            }
            Kind::Any(members) => self.bits_of_all(members.of(tables.items)),
            Kind::Label { .. } => None,
        }
    }

    fn bits_of_all(&self, items: &[Item]) -> Option<Word> {
        items.iter().try_fold(Word::ZERO, |all, item| Some(all | self.bits_of(item)?))
    }

    /// `limit` is the length in bits of the items' form. Without `merge`, each choice or number gets a step.
    fn compile(&mut self, mut items: &[Item], limit: u8, merge: bool) -> Run {
        let mut tables = Vec::new();
        while !items.is_empty() {
            let (step, rest) = items.split_at(self.first_step(items, limit, merge));
            self.add_tables(step, limit, merge, &mut tables);
            items = rest;
        }
        let start = self.memo.steps.len() as u32;
        tables.iter().for_each(|&table| self.memo.add_step(table));
        Run { start, len: tables.len() as u32 }
    }

    fn add_tables(&mut self, items: &[Item], limit: u8, whole: bool, tables: &mut Vec<u32>) {
        let table = self.table(items, limit, whole);
        if !self.sources[table as usize].overflowed {
            return tables.push(table);
        }
        let (first, second) = items.split_at(items.len() / 2);
        self.add_tables(first, limit, whole, tables);
        self.add_tables(second, limit, whole, tables);
    }

    /// How many of the first items share a step: an operand, or any number of flags.
    fn first_step(&self, items: &[Item], limit: u8, merge: bool) -> usize {
        let own = Word::low(limit.into()) & !self.tables.header.given;
        let (mut taken, mut text, mut all, mut operand) = (0, 0, Word::ZERO, false);
        for (index, item) in items.iter().enumerate() {
            if let Kind::Text(run) = item.kind() {
                text += run.len as usize;
                continue;
            }
            let Some(bits) = self.bits_of(item).filter(|&bits| self.keys.covers(bits & own)) else {
                return index.max(1);
            };
            let is_operand = (bits & own & !all).runs().any(|(_, width)| width >= OPERAND_BITS);
            if is_operand && text > PUNCTUATION && merge && !operand {
                return index;
            }
            if taken != 0 && (!merge || is_operand || operand) {
                return taken;
            }
            (taken, all, operand) = (index + 1, all | bits, operand | is_operand);
        }
        items.len()
    }

    /// `whole` is for the steps of a form, which can only be recalled from a table.
    fn table(&mut self, items: &[Item], limit: u8, whole: bool) -> u32 {
        let all = self.bits_of_all(items);
        let bits = all.map(|bits| bits & (Word::low(limit.into()) | self.tables.header.given));
        let selector = bits
            .filter(|&bits| self.keys.covers(bits))
            .and_then(|bits| Selector::new(self.keys.of(&bits)));
        let worthwhile = whole || bits.is_some_and(|bits| bits.count() <= PART_BITS);
        let identity = (items.to_vec(), limit, worthwhile);
        if let Some(&table) = self.by_items.get(&identity) {
            return table;
        }
        let kept = Kept::Within { bits: limit, reaches_past: bits != all };
        self.sources.push(Source {
            items: Run { start: self.items.len() as u32, len: items.len() as u32 },
            merged: items.iter().filter(|item| !matches!(item.kind(), Kind::Text(_))).count() > 1,
            kept: if selector.is_some() && worthwhile { kept } else { Kept::None },
            strays: selector.is_none() || bits != all,
            limit,
            overflowed: false,
            parts: None,
        });
        self.items.extend(items);
        let table = self.memo.add_table(selector.unwrap_or_default());
        self.by_items.insert(identity, table);
        table
    }
}

/// Without its role, an operand shares a table with other uses of the same bits.
fn without_role(item: &Item) -> Item {
    Item::new(item.kind(), Role::Modifier)
}
