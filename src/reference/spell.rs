//! Spells an item when only some bits are known: `R7`, `r<0..127>{l|h}`, or in brief, `R`.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHasher};

use super::contents::Contents;
use super::model::Range;
use crate::codec::{Syntax, Text};
use crate::spec::tables::{Format, Item, Kind, RegisterRef, Role, Rule, Tables, Value, flag};
use crate::spec::{Cube, Word, low_mask};

/// Of more alternatives than this, only the first are spelled.
const MAX_ALTERNATIVES: usize = 4;
/// A longer run of registers is shown by its first instance.
const MAX_REGISTER_TEXT: usize = 32;
/// How far in from each end of a range to look for a number that the rules allow.
const MAX_EXCLUDED: usize = 512;

/// What holds for a node whatever its bits are.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// The most registers and numbers that it prints side by side.
    pub atoms: u32,
    /// The most operands inside it.
    pub operands: u32,
    /// Whether the predicate is inside it.
    pub guards: bool,
    /// The bits that its rules, and theirs, test.
    pub tested: Word,
    /// The bits that it prints as numbers.
    pub printed: Word,
    /// The bits that decide how many registers it spans.
    pub widths: Word,
}

impl Shape {
    fn beside(self, other: Shape) -> Shape {
        Shape {
            atoms: self.atoms + other.atoms,
            operands: self.operands + other.operands,
            ..self.or(other)
        }
    }

    fn or(self, other: Shape) -> Shape {
        Shape {
            atoms: self.atoms.max(other.atoms),
            operands: self.operands.max(other.operands),
            guards: self.guards || other.guards,
            tested: self.tested | other.tested,
            printed: self.printed | other.printed,
            widths: self.widths | other.widths,
        }
    }
}

/// What was met on the way to a spelling.
#[derive(Default)]
pub struct Seen<'t> {
    /// A hash of the rules, which is equal for texts that differ only in their numbers.
    pub path: FxHasher,
    /// Each register, with what was known where it stood.
    pub registers: Vec<(&'t RegisterRef, Cube)>,
    pub ranges: Vec<Range>,
}

pub struct Speller<'t> {
    pub tables: Tables<'t>,
    pub syntax: Syntax,
    /// By node.
    shapes: Vec<Shape>,
    contents: Contents<'t>,
    brief: FxHashMap<(Item, Cube, u8), Option<String>>,
    words: FxHashMap<(Item, Cube, u8), Rc<[&'t str]>>,
}

impl<'t> Speller<'t> {
    pub fn new(tables: Tables<'t>) -> Self {
        let mut speller = Speller {
            tables,
            syntax: Syntax::Exact,
            shapes: Vec::new(),
            contents: Contents::of(&tables),
            brief: FxHashMap::default(),
            words: FxHashMap::default(),
        };
        // A node uses only the nodes before it.
        for node in tables.nodes {
            let rules =
                node.order.of(tables.ids).iter().map(|&id| speller.shape_of_rule(tables.rule(id)));
            speller.shapes.push(rules.fold(Shape::default(), Shape::or));
        }
        speller
    }

    pub fn shape_of_rule(&self, rule: &Rule) -> Shape {
        let tables = &self.tables;
        let counts = tables
            .facts(rule)
            .registers
            .of(tables.registers)
            .iter()
            .map(|register| tables.value(register.count));
        let widths = counts.fold(Word::ZERO, |bits, count| bits | tables.word(count.bits));
        let own = Shape { tested: tables.tested(rule), widths, ..Shape::default() };
        let all = self.children(rule).map(|item| self.shape(item)).fold(own, Shape::beside);
        if self.is_register(rule) { Shape { atoms: 1, ..all } } else { all }
    }

    pub fn shape(&self, item: Item) -> Shape {
        let shape = match item.kind() {
            Kind::Text(_) | Kind::Any(_) => Shape::default(),
            Kind::Number { .. } | Kind::Label { .. } => Shape {
                atoms: (!self.bits(item).is_zero()).into(),
                printed: self.bits(item),
                ..Shape::default()
            },
            Kind::Choice { node } => self.shapes[node as usize],
        };
        match item.role() {
            Role::Modifier => shape,
            Role::Guard => Shape { guards: true, ..shape },
            _ => Shape { operands: 1, ..shape },
        }
    }

    pub fn is_register(&self, rule: &Rule) -> bool {
        self.tables.facts(rule).registers.len > 0
    }

