//! Flat print programs, built from a rule the first time that it is printed.
//!
//! A step copies a literal, gathers a few bits of the word, and copies the text that a table holds for
//! them. Tables start empty and are filled by tracing, so a run pays only for the text that it meets.

use rustc_hash::FxHashMap;

use super::trace::{Stop, Subject, Trace};
use crate::spec::tables::{Item, KEY_BITS, Kind, Role, Run, Syntax, Tables};
use crate::spec::{Word, low_mask};

const LITERAL: usize = 24;
const TEXT: usize = 24;
const PIECES: usize = 4;
/// Neighbouring items share a table while it needs no more bits than this.
const MERGED_BITS: u32 = 8;
/// The most that one step writes.
pub const STEP_ROOM: usize = LITERAL + TEXT;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Step {
    literal: [u8; LITERAL],
    masks: [u16; PIECES],
    limbs: [u8; PIECES],
    rotations: [u8; PIECES],
    /// Where its table starts in `slots`.
    base: u32,
    literal_len: u8,
    pub table: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Copy,
    Unfilled,
    Invalid,
    /// Run the program numbered by `shape`.
    Call,
    /// The table's bits don't settle its item: work it out from the whole word.
    Evaluate,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Entry {
    text: [u8; TEXT],
    /// Tells apart the sets of rules that can make this table's text.
    pub shape: u32,
    len: u8,
    bits: u8,
    pub action: Action,
}

impl Entry {
    const fn of(action: Action, shape: u32) -> Entry {
        Entry { text: [0; TEXT], shape, len: 0, bits: 0, action }
    }
}

pub struct Table {
    pub items: Vec<Item>,
    key: Word,
    /// A step that reads it.
    reader: Step,
}

#[derive(Clone, Copy, Default)]
pub struct Program {
    pub steps: Run,
    pub bits: u8,
}

/// What has been gathered about an instruction so far.
pub struct Progress {
    /// A hash of the rules chosen.
    pub path: u64,
    pub bits: u8,
}

impl Progress {
    #[inline]
    pub fn note(&mut self, shape: u32) {
        self.path =
            (self.path.rotate_left(23) ^ u64::from(shape)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

pub struct Programs<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    /// By rule: an index into `programs`, or 0.
    by_rule: Vec<u32>,
    pub programs: Vec<Program>,
    pub steps: Vec<Step>,
    pub sources: Vec<Table>,
    by_items: FxHashMap<Vec<Item>, u32>,
    /// All the tables: indices into `entries`.
    pub slots: Vec<u32>,
    pub entries: Vec<Entry>,
    trace: Trace,
}

impl Step {
    pub fn literal_len(&self) -> usize {
        self.literal_len.into()
    }

    #[inline]
    fn slot(&self, word: &Word) -> usize {
        let piece = |at: usize| {
            word.0[usize::from(self.limbs[at] & 3)].rotate_right(self.rotations[at].into()) as u16
                & self.masks[at]
        };
        self.base as usize + usize::from(piece(0) | piece(1) | piece(2) | piece(3))
    }
}

/// Runs steps until one needs more than a copy, whose literal is then already written. Returns how many
/// were completed, and the entry that stopped it. `out` has [`STEP_ROOM`] for each step.
#[inline]
pub fn run_copies<'e>(
    steps: &[Step],
    (slots, entries): (&[u32], &'e [Entry]),
    word: &Word,
    (out, len): (&mut [u8], &mut usize),
    progress: &mut Progress,
) -> Option<(usize, &'e Entry)> {
    for (done, step) in steps.iter().enumerate() {
        let entry = &entries[slots[step.slot(word)] as usize];
        let room = &mut out[*len..*len + 32 + TEXT];
        let literal_len = usize::from(step.literal_len & 31);
        room[..LITERAL].copy_from_slice(&step.literal);
        room[literal_len..][..TEXT].copy_from_slice(&entry.text);
        *len += literal_len + usize::from(entry.len);
        progress.bits = progress.bits.max(entry.bits);
        if entry.action != Action::Copy {
            return Some((done, entry));
        }
        progress.note(entry.shape);
    }
    None
}

impl<'t> Programs<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        Programs {
            tables,
            syntax,
            by_rule: vec![0; tables.rules.len()],
            programs: vec![Program::default()],
            steps: Vec::new(),
            sources: Vec::new(),
            by_items: FxHashMap::default(),
            // A default step reads slot 0, which adds nothing.
            slots: vec![1],
            entries: vec![Entry::of(Action::Unfilled, 0), Entry::of(Action::Copy, 0)],
            trace: Trace::default(),
        }
    }

    #[inline]
    pub fn of_rule(&mut self, id: u32) -> u32 {
        if self.by_rule[id as usize] == 0 {
            let rule = self.tables.rule(id);
            self.by_rule[id as usize] =
                self.compile(rule.items.of(self.tables.items), rule.bits, MERGED_BITS);
        }
        self.by_rule[id as usize]
    }

    /// The bits that an item depends on, if a table can hold all its texts.
    fn closed(&self, item: &Item) -> Option<Word> {
        let tables = &self.tables;
        let bits = match item.kind() {
            Kind::Choice { node } => tables.word(tables.node(node).bits),
            Kind::Number { value, .. } if tables.value(value).relative == 0 => {
                tables.word(tables.value(value).bits)
            }
            Kind::Text(_) => Word::ZERO,
            _ => return None,
        };
        (bits.count() <= KEY_BITS && bits.runs().count() <= PIECES).then_some(bits)
    }

    /// Spreads out the groups that choose nothing and gain nothing from a table of their own.
    fn flatten(&self, items: &[Item], flat: &mut Vec<Item>, bits: &mut u8) {
        let tables = &self.tables;
        for item in items {
            match item.kind() {
                Kind::Any(members) => self.flatten(members.of(tables.items), flat, bits),
                Kind::Choice { node }
                    if self.closed(item).is_none_or(|bits| bits.is_zero())
                        && let Some(id) =
                            tables.choose(tables.node(node), &Word::ZERO, self.syntax)
                        && let rule = tables.rule(id)
                        && rule.rivals.len == 0
                        && tables.tested(rule).is_zero() =>
                {
                    *bits = rule.bits.max(*bits);
                    self.flatten(rule.items.of(tables.items), flat, bits);
                }
                // Without its role, an operand shares its table with other uses of the same bits.
                kind => flat.push(Item::new(kind, Role::Modifier)),
            }
        }
    }

    #[cold]
    fn compile(&mut self, items: &[Item], mut bits: u8, merged_bits: u32) -> u32 {
        let mut flat = Vec::new();
        self.flatten(items, &mut flat, &mut bits);
        let start = self.steps.len();
        let mut literal: Vec<u8> = Vec::new();
        let mut rest = &flat[..];
        while let Some(first) = rest.first() {
            let mut taken = 1;
            if let Kind::Text(text) = first.kind() {
                literal.extend(text.of(self.tables.text));
            } else {
                taken = self.mergeable(rest, merged_bits);
                let reader = self.table(&rest[..taken]);
                self.push_steps(&std::mem::take(&mut literal), reader);
            }
            rest = &rest[taken..];
        }
        if !literal.is_empty() {
            self.push_steps(&literal, Step::default());
        }
        self.programs.push(Program {
            steps: Run { start: start as u32, len: (self.steps.len() - start) as u32 },
            bits,
        });
        self.programs.len() as u32 - 1
    }

    /// How many of the first items share a table.
    fn mergeable(&self, items: &[Item], limit: u32) -> usize {
        let Some(mut key) = self.closed(&items[0]).filter(|_| limit > 0) else { return 1 };
        let limit = limit.max(key.count());
        let mut count = 1;
        for (index, item) in items.iter().enumerate().skip(1) {
            match self.closed(item).map(|bits| bits | key) {
                Some(wider) if wider.count() <= limit && wider.runs().count() <= PIECES => {
                    key = wider
                }
                _ => break,
            }
            if !matches!(item.kind(), Kind::Text(_)) {
                count = index + 1;
            }
        }
        count
    }

    fn push_steps(&mut self, literal: &[u8], reader: Step) {
        let mut chunks = literal.chunks(LITERAL);
        let last = chunks.next_back().unwrap_or_default();
        for (chunk, mut step) in
            chunks.map(|chunk| (chunk, Step::default())).chain([(last, reader)])
        {
            step.literal[..chunk.len()].copy_from_slice(chunk);
            step.literal_len = chunk.len() as u8;
            self.steps.push(step);
        }
    }

    /// A step that reads the table of these items.
    fn table(&mut self, items: &[Item]) -> Step {
        if let Some(&table) = self.by_items.get(items) {
            return self.sources[table as usize].reader;
        }
        let partial = |item: &Item| match item.kind() {
            Kind::Choice { node } => Some(self.tables.word(self.tables.node(node).key))
                .filter(|key| key.runs().count() <= PIECES),
            _ => None,
        };
        let key = items
            .iter()
            .filter_map(|item| self.closed(item).or_else(|| partial(item)))
            .fold(Word::ZERO, |key, bits| key | bits);
        let mut reader = Step {
            base: self.slots.len() as u32,
            table: self.sources.len() as u32,
            ..Step::default()
        };
        let mut filled = 0;
        for (at, (low, width)) in key.runs().enumerate() {
            reader.limbs[at] = (low / 64) as u8;
            reader.rotations[at] = (low.wrapping_sub(filled) % 64) as u8;
            reader.masks[at] = (low_mask(width) << filled) as u16;
            filled += width;
        }
        self.slots.resize(self.slots.len() + (1 << filled), 0);
        self.sources.push(Table { items: items.to_vec(), key, reader });
        self.by_items.insert(items.to_vec(), reader.table);
        reader
    }

    /// Fills the slot that a table has for this word.
    #[cold]
    pub fn fill(&mut self, table: u32, word: &Word) {
        let tables = self.tables;
        let Table { items, key, reader } = &self.sources[table as usize];
        let slot = reader.slot(word);
        let subject = Subject {
            tables: &tables,
            syntax: self.syntax,
            word,
            known: Some(*key),
            address: 0,
            with_implicit: false,
        };
        self.trace.clear();
        let entry = match (self.trace.items(&subject, items, None, false), items[0].kind()) {
            (Err(Stop::Invalid), _) => Entry::of(Action::Invalid, 0),
            (Ok(()), _) if self.trace.text.len() <= TEXT => self.traced_entry(),
            _ if items.len() > 1 => Entry::of(Action::Call, self.compile(&items.clone(), 0, 0)),
            (_, Kind::Choice { node }) if let Ok(rule) = subject.choose(tables.node(node)) => {
                Entry::of(Action::Call, self.of_rule(rule))
            }
            _ => Entry::of(Action::Evaluate, 0),
        };
        self.slots[slot] = self.entries.len() as u32;
        self.entries.push(entry);
    }

    fn traced_entry(&self) -> Entry {
        let mut rules = Progress { path: 1, bits: 0 };
        self.trace.parts.iter().filter_map(|part| part.rule).for_each(|rule| rules.note(rule));
        let text = self.trace.text.as_bytes();
        let mut entry = Entry {
            len: text.len() as u8,
            bits: self.trace.bits,
            ..Entry::of(Action::Copy, (rules.path >> 32) as u32)
        };
        entry.text[..text.len()].copy_from_slice(text);
        entry
    }
}
