//! The walk over a form: its text, and a tree of the parts that made it.

use std::ops::Range;

use smallvec::SmallVec;

use super::text::Text;
use crate::spec::Word;
use crate::spec::tables::{Item, Kind, NONE, Role, Run, Syntax, Tables};

/// A class, number or label in an instruction. Parts come in text order, each before its children.
#[derive(Clone, Debug)]
pub struct Part {
    pub item: Item,
    pub parent: Option<usize>,
    /// The rule chosen, unless it is a number.
    pub rule: Option<u32>,
    /// A number's value, or a label's address.
    pub number: Option<i64>,
    /// Its own role, or else the nearest one around it.
    pub role: Role,
    /// Whether it is the outermost part with a role: an operand, or the guard.
    pub outermost: bool,
    /// Whether it comes from `reads=` or `writes=`. Then its span is empty.
    pub implicit: bool,
    pub span: Range<usize>,
}

impl Part {
    /// The bits that it can depend on.
    pub fn bits(&self, tables: &Tables) -> Word {
        match self.item.kind() {
            Kind::Number { value, .. } | Kind::Label { value, .. } => {
                tables.word(tables.value(value).bits)
            }
            Kind::Choice { node } => tables.word(tables.node(node).bits),
            Kind::Text(_) | Kind::Any(_) => Word::ZERO,
        }
    }
}

/// The part at `index`, and those around it.
pub fn lineage(parts: &[Part], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |&at| parts[at].parent)
}

/// Consecutive registers that an instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterUse<'t> {
    pub file: &'t str,
    /// Nothing for a register that has only a name.
    pub first: Option<u32>,
    pub count: u32,
    pub role: Role,
    /// The index of its part.
    pub part: usize,
}

/// A part of an instruction that can be traced apart from the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stretch {
    Printed(Item),
    /// The operands that a rule does not print.
    Implicit(Run),
    /// A rule that has been chosen, without its items.
    Rule(u32),
}

#[derive(Default)]
pub struct Trace {
    pub text: Text,
    pub parts: Vec<Part>,
    pub form: u32,
    /// The least length that its rules need.
    bits: u8,
}

/// What is being traced.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a, 't> {
    pub tables: &'a Tables<'t>,
    pub syntax: Syntax,
    pub word: &'a Word,

    pub address: u64,
    pub with_implicit: bool,
}

impl Trace {
    /// Traces an instruction, implicit operands included, and gives its length in bytes.
    pub fn run(
        &mut self,
        tables: &Tables,
        word: &Word,
        address: u64,
        syntax: Syntax,
    ) -> Option<usize> {
        self.form(Subject { tables, syntax, word, address, with_implicit: true })
    }

    /// Traces a part of an instruction.
    pub fn run_stretches(
        &mut self,
        tables: &Tables,
        stretches: &[Stretch],
        (word, address): (&Word, u64),
        syntax: Syntax,
    ) -> Option<()> {
        let subject = &Subject { tables, syntax, word, address, with_implicit: true };
        self.clear();
        for &stretch in stretches {
            match stretch {
                Stretch::Printed(item) => self.items(subject, &[item], None, false)?,
                Stretch::Implicit(items) => {
                    self.implicit_items(subject, items.of(tables.items), None)
                }
                Stretch::Rule(rule) => self.parts.push(Part {
                    item: Item::new(Kind::Text(Run::default()), Role::Modifier),
                    parent: None,
                    rule: Some(rule),
                    number: None,
                    role: Role::Modifier,
                    outermost: false,
                    implicit: false,
                    span: self.text.len()..self.text.len(),
                }),
            }
        }
        Some(())
    }

    pub(super) fn form(&mut self, subject: Subject) -> Option<usize> {
        self.clear();
        self.form = subject.tables.form(subject.word, subject.syntax)?;
        self.rule(&subject, self.form, None, false)?;
        Some(subject.tables.length(subject.tables.rule(self.form), self.bits))
    }

    fn clear(&mut self) {
        self.text.clear();
        self.parts.clear();
        self.bits = 0;
    }

