//! Cuts each form into groups of items, each of which makes one piece.
//!
//! A class that holds several operands is opened up, since their combinations would seldom recur. Where the
//! word chooses its rule, the plan forks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::codec::Stretch;
use crate::spec::tables::{Item, Kind, NONE, Role, Rule, Syntax, Tables, flag};
use crate::spec::{Cube, Word};

/// Forms that have the same stretches share a group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub stretches: Vec<Stretch>,
    /// Whether its text starts with the mnemonic.
    pub opens: bool,
}

/// A group in a plan, with what a look-up needs of it.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub group: u32,
    /// True if its text depends on the instruction's address.
    pub has_label: bool,
    pub bits: Word,
}

pub struct Plan {
    pub lookups: Box<[Lookup]>,
    pub fork: Option<Box<Fork>>,
}

/// A class whose rule decides how a plan goes on.
pub struct Fork {
    node: u32,
    /// The text before the class that no group has taken, and all that follows the class.
    before: Group,
    after: Vec<Stretch>,
    /// The bits that the form fixes.
    known: Cube,
    /// By the rule's place in the class: its plan, or [`NONE`] until that is needed.
    plans: Box<[u32]>,
}

/// What some items depend on and hold, with the classes in them.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// The tables have only the bits that decide the text. These include those of registers and unprinted operands.
    bits: Word,
    /// The most that are printed at once.
    operands: u32,
    has_label: bool,
    has_number: bool,
}

impl Contents {
    /// True of several operands, and of modifiers that depend on an operand's bits, as an alias may.
    fn seldom_recurs(self) -> bool {
        self.operands > 1 || self.operands == 0 && !self.has_number && self.bits.count() > 16
    }

    fn and(self, other: Contents) -> Contents {
        Contents { operands: self.operands + other.operands, ..self.or(other) }
    }

    fn or(self, other: Contents) -> Contents {
        Contents {
            bits: self.bits | other.bits,
            operands: self.operands.max(other.operands),
            has_label: self.has_label || other.has_label,
            has_number: self.has_number || other.has_number,
        }
    }
}

pub struct Planner<'t> {
    pub tables: Tables<'t>,
    pub syntax: Syntax,
    pub plans: Vec<Plan>,
    pub groups: Vec<Arc<Group>>,
    /// By form: its first plan, or [`NONE`] until that is needed.
    firsts: Vec<u32>,
    lookups: FxHashMap<Group, Lookup>,
    classes: FxHashMap<u32, Contents>,
}

