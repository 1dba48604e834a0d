//! Writes lowered rules as flat tables, storing whatever repeats only once.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::dispatch;
use super::ir::{self, Program};
use super::number::Number;
use super::outline::Outline;
use super::overlap::Ranking;
use super::select::Selection;
use super::skeleton::Skeletons;
use super::tables::{
    Arrays, CubeRef, Facts, Format, Header, Item, Kind, Mnemonic, NONE, Node, Piece, RegisterRef,
    Role, Rule, Run, Syntax, Value, flag, mnemonic_hash, start,
};
use super::word::{Cube, Word, low_mask};

/// No more classes are written out in a template once it has this many items.
const MAX_FLAT: usize = 48;

/// What the users of a node or template need to know about it.
#[derive(Clone, Copy, Default)]
struct Summary {
    starts: u64,
    sizes: u64,
    bits: Word,
    labels: bool,
}

struct Emitter {
    arrays: Arrays,
    /// By array and content.
    stored: FxHashMap<(usize, Vec<u8>), Run>,
    summaries: Vec<Summary>,
    given: Word,
}

pub fn emit(program: &Program, outline: &Outline, selection: &Selection) -> Vec<u64> {
    let mut emitter = Emitter {
        arrays: Arrays::default(),
        stored: FxHashMap::default(),
        summaries: Vec::new(),
        given: program.given,
    };
    emitter.word(Word::ZERO);
    emitter.arrays.rules.resize(program.forms.len(), Rule::zeroed());
    for node in &program.nodes {
        emitter.node(node);
    }
    let skeletons = Skeletons::new(&program.nodes);
    for (index, form) in program.forms.iter().enumerate() {
        let run = emitter.store(|arrays| &mut arrays.skeletons, &skeletons.of_form(&form.items));
        emitter.arrays.form_skeletons.push(run);
        let (rule, _) = emitter.rule(form, index, &program.ranking, 0);
        emitter.arrays.rules[index] = Rule { form_bits: form.bits as u8, ..rule };
    }
    let fixed: Vec<Cube> = program.forms.iter().map(|form| form.pattern.fixed).collect();
    let order = program.ranking.order.iter().map(|&form| form as u32).collect();
    let (dormant, triggers) = dormant_bits(program);
    let longest = emitter.arrays.rules.iter().map(|rule| u32::from(rule.bits)).max().unwrap_or(0);
    let header = Header {
        given: program.given,
        tested_given: [Syntax::Exact, Syntax::Vendor].map(|syntax| tested_given(program, syntax)),
        dormant,
        triggers,
        forms: program.forms.len() as u32,
        root_fork: dispatch::build(&fixed, order, &mut emitter.arrays),
        mnemonic_slots: emitter.mnemonics(&program.mnemonics),
        abouts: emitter.pairs(&selection.abouts),
        notes: emitter.pairs(&selection.notes),
        longest: longest.div_ceil(8).next_multiple_of(outline.granule).into(),
        granule: outline.granule,
        family: outline.family as u32,
    };
    emitter.arrays.pack(&header)
}

fn all_rules(program: &Program) -> impl Iterator<Item = &ir::Rule> {
    program.nodes.iter().flat_map(|node| &node.rules).chain(&program.forms)
}

/// The bits of the numbers in these items, apart from those in classes.
fn number_bits(items: &[ir::Item]) -> Word {
    items.iter().fold(Word::ZERO, |bits, item| match item {
        ir::Item::Number(_, number, _) | ir::Item::Label(number, ..) => bits | number.bits(),
        ir::Item::Any(members) => bits | number_bits(members),
        ir::Item::Text(_) | ir::Item::Choice(..) => bits,
    })
}

fn tested_given(program: &Program, syntax: Syntax) -> Word {
    let printed = all_rules(program).filter(|rule| rule.flags & syntax as u8 != 0);
    let used = printed.map(|rule| rule.pattern.bits() | number_bits(&rule.items));
    used.fold(Word::ZERO, |all, bits| all | bits) & program.given
}

