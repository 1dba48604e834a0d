//! Finds a word's form and its program: the parts of the tables' search tree that a run has met, packed
//! so that a turn takes one load.

use super::key::{Key, Keys, Test};
use super::memo::{BLOCK, LENGTH_BITS, Tally};
use super::program::{Label, Programs};
use crate::spec::tables::{Fork, NONE, Rule, Run, Syntax, Tables, flag};
use crate::spec::{Cube, Word};

/// The most steps whose text a [`Tally`] can count.
const MAX_STEPS: usize = (1 << LENGTH_BITS) / BLOCK - 2;
/// The most plans for one form, whose guards otherwise stay to be tested.
const MAX_CASES: usize = 8;
/// Growing a vector to this touches twice the memory.
const USUAL_PLANS: usize = 1 << 12;

/// A field that indexes `turns` from `base`; or with no `mask`, the first plan to try.
#[derive(Clone, Copy, Default)]
struct Turn {
    base: u32,
    mask: u16,
    low: u8,
}

/// A form and its program. What every instruction needs comes first, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Plan {
    test: Test,
    /// For the head and the rules that are chosen already.
    pub tally: Tally,
    pub steps: Run,
    pub form: u32,
    /// The length in bits and in bytes, unless an operand adds to it.
    pub bits: u8,
    pub len: u8,
    /// The bytes that its operands can depend on.
    pub reach: u8,
    compiled: bool,
    /// Whether a word that passes its test is sure to pass the form's.
    sufficient: bool,
    /// Whether it is compiled, sufficient and short enough to recall.
    settled: bool,
    /// Passed by the words in which a longer form could have won, had other bytes followed.
    pub contested: Test,
    /// The text before the first step.
    pub head: [u8; BLOCK],
    pub label: Option<Label>,
}

pub struct Plans<'t> {
    tables: Tables<'t>,
    syntax: Syntax,
    keys: Keys,
    /// The first is the root. One that is all zeros has not been met.
    turns: Vec<Turn>,
    /// The forms of each leaf, strongest first, and then a plan without one that any word passes. Such a
    /// plan also comes first.
    plans: Vec<Plan>,
}

impl Turn {
    #[inline(always)]
    fn field(self, word: &Word) -> usize {
        (word.0[usize::from(self.low / 64)] >> (self.low % 64)) as usize & usize::from(self.mask)
    }
}