impl<'t> Planner<'t> {
    pub fn new(tables: Tables<'t>, syntax: Syntax) -> Self {
        Planner {
            tables,
            syntax,
            plans: Vec::new(),
            groups: Vec::new(),
            firsts: Vec::new(),
            lookups: FxHashMap::default(),
            classes: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn first(&mut self, form: u32) -> usize {
        match self.firsts.get(form as usize) {
            Some(&plan) if plan != NONE => plan as usize,
            _ => self.plan_form(form),
        }
    }

    /// The plan that follows one with a fork. Nothing if the word has no rule there.
    #[inline]
    pub fn next(&mut self, plan: usize, word: &Word) -> Option<usize> {
        let fork = self.plans[plan].fork.as_ref()?;
        let node = self.tables.node(fork.node);
        let rule = self.tables.choose(node, word, self.syntax)?;
        Some(match fork.plans[(rule - node.rules.start) as usize] {
            NONE => self.plan_branch(plan, rule)?,
            next => next as usize,
        })
    }

    #[cold]
    fn plan_form(&mut self, form: u32) -> usize {
        let (opening, known) =
            (Group { stretches: Vec::new(), opens: true }, self.tables.rule(form).fixed);
        let plan = self.plan(opening, self.stretches(form), self.tables.cube(known));
        self.firsts.resize(self.tables.header.forms as usize, NONE);
        self.firsts[form as usize] = plan as u32;
        plan
    }

    #[cold]
    fn plan_branch(&mut self, from: usize, rule: u32) -> Option<usize> {
        let Fork { node, before, after, known, .. } = &**self.plans[from].fork.as_ref()?;
        let place = (rule - self.tables.node(*node).rules.start) as usize;
        let plan = self.plan(before.clone(), [&self.stretches(rule)[..], after].concat(), *known);
        self.plans[from].fork.as_mut()?.plans[place] = plan as u32;
        Some(plan)
    }

    fn stretches(&self, id: u32) -> Vec<Stretch> {
        let (tables, rule) = (&self.tables, self.tables.rule(id));
        let facts = tables.facts(rule);
        let tags = (facts.tags.len != 0).then_some(Stretch::Rule(id));
        let items = rule.items.of(tables.items).iter().copied().map(Stretch::Printed);
        let implicit = (facts.implicit.len != 0).then_some(Stretch::Implicit(facts.implicit));
        tags.into_iter().chain(items).chain(implicit).collect()
    }

    /// An item with a role stands alone. Others stay together in `open`, since one modifier may take several.
    fn plan(&mut self, mut open: Group, mut left: Vec<Stretch>, known: Cube) -> usize {
        let (mut lookups, mut fork) = (Vec::new(), None);
        while !left.is_empty() {
            match left.remove(0) {
                stretch @ Stretch::Printed(item) if item.role() != Role::Modifier => {
                    self.close(&mut open, &mut lookups);
                    let opens = item.role() != Role::Guard && std::mem::take(&mut open.opens);
                    lookups.push(self.lookup(Group { stretches: vec![stretch], opens }));
                }
                Stretch::Printed(item)
                    if let Kind::Choice { node } = item.kind()
                        && self.class(node).seldom_recurs() =>
                {
                    let class = self.tables.node(node);
                    if let Some(rule) = self.tables.decided(class, &known, self.syntax) {
                        left.splice(..0, self.stretches(rule));
                        continue;
                    }
                    let (plans, after) =
                        (vec![NONE; class.rules.len as usize].into(), std::mem::take(&mut left));
                    fork = Some(Box::new(Fork { node, before: open.clone(), after, known, plans }));
                    open.stretches.clear();
                }
                stretch => open.stretches.push(stretch),
            }
        }
        self.close(&mut open, &mut lookups);
        self.plans.push(Plan { lookups: lookups.into(), fork });
        self.plans.len() - 1
    }

    /// Makes a group of what is open, unless that is only commas and spaces.
    fn close(&mut self, open: &mut Group, lookups: &mut Vec<Lookup>) {
        let stretches = std::mem::take(&mut open.stretches);
        let has_text = stretches.iter().any(|stretch| match stretch {
            Stretch::Printed(item) if let Kind::Text(text) = item.kind() => {
                !self.tables.str(text).trim_matches([' ', ',']).is_empty()
            }
            stretch => matches!(stretch, Stretch::Printed(_)),
        });
        if has_text || stretches.iter().any(|stretch| !matches!(stretch, Stretch::Printed(_))) {
            let opens = has_text && std::mem::take(&mut open.opens);
            lookups.push(self.lookup(Group { stretches, opens }));
        }
    }

    fn lookup(&mut self, group: Group) -> Lookup {
        if let Some(&lookup) = self.lookups.get(&group) {
            return lookup;
        }
        let tables = self.tables;
        let Contents { bits, has_label, .. } =
            group.stretches.iter().fold(Contents::default(), |all, stretch| {
                all.and(match stretch {
                    Stretch::Printed(item) => self.item(item),
                    Stretch::Implicit(items) => self.items(items.of(tables.items)),
                    Stretch::Rule(_) => Contents::default(),
                })
            });
        let bits = bits & !tables.header.untested(self.syntax);
        let lookup = Lookup { group: self.groups.len() as u32, has_label, bits };
        self.groups.push(group.clone().into());
        self.lookups.insert(group, lookup);
        lookup
    }

    fn items(&mut self, items: &[Item]) -> Contents {
        items.iter().fold(Contents::default(), |all, item| all.and(self.item(item)))
    }

    fn item(&mut self, item: &Item) -> Contents {
        let contents = match item.kind() {
            Kind::Text(_) => Contents::default(),
            Kind::Number { value, .. } => self.number(value),
            Kind::Choice { node } => self.class(node),
            Kind::Label { value, node } => {
                Contents { has_label: true, ..self.class(node).and(self.number(value)) }
            }
            Kind::Any(members) => self.items(members.of(self.tables.items)),
        };
        Contents {
            operands: if item.role() == Role::Modifier { contents.operands } else { 1 },
            ..contents
        }
    }

    fn number(&self, value: u32) -> Contents {
        let value = self.tables.value(value);
        Contents {
            bits: self.tables.word(value.bits),
            operands: 0,
            has_label: value.relative != 0,
            has_number: true,
        }
    }

    fn class(&mut self, id: u32) -> Contents {
        if let Some(&contents) = self.classes.get(&id) {
            return contents;
        }
        let (tables, node) = (self.tables, self.tables.node(id));
        let has_label = node.flags & u32::from(flag::LABEL) != 0;
        let own = Contents { bits: tables.word(node.bits), has_label, ..Contents::default() };
        let contents =
            node.rules.of(tables.rules).iter().fold(own, |all, rule| all.or(self.rule(rule)));
        *self.classes.entry(id).or_insert(contents)
    }

    fn rule(&mut self, rule: &Rule) -> Contents {
        let (tables, facts) = (self.tables, self.tables.facts(rule));
        let registers = facts.registers.of(tables.registers).iter();
        let values = registers.flat_map(|register| [register.index, register.count]);
        let own = values
            .filter(|&value| value != NONE)
            .fold(Contents::default(), |all, value| all.or(self.number(value)));
        let implicit = Contents { operands: 0, ..self.items(facts.implicit.of(tables.items)) };
        own.and(self.items(rule.items.of(tables.items))).and(implicit)
    }
}