    /// A rule's items, with the members of an `any` in its place.
    pub fn children(&self, rule: &Rule) -> impl Iterator<Item = Item> + use<'t> {
        let all = self.tables.items;
        rule.items.of(all).iter().flat_map(move |item| match item.kind() {
            Kind::Any(members) => members.of(all).iter().copied(),
            _ => std::slice::from_ref(item).iter().copied(),
        })
    }

    /// The bits that an item can depend on.
    pub fn bits(&self, item: Item) -> Word {
        match item.kind() {
            Kind::Number { value, .. } | Kind::Label { value, .. } => {
                self.tables.word(self.tables.value(value).bits)
            }
            Kind::Choice { node } => self.tables.word(self.tables.node(node).bits),
            Kind::Text(_) | Kind::Any(_) => Word::ZERO,
        }
    }

    /// The rules of a node that can win, in source order.
    pub fn live(&self, node: u32, known: &Cube) -> Vec<u32> {
        let tables = &self.tables;
        let holds = |cube: Cube| (cube.mask & !known.mask).is_zero() && cube.overlaps(known);
        let mut live = Vec::new();
        for &id in tables.node(node).order.of(tables.ids) {
            let rule = tables.rule(id);
            if !(rule.prints_in(self.syntax)
                && tables.cube(rule.fixed).overlaps(known)
                && tables.guards_allow(rule, known))
            {
                continue;
            }
            live.extend((!rule.is(flag::INVALID)).then_some(id));
            if holds(tables.cube(rule.fixed))
                && rule.guards.of(tables.guards).iter().all(|&guard| tables.guard(guard).any(holds))
            {
                break;
            }
        }
        live.sort_unstable();
        live
    }

    pub fn within(&self, rule: &Rule, known: &Cube) -> Cube {
        known.or_else(&self.tables.cube(rule.fixed))
    }

    /// The item in full, or nothing if no rule fits. `around` holds the rules that narrow its numbers.
    pub fn full(
        &self,
        item: Item,
        known: &Cube,
        around: &mut Vec<&'t Rule>,
        seen: &mut Seen<'t>,
    ) -> Option<String> {
        match item.kind() {
            Kind::Text(text) => Some(self.tables.str(text).into()),
            Kind::Number { value, format } => {
                self.number(self.tables.value(value), format, known, around, seen)
            }
            Kind::Choice { node } | Kind::Label { node, .. } => {
                self.either(node, self.alternatives(node, known, around, seen))
            }
            Kind::Any(_) => None,
        }
    }

    /// The item in full, with no rules around it.
    pub fn text(&self, item: Item, known: &Cube) -> Option<String> {
        self.full(item, known, &mut Vec::new(), &mut Seen::default())
    }

    /// The registers that an item can name, each with what is known where it stands.
    pub fn registers(&self, item: Item, known: &Cube) -> Vec<(&'t RegisterRef, Cube)> {
        let mut seen = Seen::default();
        self.full(item, known, &mut Vec::new(), &mut seen);
        seen.registers
    }

    /// The distinct spellings of a node's rules.
    pub fn alternatives(
        &self,
        node: u32,
        known: &Cube,
        around: &mut Vec<&'t Rule>,
        seen: &mut Seen<'t>,
    ) -> Vec<String> {
        let mut texts = Vec::new();
        for id in self.live(node, known) {
            let rule = self.tables.rule(id);
            let known = self.within(rule, known);
            if !around.iter().all(|outer| self.tables.guards_allow(outer, &known)) {
                continue;
            }
            let (registers, ranges) = (seen.registers.len(), seen.ranges.len());
            around.push(rule);
            if let Some(inner) = self.only_choice(rule) {
                let more = self.alternatives(inner, &known, around, seen);
                around.pop();
                more.into_iter().for_each(|text| add_once(&mut texts, text));
                continue;
            }
            let text: Option<String> =
                self.children(rule).map(|item| self.full(item, &known, around, seen)).collect();
            around.pop();
            let Some(mut text) = text else {
                seen.registers.truncate(registers);
                seen.ranges.truncate(ranges);
                continue;
            };
            id.hash(&mut seen.path);
            if self.is_register(rule) {
                seen.ranges.truncate(ranges);
                if text.len() > MAX_REGISTER_TEXT {
                    let lowest = Cube::of(known.value, Word::ONES);
                    let first: Option<String> =
                        self.children(rule).map(|item| self.text(item, &lowest)).collect();
                    text = first.map_or(text, |first| first + " etc.");
                }
                let own = self.tables.facts(rule).registers.of(self.tables.registers);
                seen.registers.extend(own.iter().map(|register| (register, known)));
            }
            add_once(&mut texts, text);
        }
        texts
    }

    /// The choice of plain texts that is all that a rule prints. Its entries count as the rule's own.
    fn only_choice(&self, rule: &Rule) -> Option<u32> {
        let [item] = rule.items.of(self.tables.items) else { return None };
        let Kind::Choice { node } = item.kind() else { return None };
        (self.shapes[node as usize].atoms == 0 && !self.is_register(rule)).then_some(node)
    }

    /// `a`, `{a}` if it is optional, `{a|b}`, `{a|b|c|…}`, or what it holds: `<s|v|I>`.
    fn either(&self, node: u32, mut texts: Vec<String>) -> Option<String> {
        if texts.len() < 2 {
            return texts.pop();
        }
        let optional = texts.iter().any(String::is_empty);
        texts.retain(|text| !text.is_empty());
        Some(match texts.len() {
            1 => format!("{{{}}}", texts[0]),
            2..=MAX_ALTERNATIVES => {
                format!("{{{}{}}}", texts.join("|"), if optional { "|" } else { "" })
            }
            _ => match self.contents.placeholder(node) {
                Some(held) => format!("{}<{held}>", leading_separator(&texts[0])),
                None => format!("{{{}|…}}", texts[..3].join("|")),
            },
        })
    }

    /// The item with each register and number as a name.
    pub fn brief(&mut self, item: Item, known: &Cube) -> Option<String> {
        let key = (item, Cube::of(known.value, known.mask & self.bits(item)), self.syntax as u8);
        if let Some(text) = self.brief.get(&key) {
            return text.clone();
        }
        let open = !(self.bits(item) & !known.mask).is_zero();
        let text = match item.kind() {
            Kind::Number { format, .. } if open => {
                Some(if format.float().is_some() { "FI" } else { "I" }.into())
            }
            Kind::Label { .. } => Some("LABEL".into()),
            Kind::Choice { node } if open => self.brief_node(node, known),
            _ => self.text(item, known),
        };
        self.brief.insert(key, text.clone());
        text
    }

    fn brief_node(&mut self, node: u32, known: &Cube) -> Option<String> {
        let texts = self.brief_alternatives(node, known);
        let is_register =
            self.live(node, known).into_iter().any(|id| self.is_register(self.tables.rule(id)));
        let printed = || texts.iter().filter(|text| !text.is_empty());
        let is_varied = self.shapes[node as usize].atoms == 1 && printed().count() > 1;
        match self.contents.placeholder(node) {
            Some(held) if is_register => Some(held),
            // Brackets are part of what the operand is, where a sign or a bar is not.
            Some(_) if is_varied && printed().all(|text| text.contains('[')) => {
                printed().min_by_key(|text| text.len()).cloned()
            }
            Some(held) if is_varied => {
                Some(format!("{}{held}", leading_separator(printed().next()?)))
            }
            _ => self.either(node, texts),
        }
    }

    /// The words that an item can print besides its registers and numbers.
    pub fn words(&mut self, item: Item, known: &Cube) -> Rc<[&'t str]> {
        let node = match item.kind() {
            Kind::Text(text) => return words_in(self.tables.str(text)).collect(),
            Kind::Choice { node } => node,
            _ => return Rc::default(),
        };
        let key = (item, Cube::of(known.value, known.mask & self.bits(item)), self.syntax as u8);
        if let Some(words) = self.words.get(&key) {
            return words.clone();
        }
        let mut words = Vec::new();
        for id in self.live(node, known) {
            let rule = self.tables.rule(id);
            if !self.is_register(rule) {
                let known = self.within(rule, known);
                for child in self.children(rule) {
                    self.words(child, &known).iter().for_each(|&word| add_once(&mut words, word));
                }
            }
        }
        self.words.entry(key).or_insert(words.into()).clone()
    }

    fn brief_alternatives(&mut self, node: u32, known: &Cube) -> Vec<String> {
        let mut texts = Vec::new();
        for id in self.live(node, known) {
            let rule = self.tables.rule(id);
            let known = self.within(rule, known);
            let more = match self.only_choice(rule) {
                Some(inner) => self.brief_alternatives(inner, &known),
                None => Vec::from_iter(
                    self.children(rule)
                        .map(|item| self.brief(item, &known))
                        .collect::<Option<String>>(),
                ),
            };
            more.into_iter().for_each(|text| add_once(&mut texts, text));
        }
        texts
    }

    /// The rules of a class in brief, never just what they hold.
    pub fn outline(&mut self, node: u32, known: &Cube) -> Option<String> {
        let texts = self.brief_alternatives(node, known);
        self.either(node, texts)
    }

    fn number(
        &self,
        value: &Value,
        format: Format,
        known: &Cube,
        around: &[&Rule],
        seen: &mut Seen,
    ) -> Option<String> {
        if (self.tables.word(value.bits) & !known.mask).is_zero() {
            let mut text = Text::default();
            format.print(
                self.tables.number(value, &known.value, 0),
                value.width,
                self.syntax,
                &mut text,
            );
            return Some(text.as_str().into());
        }
        if format.float().is_some() {
            return Some(format!("<{}>", format.name().replace("point", "f").replace("fbf", "bf")));
        }
        let range = self.range(value, format, known, around)?;
        seen.ranges.push(range);
        let origin = if range.relative { "here + " } else { "" };
        let step = if range.step > 1 { format!(" by {}", range.step) } else { String::new() };
        Some(format!("<{origin}{}..{}{step}>", range.spell(range.min), range.spell(range.max)))
    }

    /// The least and greatest numbers that the rules around a value allow.
    fn range(
        &self,
        value: &Value,
        format: Format,
        known: &Cube,
        around: &[&Rule],
    ) -> Option<Range> {
        let tables = &self.tables;
        let bits = tables.word(value.bits);
        let base = tables.raw(value, &(known.value & bits));
        let open = base ^ tables.raw(value, &((known.value | !known.mask) & bits));
        // Flipping the sign bit makes signed fields count up from their least value.
        let sign = if value.signed != 0 { 1 << (value.width - 1) } else { 0 };
        let raw = |count: u64| base & !open | (count ^ sign) & open;
        let allowed = |&count: &u64| {
            let cube = tables.place(value, tables.number_of(value, raw(count), 0), 0);
            cube.is_some_and(|cube| {
                around.iter().all(|rule| tables.guards_allow(rule, &known.or_else(&cube)))
            })
        };
        let upward = std::iter::successors(Some(0), |&count: &u64| {
            Some((count | !open).checked_add(1)? & open)
        });
        let downward =
            std::iter::successors(Some(open), |&count: &u64| Some(count.checked_sub(1)? & open));
        let ends = [
            upward.take(MAX_EXCLUDED).find(allowed).unwrap_or(0),
            downward.take(MAX_EXCLUDED).find(allowed).unwrap_or(open),
        ];
        let [a, b] = ends.map(|count| {
            match tables.number_of(value, raw(count) & low_mask(value.width.into()), 0) {
                number if value.width == 64 && sign == 0 => i128::from(number as u64),
                number => number.into(),
            }
        });
        Some(Range {
            min: a.min(b),
            max: a.max(b),
            step: value.scale.unsigned_abs().checked_shl(open.trailing_zeros())?,
            relative: value.relative != 0,
            in_hex: !matches!(format, Format::Dec | Format::Dec2 | Format::Bin | Format::Digits),
        })
    }

    /// The counts that a register reference can have.
    pub fn counts(&self, register: &RegisterRef, known: &Cube) -> BTreeSet<u32> {
        let value = self.tables.value(register.count);
        let open = super::bits::Bits(self.tables.word(value.bits) & !known.mask);
        let count =
            |bits| self.tables.number(value, &known.or_else(&open.holding(bits)).value, 0) as u32;
        (0..1 << open.0.count().min(super::values::MAX_SELECTOR_BITS))
            .map(count)
            .filter(|&count| count != 0)
            .collect()
    }

    /// `exec_lo`, `ar36`, or only the file if the instruction's bits give the number.
    pub fn register_name(&self, register: &RegisterRef) -> String {
        let file = self.tables.str(register.file);
        let constant = |id: u32| {
            let value =
                self.tables.values.get(id as usize).filter(|value| value.pieces.len == 0)?;
            Some(self.tables.number(value, &Word::ZERO, 0))
        };
        match (constant(register.index), constant(register.count)) {
            (Some(first), Some(count @ 2..)) => {
                format!("{file}{first}–{file}{}", first + count - 1)
            }
            (Some(first), _) => format!("{file}{first}"),
            (None, _) => file.into(),
        }
    }
}

pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn add_once<T: PartialEq>(texts: &mut Vec<T>, text: T) {
    if !texts.contains(&text) {
        texts.push(text);
    }
}

pub fn without_separators(text: &str) -> &str {
    text.trim_matches([' ', ','])
}

/// The comma or space that a class prints before itself.
pub fn leading_separator(text: &str) -> &str {
    let inner = text.trim_start_matches('{');
    &inner[..inner.len() - inner.trim_start_matches([' ', ',']).len()]
}