/// The given bits that only rules with some set bit of their own use, and one such bit for each rule.
/// SASS's stall count matters only to a reuse flag, and knowing so lets the caches ignore it.
fn dormant_bits(program: &Program) -> (Word, Word) {
    let (mut triggered, mut triggers, mut awake) = (Word::ZERO, Word::ZERO, Word::ZERO);
    for rule in all_rules(program) {
        let tested = rule.pattern.bits() & program.given;
        match (rule.pattern.fixed.value & !program.given).bits().next() {
            Some(bit) if !tested.is_zero() => {
                (triggered, triggers) = (triggered | tested, triggers | Word::single(bit))
            }
            _ => awake |= tested,
        }
        awake |= number_bits(&rule.items);
    }
    (triggered & !awake, triggers)
}

/// The sizes that a number's text can have.
fn sizes(format: Format, number: &Number) -> u64 {
    match format {
        Format::Point16 | Format::PointBf16 | Format::Point32 | Format::Point64 => start::FRACTION,
        Format::Dec | Format::Hex | Format::Hex64 => {
            if let Some(constant) = number.as_constant() {
                return start::size(constant);
            }
            if number.relative
                || number.signed
                || number.width() > 32
                || number.scale.unsigned_abs() > 1 << 20
            {
                return !start::FRACTION;
            }
            let ends = [number.at(0), number.at(low_mask(number.width()))];
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            let up_to_high = 2 * start::size(high.max(0)) - 1;
            if low < 0 {
                up_to_high | start::size(-1)
            } else {
                up_to_high & !(start::size(low) - 1)
            }
        }
        _ => u64::MAX,
    }
}

impl Emitter {
    fn store<T: Pod>(&mut self, array: fn(&mut Arrays) -> &mut Vec<T>, elements: &[T]) -> Run {
        let array = array(&mut self.arrays);
        let key = (std::ptr::from_mut(array).addr(), bytemuck::cast_slice(elements).to_vec());
        *self.stored.entry(key).or_insert_with(|| {
            array.extend_from_slice(elements);
            Run { start: (array.len() - elements.len()) as u32, len: elements.len() as u32 }
        })
    }

    fn text(&mut self, text: &str) -> Run {
        self.store(|arrays| &mut arrays.text, text.as_bytes())
    }

    fn word(&mut self, word: Word) -> u32 {
        self.store(|arrays| &mut arrays.words, &[word]).start
    }

    fn cube(&mut self, cube: &Cube) -> CubeRef {
        CubeRef { mask: self.word(cube.mask), value: self.word(cube.value) }
    }

    fn ids(&mut self, indices: &[usize], base: u32) -> Run {
        self.store(
            |arrays| &mut arrays.ids,
            &indices.iter().map(|&index| base + index as u32).collect::<Vec<_>>(),
        )
    }

    fn pairs(&mut self, pairs: &[(String, String)]) -> Run {
        let pairs: Vec<[Run; 2]> =
            pairs.iter().map(|(name, value)| [self.text(name), self.text(value)]).collect();
        self.store(|arrays| &mut arrays.pairs, &pairs)
    }

    fn value(&mut self, number: &Number) -> u32 {
        let mut pieces: Vec<Piece> = Vec::new();
        for (to, at) in (0..).zip(&number.field).filter_map(|(to, bit)| Some((to, bit.at?))) {
            match pieces.last_mut() {
                Some(last)
                    if at % 64 != 0
                        && at.checked_sub(last.width) == Some(last.low)
                        && last.to + last.width == to =>
                {
                    last.width += 1
                }
                _ => pieces.push(Piece { low: at, width: 1, to }),
            }
        }
        let value = Value {
            xor: number.xor(),
            scale: number.scale,
            bias: number.bias,
            pieces: self.store(|arrays| &mut arrays.pieces, &pieces),
            picks: self.store(|arrays| &mut arrays.constants, &number.picks),
            bits: self.word(number.bits()),
            width: number.width() as u8,
            signed: number.signed.into(),
            relative: number.relative.into(),
            padding: 0,
        };
        self.store(|arrays| &mut arrays.values, &[value]).start
    }

