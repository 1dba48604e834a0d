//! Makes words of a given form, for the reference pages and for tests.

use crate::spec::tables::{Item, Kind, Rule, Syntax, Tables, flag};
use crate::spec::{Cube, Word};

use super::trace::Trace;

const TRIES: usize = 4000;

pub struct Examples<'t> {
    tables: Tables<'t>,
    random: fastrand::Rng,
    trace: Trace,
}

/// The bits chosen so far, and the defaults of the rules that chose them.
struct Draft {
    known: Cube,
    defaults: Cube,
    /// Out of 256: how often to take a random rule or number, and not the first or zero.
    daring: u8,
}

impl<'t> Examples<'t> {
    pub fn new(tables: Tables<'t>, seed: u64) -> Self {
        Examples { tables, random: fastrand::Rng::with_seed(seed), trace: Trace::default() }
    }

    /// A word of this form with as few bits set as its rules allow. Its `given` bits are as the form
    /// needs them, and otherwise those of `given`.
    pub fn plain(&mut self, form: u32, given: Cube) -> Option<Word> {
        self.random.seed(form.into());
        (0..TRIES).find_map(|attempt| self.attempt(form, given, (attempt * 8).min(255) as u8))
    }

    /// A word of this form with random rules and numbers.
    pub fn varied(&mut self, form: u32, given: Cube) -> Option<Word> {
        (0..TRIES).find_map(|attempt| self.attempt(form, given, 255 >> (attempt % 4)))
    }

    fn attempt(&mut self, form: u32, given: Cube, daring: u8) -> Option<Word> {
        let rule = self.tables.rule(form);
        let syntax =
            [Syntax::Exact, Syntax::Vendor].into_iter().find(|&syntax| rule.prints_in(syntax))?;
        let mut draft = Draft { known: Cube::ANY, defaults: given, daring };
        self.rule(rule, syntax, &mut draft)?;
        let word = draft.known.or_else(&draft.defaults).value;
        self.trace
            .run(&self.tables, &word, 0, syntax)
            .filter(|_| self.trace.form == form)
            .map(|_| word)
    }

    fn pick<T: Copy>(&mut self, options: &[T], daring: u8) -> Option<T> {
        if self.random.u8(..) < daring {
            self.random.choice(options).copied()
        } else {
            options.first().copied()
        }
    }

    fn rule(&mut self, rule: &Rule, syntax: Syntax, draft: &mut Draft) -> Option<()> {
        let tables = self.tables;
        draft.known = draft.known.meet(&tables.cube(rule.fixed))?;
        draft.defaults = tables.cube(rule.ignored).or_else(&draft.defaults);
        for &guard in rule.guards.of(tables.guards) {
            let mut options: Vec<Cube> =
                tables.guard(guard).filter_map(|cube| cube.meet(&draft.known)).collect();
            options.sort_by_key(|cube| !cube.matches(&draft.known.or_else(&draft.defaults).value));
            draft.known = self.pick(&options, draft.daring)?;
        }
        self.items(rule.items.of(tables.items), syntax, draft)
    }

    fn items(&mut self, items: &[Item], syntax: Syntax, draft: &mut Draft) -> Option<()> {
        let tables = self.tables;
        for item in items {
            match item.kind() {
                Kind::Text(_) => {}
                Kind::Any(members) => self.items(members.of(tables.items), syntax, draft)?,
                Kind::Number { value, .. } => {
                    let bits = if self.random.u8(..) < draft.daring {
                        Word([(); 4].map(|()| self.random.u64(..)))
                    } else {
                        Word::ZERO
                    };
                    draft.known =
                        draft.known.or_else(&Cube::of(bits, tables.word(tables.value(value).bits)));
                }
                Kind::Choice { node } | Kind::Label { node, .. } => {
                    let node = tables.node(node);
                    let natural =
                        tables.choose(node, &draft.known.or_else(&draft.defaults).value, syntax);
                    let possible = |&id: &u32| {
                        let rule = tables.rule(id);
                        !rule.is(flag::INVALID) && tables.could_pass(rule, &draft.known, syntax)
                    };
                    let options: Vec<u32> =
                        natural.into_iter().chain(node.rules.ids().filter(possible)).collect();
                    let rule = self.pick(&options, draft.daring)?;
                    self.rule(tables.rule(rule), syntax, draft)?;
                }
            }
        }
        Some(())
    }
}