impl<'t> Plans<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax, keys: Keys) -> Self {
        let end = Plan { form: NONE, ..Plan::default() };
        let mut plans = Vec::with_capacity(USUAL_PLANS);
        plans.push(end);
        Plans { tables, syntax, keys, turns: vec![Turn::default()], plans }
    }

    #[inline(always)]
    fn leaf(&self, word: &Word) -> Option<usize> {
        let mut turn = *self.turns.first()?;
        while turn.mask != 0 {
            turn = *self.turns.get(turn.base as usize + turn.field(word))?;
        }
        Some(turn.base as usize)
    }

    /// The word's plan, if finding it takes nothing but tests of its key.
    #[inline(always)]
    pub fn recall(&self, word: &Word, key: Key) -> Option<&Plan> {
        let candidates = self.plans.get(self.leaf(word)?..)?;
        candidates.iter().find(|plan| plan.test.passes(key)).filter(|plan| plan.settled)
    }

    #[inline(always)]
    pub fn find(&mut self, word: &Word, programs: &mut Programs) -> Option<&Plan> {
        let (first, key) = (self.leaf(word)?, self.keys.of(word));
        let index = first + self.plans[first..].iter().position(|plan| plan.test.passes(key))?;
        if self.plans[index].settled {
            Some(&self.plans[index])
        } else {
            self.search(word, programs)
        }
    }

    #[inline(never)]
    fn search(&mut self, word: &Word, programs: &mut Programs) -> Option<&Plan> {
        let (tables, key) = (self.tables, self.keys.of(word));
        let first = self.leaf(word).filter(|&leaf| leaf != 0).unwrap_or_else(|| self.extend(word));
        let mut candidates = self.plans[first..].iter_mut().take_while(|plan| plan.form != NONE);
        let plan = candidates
            .find(|plan| plan.test.passes(key) && tables.passes(tables.rule(plan.form), word))?;
        let form = Some(tables.rule(plan.form)).filter(|form| !form.is(flag::INVALID))?;
        if !plan.compiled {
            let program = programs.of_form(plan.form);
            plan.head[..program.head.len()].copy_from_slice(&program.head);
            plan.tally = Tally(program.path + program.head.len() as u64);
            (plan.steps, plan.bits, plan.label) = (program.steps, program.bits, program.label);
            plan.len = tables.length(form, program.bits) as u8;
            plan.reach = program.reach;
            plan.contested = self.keys.test(&contested(&tables, form, plan.len));
            plan.compiled = true;
            plan.settled = plan.sufficient && program.steps.len as usize <= MAX_STEPS;
        }
        Some(plan)
    }

    /// Has a word's form compiled again when it is next met.
    #[cold]
    pub fn forget(&mut self, word: &Word, form: u32) {
        let first = self.leaf(word).unwrap_or(0);
        let plans = self.plans[first..].iter_mut().take_while(|plan| plan.form != NONE);
        plans
            .filter(|plan| plan.form == form)
            .for_each(|plan| (plan.compiled, plan.settled) = (false, false));
    }

    /// Copies the forks on the way to a word's leaf, and gives the leaf's first plan.
    #[cold]
    fn extend(&mut self, word: &Word) -> usize {
        let (mut at, mut fork) = (0, self.tables.root_fork());
        loop {
            if self.turns[at].base == 0 {
                self.turns[at] = self.add(fork);
            }
            let turn = self.turns[at];
            if turn.mask == 0 {
                return turn.base as usize;
            }
            (at, fork) = (turn.base as usize + turn.field(word), self.tables.descend(fork, word));
        }
    }

    fn add(&mut self, fork: &Fork) -> Turn {
        let (tables, keys) = (self.tables, self.keys);
        if fork.mask != 0 {
            let base = self.turns.len();
            self.turns.resize(base + usize::from(fork.mask) + 1, Turn::default());
            return Turn { base: base as u32, mask: fork.mask, low: fork.low };
        }
        let base = self.plans.len() as u32;
        for &form in fork.ids.of(tables.ids) {
            let rule = tables.rule(form);
            let cases = cases(&tables, rule);
            let sufficient = cases.is_some() && keys.covers(tables.tested(rule));
            let cubes = cases.unwrap_or_else(|| vec![tables.cube(rule.fixed)]);
            let plan =
                |cube: &Cube| Plan { test: keys.test(cube), form, sufficient, ..Plan::default() };
            self.plans.extend(cubes.iter().filter(|_| rule.prints_in(self.syntax)).map(plan));
        }
        self.plans.push(self.plans[0]);
        Turn { base, ..Turn::default() }
    }
}

/// The words that pass a form's tests, if a few cubes make them up.
fn cases(tables: &Tables, form: &Rule) -> Option<Vec<Cube>> {
    form.guards.of(tables.guards).iter().try_fold(vec![tables.cube(form.fixed)], |cases, &guard| {
        let narrowed =
            cases.iter().flat_map(|case| tables.guard(guard).filter_map(|cube| cube.meet(case)));
        Some(narrowed.take(MAX_CASES + 1).collect::<Vec<_>>())
            .filter(|cases| cases.len() <= MAX_CASES)
    })
}

/// What the rivals that look past a form's `len` bytes have in common within them. If there are none, no
/// word of the form is in it; if text can depend on more given bits than the framing's lowest byte, all are.
fn contested(tables: &Tables, form: &Rule, len: u8) -> Cube {
    let own = Word::of_bytes(len.into()) | tables.header.given;
    if !(tables.header.tested_given[0] & !Word([0, 0, 0, 0xff])).is_zero() {
        return Cube::ANY;
    }
    let rivals = form.rivals.of(tables.ids).iter().map(|&rival| tables.rule(rival));
    let longer = rivals.filter(|rival| !(tables.tested(rival) & !own).is_zero());
    let common = longer
        .map(|rival| tables.cube(rival.fixed))
        .reduce(|a, b| Cube::of(a.value, a.mask & b.mask & !(a.value ^ b.value)));
    let impossible = Cube { mask: Word::ZERO, value: Word::ONES };
    common.map_or(impossible, |common| Cube::of(common.value, common.mask & own))
}
