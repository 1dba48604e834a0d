//! Flat print programs, built from a rule the first time that it is printed.
//!
//! A step copies a literal, and then the text that the [`Memo`] has for its bits of the word. Only when
//! that is missing does anything have to be worked out, so a run pays once for each distinct operand.

use rustc_hash::FxHashMap;

use super::memo::{Key, Memo};
use crate::spec::Word;
use crate::spec::tables::{Item, Kind, Role, Run, Syntax, Tables, flag};

const LITERAL: usize = 32;
/// Neighbouring items share a step while it depends on no more bits than this.
const MERGED_BITS: u32 = 10;
/// The most that one step writes from its literal and the memo.
pub const STEP_ROOM: usize = LITERAL + super::memo::TEXT;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Step {
    literal: [u8; LITERAL],
    /// The bits that its text depends on, in limbs 0 and 1, and of the framing's.
    masks: [u64; 2],
    framing_mask: u32,
    /// An index into `sources`. Source 0 has no items.
    pub source: u32,
    literal_len: u8,
    /// Whether its text is worth keeping, and fixed by the masks.
    pub remembered: bool,
}

/// What a step prints after its literal.
#[derive(Clone, Copy)]
pub enum Source {
    Item(Kind),
    /// Several items.
    Program(Program),
}

#[derive(Clone, Copy, Default)]
pub struct Program {
    pub steps: Run,
    pub bits: u8,
}

/// What has been gathered about an instruction, or a part of one.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// The sum of a random number for each rule chosen. Only its low 48 bits count.
    pub path: u64,
    pub bits: u8,
}

impl Progress {
    #[inline]
    pub fn of_rule(rule: u32, bits: u8) -> Progress {
        let mixed = (u64::from(rule) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Progress { path: (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16, bits }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Progress) {
        *self =
            Progress { path: self.path.wrapping_add(other.path), bits: self.bits.max(other.bits) };
    }
}

impl Step {
    #[inline(always)]
    pub fn key(&self, word: &Word) -> Key {
        let framing = word.0[3] as u32 & self.framing_mask;
        Key([
            word.0[0] & self.masks[0],
            word.0[1] & self.masks[1],
            u64::from(framing) << 32 | u64::from(self.source),
        ])
    }
}

/// Runs steps until the memo lacks one's text. That step's literal is then written, and it is returned
/// with those after it. `out` has [`STEP_ROOM`] for each step.
#[inline(always)]
pub fn replay<'s>(
    mut steps: &'s [Step],
    memo: &Memo,
    word: &Word,
    out: &mut [u8],
    len: &mut usize,
    progress: &mut Progress,
) -> &'s [Step] {
    let (word, mut at, mut gathered) = (*word, *len, *progress);
    while let [step, rest @ ..] = steps {
        let room = &mut out[at..][..STEP_ROOM];
        let literal_len = usize::from(step.literal_len) % LITERAL;
        room[..LITERAL].copy_from_slice(&step.literal);
        at += literal_len;
        let Some(known) = memo.get(step.key(&word)) else { break };
        room[literal_len..][..known.text.len()].copy_from_slice(&known.text);
        at += known.len();
        gathered.add(known.progress());
        steps = rest;
    }
    (*len, *progress) = (at, gathered);
    steps
}

pub struct Programs<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    /// By rule: one more than an index into `programs`, or 0.
    by_rule: Vec<u32>,
    programs: Vec<Program>,
    pub steps: Vec<Step>,
    pub sources: Vec<Source>,
    /// A step without a literal for each run of items, so that all their uses share the memo.
    by_items: FxHashMap<Vec<Item>, Step>,
}