    #[inline(always)]
    fn rule(
        &mut self,
        subject: &Subject,
        id: u32,
        parent: Option<usize>,
        implicit: bool,
    ) -> Option<()> {
        let tables = subject.tables;
        let rule = tables.rule(id);
        self.items(subject, rule.items.of(tables.items), parent, implicit)?;
        if !implicit {
            self.bits = self.bits.max(rule.bits);
        }
        let unprinted = tables.facts(rule).implicit;
        if subject.with_implicit && unprinted.len != 0 {
            self.implicit_items(subject, unprinted.of(tables.items), parent);
        }
        Some(())
    }

    fn implicit_items(&mut self, subject: &Subject, items: &[Item], parent: Option<usize>) {
        let (end, first) = (self.text.len(), self.parts.len());
        // An implicit operand with no rule for this word is simply not there.
        let _ = self.items(subject, items, parent, true);
        self.parts[first..].iter_mut().for_each(|part| part.span = end..end);
        self.text.truncate(end);
    }

    fn items(
        &mut self,
        subject: &Subject,
        items: &[Item],
        parent: Option<usize>,
        implicit: bool,
    ) -> Option<()> {
        let tables = subject.tables;
        for &item in items {
            let (value, node) = match item.kind() {
                Kind::Text(text) => {
                    self.text.push_from(&tables.text[text.start as usize..], text.len as usize);
                    continue;
                }
                Kind::Any(members) => {
                    self.items(subject, members.of(tables.items), parent, implicit)?;
                    continue;
                }
                Kind::Number { value, .. } => (Some(tables.value(value)), None),
                Kind::Choice { node } => (None, Some(node)),
                Kind::Label { value, node } => (Some(tables.value(value)), Some(node)),
            };
            let rule = match node {
                Some(node) => {
                    Some(tables.choose(tables.node(node), subject.word, subject.syntax)?)
                }
                None => None,
            };
            let number = value.map(|value| tables.number(value, subject.word, subject.address));
            let around = parent.map_or(Role::Modifier, |parent| self.parts[parent].role);
            let role = if item.role() == Role::Modifier { around } else { item.role() };
            let (index, start) = (self.parts.len(), self.text.len());
            let outermost = around == Role::Modifier && role != Role::Modifier;
            self.parts.push(Part {
                item,
                parent,
                rule,
                number,
                role,
                outermost,
                implicit,
                span: start..start,
            });
            if let Some(rule) = rule {
                self.rule(subject, rule, Some(index), implicit)?;
            } else if let (Kind::Number { format, .. }, Some(value), Some(number)) =
                (item.kind(), value, number)
            {
                format.print(number, value.width, subject.syntax, &mut self.text);
            }
            self.parts[index].span.end = self.text.len();
        }
        Some(())
    }

    /// The form, then every rule that was printed.
    pub fn rules(&self) -> impl Iterator<Item = u32> {
        std::iter::once(self.form)
            .chain(self.parts.iter().filter(|part| !part.implicit).filter_map(|part| part.rule))
    }

    pub fn registers<'t>(
        &self,
        tables: &Tables<'t>,
        word: &Word,
    ) -> SmallVec<[RegisterUse<'t>; 4]> {
        let mut uses = SmallVec::<[RegisterUse; 4]>::new();
        for (index, part) in
            self.parts.iter().enumerate().filter(|(_, part)| part.role != Role::Modifier)
        {
            let Some(rule) = part.rule else { continue };
            for register in tables.facts(tables.rule(rule)).registers.of(tables.registers) {
                let number = |value: u32| tables.number(tables.value(value), word, 0) as u32;
                let first = (register.index != NONE).then(|| number(register.index));
                uses.push(RegisterUse {
                    file: tables.str(register.file),
                    first,
                    count: number(register.count),
                    role: part.role,
                    part: index,
                });
            }
        }
        uses.retain(|register| register.count != 0);
        uses
    }

    /// The tags of the form and its rules, a later one replacing an earlier one of the same name.
    pub fn tags<'t>(&self, tables: &Tables<'t>) -> Vec<(&'t str, &'t str)> {
        let mut tags: Vec<(&str, &str)> = Vec::new();
        let runs = self.rules().map(|rule| tables.facts(tables.rule(rule)).tags);
        for tag in runs.filter(|run| run.len != 0).flat_map(|run| tables.pairs(run)) {
            tags.retain(|(name, _)| *name != tag.0);
            tags.push(tag);
        }
        tags
    }
}
