//! One walk over a form that gathers what judging its path takes: the rules, the bits that they account
//! for, and the text with its numbers blanked out.

use std::ops::Range;

use super::memo::Tally;
use crate::codec::parser::{BLANK, FLOAT_BLANK, mnemonic_span};
use crate::codec::text::Text;
use crate::spec::tables::{Format, Kind, Run, Syntax, Tables, Value, is_word_byte};
use crate::spec::{Cube, Word};

/// The widest field that counts as a register's number.
const NARROW: u8 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blanking {
    All,
    /// Leaves the immediates, for which the parser might find another encoding.
    Narrow,
}

/// What the rules of a path do with an instruction's bits.
#[derive(Clone, Copy, Default)]
pub struct Account {
    /// Those that a rule fixes, and those that one with guards tests.
    pub fixed: Word,
    pub guarded: Word,
    /// Those of all numbers, and those of immediates.
    pub numbers: Word,
    pub immediates: Word,
    pub defaults: Cube,
    /// Whether a number depends on the address.
    pub relative: bool,
}

#[derive(Default)]
pub struct Survey {
    /// The form, then the rules in text order.
    pub rules: Vec<u32>,
    pub account: Account,
    pub path: u64,
    /// In bytes.
    pub len: usize,
    bits: u8,
    text: Text,
    pub blanks: Vec<Blank>,
    pub labels: Vec<Label>,
}

pub struct Blank {
    pub at: usize,
    pub value: u32,
    pub format: Format,
}

pub struct Label {
    pub span: Range<usize>,
    pub value: u32,
}

struct Walk<'a, 't> {
    tables: &'a Tables<'t>,
    word: &'a Word,
    blanking: Blanking,
}

fn is_immediate(value: &Value) -> bool {
    value.width > NARROW || value.scale < 0
}

impl Survey {
    /// Surveys a word of this form. With [`Blanking::Narrow`], no number may depend on the address.
    pub fn run(
        &mut self,
        tables: &Tables,
        form: u32,
        word: &Word,
        blanking: Blanking,
    ) -> Option<()> {
        self.rules.clear();
        self.text.clear();
        self.blanks.clear();
        self.labels.clear();
        (self.account, self.path, self.bits) = Default::default();
        self.rule(&Walk { tables, word, blanking }, form)?;
        self.len = tables.length(tables.rule(form), self.bits);
        Some(())
    }

    /// The bits that the text does not determine, at their defaults, and whether no rule tests them.
    pub fn loose(&self, tables: &Tables) -> (Cube, bool) {
        let Account { fixed, guarded, numbers, defaults, .. } = self.account;
        let mask = Word::of_bytes(self.len) & !(fixed | numbers | tables.header.given);
        (Cube::of(defaults.value, mask), (guarded & mask).is_zero())
    }

    pub fn text(&self) -> &[u8] {
        self.text.as_bytes()
    }

    fn rule(&mut self, walk: &Walk, id: u32) -> Option<()> {
        let (tables, account) = (walk.tables, &mut self.account);
        let rule = tables.rule(id);
        self.rules.push(id);
        (self.path, self.bits) =
            (self.path.wrapping_add(Tally::path_of(id)), self.bits.max(rule.bits));
        account.fixed |= tables.word(rule.fixed.mask);
        if rule.guards.len != 0 {
            account.guarded |= tables.tested(rule);
        }
        if !rule.ignored.is_any() {
            account.defaults = tables.cube(rule.ignored).or_else(&account.defaults);
        }
        self.items(walk, rule.flat)
    }

    #[inline(always)]
    fn items(&mut self, walk: &Walk, items: Run) -> Option<()> {
        let tables = walk.tables;
        for item in items.of(tables.items) {
            match item.kind() {
                Kind::Text(text) => {
                    self.text.push_from(&tables.text[text.start as usize..], text.len as usize)
                }
                Kind::Number { value, format } => self.number(walk, value, format),
                Kind::Choice { node } => {
                    self.rule(walk, tables.choose(tables.node(node), walk.word, Syntax::Exact)?)?
                }
                Kind::Label { value, node } => {
                    let start = self.text.len();
                    self.rule(walk, tables.choose(tables.node(node), walk.word, Syntax::Exact)?)?;
                    self.labels.push(Label { span: start..self.text.len(), value });
                }
                Kind::Any(members) => self.members(walk, members)?,
            }
        }
        Some(())
    }

    fn members(&mut self, walk: &Walk, members: Run) -> Option<()> {
        self.items(walk, members)
    }

    fn number(&mut self, walk: &Walk, id: u32, format: Format) {
        let value = walk.tables.value(id);
        let (bits, account) = (walk.tables.word(value.bits), &mut self.account);
        account.numbers |= bits;
        account.immediates |= if is_immediate(value) { bits } else { Word::ZERO };
        account.relative |= value.relative != 0;
        let constant = value.pieces.len == 0 && value.relative == 0;
        if constant || walk.blanking == Blanking::Narrow && is_immediate(value) {
            let number = walk.tables.number(value, walk.word, 0);
            return format.print(number, value.width, Syntax::Exact, &mut self.text);
        }
        self.blanks.push(Blank { at: self.text.len(), value: id, format });
        self.text.push_block(&[if format.float().is_some() { FLOAT_BLANK } else { BLANK }], 1);
    }

    /// Nothing if a blank is in the mnemonic, or if some number could run into the text after it.
    pub fn blanked(&self) -> Option<&[u8]> {
        let text = self.text.as_bytes();
        let (mnemonic, is_blank) =
            (mnemonic_span(text), |byte: u8| byte == BLANK || byte == FLOAT_BLANK);
        let is_unsafe = |&Blank { at, format, .. }: &Blank| {
            let glued = at > 0 && is_word_byte(text[at - 1]);
            let continues = |&next: &u8| match format {
                _ if is_blank(next) => true,
                Format::Dec | Format::Dec2 if glued => next.is_ascii_digit(),
                _ => {
                    next.is_ascii_alphanumeric()
                        || (format.float().is_some() && b".(".contains(&next))
                }
            };
            at == mnemonic.end || text.get(at + 1).is_some_and(continues)
        };
        (!self.blanks.iter().any(is_unsafe)).then_some(text)
    }
}