impl<'t> Programs<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        Programs {
            tables,
            syntax,
            by_rule: vec![0; tables.rules.len()],
            programs: Vec::new(),
            steps: Vec::new(),
            sources: vec![Source::Program(Program::default())],
            by_items: FxHashMap::default(),
        }
    }

    #[inline(always)]
    pub fn of_rule(&mut self, id: u32) -> Program {
        match self.programs.get((self.by_rule[id as usize] as usize).wrapping_sub(1)) {
            Some(&program) => program,
            None => self.compile_rule(id),
        }
    }

    #[cold]
    fn compile_rule(&mut self, id: u32) -> Program {
        let rule = self.tables.rule(id);
        let (mut flat, mut bits) = (Vec::new(), rule.bits);
        self.flatten(rule.items.of(self.tables.items), &mut flat, &mut bits);
        // Within a class, the step that uses the class has already remembered the whole.
        let program = Program { bits, steps: self.compile(&flat, id < self.tables.header.forms) };
        self.programs.push(program);
        self.by_rule[id as usize] = self.programs.len() as u32;
        program
    }

    /// The bits that fix an item's text, if a key can hold them.
    fn key_bits(&self, item: &Item) -> Option<Word> {
        let tables = &self.tables;
        let bits = match item.kind() {
            Kind::Text(_) => Word::ZERO,
            Kind::Number { value, .. } if tables.value(value).relative == 0 => {
                tables.word(tables.value(value).bits)
            }
            Kind::Choice { node }
                if !tables
                    .node(node)
                    .rules
                    .of(tables.rules)
                    .iter()
                    .any(|rule| rule.is(flag::LABEL)) =>
            {
                tables.word(tables.node(node).bits)
            }
            _ => return None,
        };
        (bits.0[2] == 0 && bits.0[3] >> 32 == 0).then_some(bits)
    }

    /// Spreads out the groups that choose nothing, unless one step serves them well.
    fn flatten(&self, items: &[Item], flat: &mut Vec<Item>, bits: &mut u8) {
        let tables = &self.tables;
        for item in items {
            match item.kind() {
                Kind::Any(members) => self.flatten(members.of(tables.items), flat, bits),
                Kind::Choice { node }
                    if self
                        .key_bits(item)
                        .is_none_or(|bits| !(1..=2 * MERGED_BITS).contains(&bits.count()))
                        && let Some(id) =
                            tables.choose(tables.node(node), &Word::ZERO, self.syntax)
                        && let rule = tables.rule(id)
                        && rule.rivals.len == 0
                        && tables.tested(rule).is_zero() =>
                {
                    *bits = rule.bits.max(*bits);
                    self.flatten(rule.items.of(tables.items), flat, bits);
                }
                // Without its role, an operand shares the memo with other uses of the same bits.
                kind => flat.push(Item::new(kind, Role::Modifier)),
            }
        }
    }

    fn compile(&mut self, mut items: &[Item], merge: bool) -> Run {
        let (mut steps, mut literal) = (Vec::new(), Vec::new());
        while let Some(first) = items.first() {
            let mut taken = 1;
            if let Kind::Text(text) = first.kind() {
                literal.extend(text.of(self.tables.text));
            } else {
                taken = if merge { self.mergeable(items) } else { 1 };
                push_steps(&std::mem::take(&mut literal), self.step(&items[..taken]), &mut steps);
            }
            items = &items[taken..];
        }
        if !literal.is_empty() {
            push_steps(&literal, Step::default(), &mut steps);
        }
        self.steps.extend(&steps);
        Run { start: (self.steps.len() - steps.len()) as u32, len: steps.len() as u32 }
    }

    /// How many of the first items share a step. A register or number takes so many values that
    /// sharing with it would mostly miss.
    fn mergeable(&self, items: &[Item]) -> usize {
        let Some(mut all) = self.key_bits(&items[0]) else { return 1 };
        let mut count = 1;
        for (index, item) in items.iter().enumerate().skip(1) {
            let Some(bits) = self.key_bits(item) else { break };
            let is_flags = |bits: Word| bits.runs().all(|(_, width)| width < 6);
            let wider = all | bits;
            if wider != all
                && (wider.count() > MERGED_BITS + 4 || !is_flags(bits) || !is_flags(all))
            {
                break;
            }
            all = wider;
            if !matches!(item.kind(), Kind::Text(_)) {
                count = index + 1;
            }
        }
        count
    }

    fn step(&mut self, items: &[Item]) -> Step {
        if let Some(&step) = self.by_items.get(items) {
            return step;
        }
        let (source, worth_keeping) = match items {
            [item] => {
                let wide = self.key_bits(item).is_some_and(|bits| bits.count() > MERGED_BITS);
                let quick = matches!(item.kind(), Kind::Number { format, .. } if wide && format.float().is_none());
                (Source::Item(item.kind()), !quick)
            }
            _ => (Source::Program(Program { steps: self.compile(items, false), bits: 0 }), true),
        };
        let bits = items
            .iter()
            .try_fold(Word::ZERO, |all, item| Some(all | self.key_bits(item)?))
            .filter(|_| worth_keeping);
        let Word([low, high, _, framing]) = bits.unwrap_or_default();
        let step = Step {
            masks: [low, high],
            framing_mask: framing as u32,
            source: self.sources.len() as u32,
            remembered: bits.is_some(),
            ..Step::default()
        };
        self.sources.push(source);
        self.by_items.insert(items.to_vec(), step);
        step
    }
}

fn push_steps(literal: &[u8], last_step: Step, steps: &mut Vec<Step>) {
    let mut chunks = literal.chunks(LITERAL - 1);
    let last = chunks.next_back().unwrap_or_default();
    for (chunk, mut step) in chunks.map(|chunk| (chunk, Step::default())).chain([(last, last_step)])
    {
        step.literal[..chunk.len()].copy_from_slice(chunk);
        step.literal_len = chunk.len() as u8;
        steps.push(step);
    }
}
