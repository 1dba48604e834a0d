//! Turns a parse into a word: fills the bits that the text left open, so that the word decodes by the
//! rules that read the text.

use super::trace::{Subject, Trace};
use crate::spec::tables::{Rule, Syntax, Tables, flag};
use crate::spec::{Cube, Word};

const MAX_TRIES: u32 = 256;

pub struct Settler<'a, 't> {
    pub tables: &'a Tables<'t>,
    /// The form, then the rules that read the text.
    pub path: &'a [u32],
    pub trace: &'a mut Trace,
}

struct Choices {
    defaults: Cube,
    tries: u32,
    /// A word that an alias prints differently, which will do if nothing else does.
    aliased: Option<Word>,
}

impl Settler<'_, '_> {
    /// The word and its length.
    #[inline]
    pub fn settle(&mut self, known: &Cube) -> Option<(Word, usize)> {
        let tables = self.tables;
        let (mut defaults, mut bits, mut printed, mut contested) = (Cube::ANY, 0, true, false);
        for rule in self.path.iter().map(|&id| tables.rule(id)) {
            if !rule.ignored.is_any() {
                defaults = tables.cube(rule.ignored).or_else(&defaults);
            }
            bits = rule.bits.max(bits);
            printed &= rule.is(flag::PRINTED);
            contested |= rule.rivals.len + rule.guards.len != 0;
        }
        let mut choices = Choices { defaults, tries: 0, aliased: None };
        let found = if contested {
            self.search(known, &mut choices)
        } else {
            Some(known.or_else(&defaults).value)
        };
        if let Some(word) = found.filter(|_| printed) {
            return Some((word, tables.length(tables.rule(self.path[0]), bits)));
        }
        // Other rules will print this word, so they decide whether it is an instruction, and how long.
        let word = found.or(choices.aliased)?;
        let len = self.trace.form(Subject {
            tables,
            syntax: Syntax::Exact,
            word: &word,

            address: 0,
            with_implicit: false,
        })?;
        Some((word, len))
    }

    fn search(&self, known: &Cube, choices: &mut Choices) -> Option<Word> {
        let tables = self.tables;
        choices.tries += 1;
        if choices.tries > MAX_TRIES {
            return None;
        }
        let word = known.or_else(&choices.defaults).value;
        let rules = || self.path.iter().map(|&id| tables.rule(id));
        let mut guards = rules()
            .filter(|rule| rule.guards.len != 0)
            .flat_map(|rule| rule.guards.of(tables.guards));
        if let Some(&failing) =
            guards.find(|&&guard| !tables.guard(guard).any(|cube| cube.matches(&word)))
        {
            return tables
                .guard(failing)
                .find_map(|cube| self.search(&known.meet(&cube)?, choices));
        }
        let winners = rules()
            .filter(|rule| rule.rivals.len != 0)
            .filter_map(|rule| self.beaten_by(rule, &word));
        let Some(rival) = winners.min_by_key(|rival| rival.is(flag::ALIAS)) else {
            return Some(word);
        };
        if rival.is(flag::ALIAS) {
            choices.aliased.get_or_insert(word);
        }
        let open = tables.tested(rival) & !known.mask;
        open.bits().find_map(|bit| {
            self.search(&known.or_else(&Cube::of(!word, Word::single(bit))), choices)
        })
    }

    /// The rule that wins instead of this one, unless this one wins in some syntax.
    #[inline]
    fn beaten_by(&self, rule: &Rule, word: &Word) -> Option<&Rule> {
        let tables = self.tables;
        let winner_in = |syntax: Syntax| {
            let mut rivals = rule.rivals.of(tables.ids).iter().map(|&id| tables.rule(id));
            rivals.find(|rival| rival.prints_in(syntax) && tables.passes(rival, word))
        };
        let mut winner = None;
        for syntax in
            [Syntax::Vendor, Syntax::Exact].into_iter().filter(|&syntax| rule.prints_in(syntax))
        {
            winner = Some(winner_in(syntax)?);
        }
        winner
    }
}

/// Whether settling must refuse this rule, whatever the bits outside `known` are.
#[inline(always)]
pub fn always_beaten(tables: &Tables, rule: &Rule, known: &Cube) -> bool {
    rule.rivals.len != 0 && has_sure_rival(tables, rule, known)
}

fn has_sure_rival(tables: &Tables, rule: &Rule, known: &Cube) -> bool {
    let rivals = || rule.rivals.of(tables.ids).iter().map(|&id| tables.rule(id));
    let is_decided = |rival: &Rule| (tables.tested(rival) & !known.mask).is_zero();
    let beats = |rival: &Rule| {
        rival.flags & flag::PRINTED == flag::PRINTED
            && is_decided(rival)
            && tables.passes(rival, &known.value)
    };
    !rivals().any(|rival| rival.is(flag::ALIAS)) && rivals().any(beats)
}