    fn item(&mut self, item: &ir::Item) -> (Item, Summary) {
        let (kind, role, summary) = match item {
            ir::Item::Text(text) => {
                let starts = text.trim_start().bytes().next().map_or(start::EMPTY, start::of);
                (
                    Kind::Text(self.text(text)),
                    Role::Modifier,
                    Summary { starts, ..Summary::default() },
                )
            }
            ir::Item::Number(format, number, role) => {
                let summary = Summary {
                    starts: start::NUMBER,
                    sizes: sizes(*format, number),
                    bits: number.bits(),
                    labels: number.relative,
                };
                (Kind::Number { value: self.value(number), format: *format }, *role, summary)
            }
            ir::Item::Choice(node, role) => {
                (Kind::Choice { node: *node as u32 }, *role, self.summaries[*node])
            }
            ir::Item::Label(address, node, role) => {
                let summary = Summary {
                    starts: self.summaries[*node].starts | start::NUMBER,
                    labels: true,
                    ..self.summaries[*node]
                };
                (Kind::Label { value: self.value(address), node: *node as u32 }, *role, summary)
            }
            ir::Item::Any(members) => {
                let (run, summary) = self.items(members);
                let starts = members
                    .iter()
                    .fold(start::EMPTY, |starts, member| starts | self.item(member).1.starts);
                (Kind::Any(run), Role::Modifier, Summary { starts, sizes: u64::MAX, ..summary })
            }
        };
        (Item::new(kind, role), summary)
    }

    fn items(&mut self, items: &[ir::Item]) -> (Run, Summary) {
        let mut all = Summary { starts: start::EMPTY, ..Summary::default() };
        let mut packed = Vec::new();
        for item in items {
            let (item, summary) = self.item(item);
            packed.push(item);
            if all.starts & start::EMPTY != 0 {
                all.starts = all.starts & !start::EMPTY | summary.starts;
                all.sizes |= summary.sizes;
            }
            all.bits |= summary.bits;
            all.labels |= summary.labels;
        }
        (self.store(|arrays| &mut arrays.items, &packed), all)
    }

    /// The items for [`Rule::flat`], and the least length of the rules written out.
    fn flattened(&mut self, items: Run) -> (Run, u8) {
        let (mut flat, mut bits) = (Vec::new(), 0);
        for item in items.of(&self.arrays.items) {
            match self
                .passed_on(item)
                .filter(|rule| flat.len() + rule.flat.len as usize <= MAX_FLAT)
            {
                Some(rule) => {
                    flat.extend(rule.flat.of(&self.arrays.items));
                    bits = rule.bits.max(bits);
                }
                // Without their roles, more runs of items are the same.
                None => flat.push(Item::new(item.kind(), Role::Modifier)),
            }
        }
        (self.store(|arrays| &mut arrays.items, &flat), bits)
    }

    /// The only rule of an item's class, if it asks nothing of the word.
    fn passed_on(&self, item: &Item) -> Option<&Rule> {
        let Kind::Choice { node } = item.kind() else { return None };
        let [rule] = self.arrays.nodes[node as usize].rules.of(&self.arrays.rules) else {
            return None;
        };
        let is_free = rule.fixed.is_any() && rule.ignored.is_any() && rule.guards.len == 0;
        (is_free && rule.flags & !flag::LABEL == flag::PRINTED).then_some(rule)
    }

    fn facts(&mut self, rule: &ir::Rule) -> u32 {
        let register = |register: &ir::Register| RegisterRef {
            file: self.text(&register.file),
            index: register.index.as_ref().map_or(NONE, |index| self.value(index)),
            count: self.value(&register.count),
        };
        let registers: Vec<RegisterRef> = rule.registers.iter().map(register).collect();
        let facts = Facts {
            implicit: self.items(&rule.implicit).0,
            registers: self.store(|arrays| &mut arrays.registers, &registers),
            tags: self.pairs(&rule.tags),
        };
        self.store(|arrays| &mut arrays.facts, &[facts]).start
    }

    /// Rule number `index` of a node whose rules start at `base`.
    fn rule(
        &mut self,
        rule: &ir::Rule,
        index: usize,
        ranking: &Ranking,
        base: u32,
    ) -> (Rule, Summary) {
        let (items, summary) = self.items(&rule.items);
        let mut guards = Vec::new();
        for guard in &rule.pattern.guards {
            let cubes: Vec<CubeRef> = guard.iter().map(|cube| self.cube(cube)).collect();
            guards.push(self.store(|arrays| &mut arrays.cubes, &cubes));
        }
        let tested = rule.pattern.bits();
        let printed = rule.items.iter().filter_map(|item| {
            if let ir::Item::Number(_, number, _) = item { Some(number.bits()) } else { None }
        });
        let used =
            printed.fold(tested | rule.ignored.mask, |bits, field| bits | field) & !self.given;
        let (flat, flat_bits) = self.flattened(items);
        let packed = Rule {
            starts: if rule.flags & flag::INVALID == 0 { summary.starts } else { 0 },
            sizes: summary.sizes,
            fixed: self.cube(&rule.pattern.fixed),
            ignored: self.cube(&rule.ignored),
            guards: self.store(|arrays| &mut arrays.guards, &guards),
            items,
            flat,
            rivals: self.ids(&ranking.rivals[index], base),
            facts: self.facts(rule),
            bits: flat_bits.max(rule.bits.max(used.extent()).min(192) as u8),
            short_bits: rule.short_bits as u8,
            flags: rule.flags | if summary.labels { flag::LABEL } else { 0 },
            form_bits: 0,
        };
        (packed, Summary { starts: packed.starts, bits: summary.bits | tested, ..summary })
    }

    fn node(&mut self, node: &ir::Node) {
        let rules = Run { start: self.arrays.rules.len() as u32, len: node.rules.len() as u32 };
        let mut all = Summary::default();
        for (index, rule) in node.rules.iter().enumerate() {
            let (packed, summary) = self.rule(rule, index, &node.ranking, rules.start);
            self.arrays.rules.push(packed);
            all.starts |= summary.starts;
            all.sizes |= summary.sizes;
            if packed.is(flag::PRINTED) {
                all.bits |= summary.bits;
                all.labels |= summary.labels;
            }
        }
        let packed = Node {
            name: self.text(&node.name),
            rules,
            order: self.ids(&node.ranking.order, rules.start),
            bits: self.word(all.bits),
            flags: rules
                .of(&self.arrays.rules)
                .iter()
                .fold(0, |flags, rule| flags | u32::from(rule.flags & flag::LABEL)),
        };
        self.arrays.nodes.push(packed);
        self.summaries.push(all);
    }

    fn mnemonics(&mut self, by_form: &[Vec<String>]) -> Run {
        let mut forms: BTreeMap<String, (&str, Vec<usize>)> = BTreeMap::new();
        for (form, words) in by_form.iter().enumerate() {
            for word in words {
                forms.entry(word.to_ascii_lowercase()).or_insert((word, Vec::new())).1.push(form);
            }
        }
        let mut slots = vec![NONE; (2 * forms.len() + 1).next_power_of_two()];
        for (name, forms) in forms.into_values() {
            let mut slot = mnemonic_hash(name.as_bytes()) % slots.len();
            while slots[slot] != NONE {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = self.arrays.mnemonics.len() as u32;
            let mnemonic = Mnemonic { name: self.text(name), forms: self.ids(&forms, 0) };
            self.arrays.mnemonics.push(mnemonic);
        }
        self.store(|arrays| &mut arrays.ids, &slots)
    }
}
