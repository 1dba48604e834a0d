//! Matches templates against a text, with backtracking, and collects the bits that each rule and number
//! asks for.

use std::cell::Cell;

use super::readings::{Reading, Readings, blank_marks};
use super::shape::{BLANK, FLOAT_BLANK, spelled_number};
use super::{Encoded, MAX_STEPS, Parser};
use crate::codec::annotation::Annotation;
use crate::codec::failure::{Cause, Failures};
use crate::codec::format::integer;
use crate::codec::settle::{Settler, always_beaten};
use crate::codec::{Place, Scope, Term};
use crate::spec::Cube;
use crate::spec::tables::{Format, Item, Kind, Node, Rule, Tables, Value, is_word_byte, start};

/// What is left to match once the items at hand are done.
pub enum Then<'a> {
    End,
    /// Only note where the items end, if that is the end of a word.
    Note(&'a Cell<usize>),
    /// Leave the rule that `item` chose at `start`.
    Close {
        rule: &'a Rule,
        item: &'a Item,
        start: usize,
        rest: &'a [Item],
        up: &'a Then<'a>,
    },
    /// Go on with an `any` group, after a member that must be `empty` or must not be.
    Member {
        group: Group<'a>,
        start: usize,
        empty: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Group<'a> {
    members: &'a [Item],
    used: u64,
    rest: &'a [Item],
    pub up: &'a Then<'a>,
}

/// A rule can match at some place only if it shares a bit with one of these.
#[derive(Clone, Copy, Default)]
struct Viable {
    starts: u64,
    sizes: u64,
}

/// What a complete match is for.
pub(super) enum Goal<'a> {
    Encode(Option<Encoded>),
    /// Blanked text.
    Compare(Readings<'a>),
    /// The first reading of blanked text.
    Read(Option<Reading>),
}

pub(super) struct Search<'a, 't> {
    parser: &'a mut Parser<'t>,
    tables: &'a Tables<'t>,
    text: &'a [u8],
    pub address: u64,
    pub annotation: Annotation,
    /// The assembler's scope, and the text to ask it about.
    pub scope: Option<(&'a dyn Scope, &'a str)>,
    pub failures: Option<&'a mut Failures>,
    pub goal: Goal<'a>,
    pub steps: u32,
    /// How often bits, and not text, have failed.
    conflicts: u32,
    relative: bool,
    /// The text's skeleton, if it is worth having and no expression makes it meaningless.
    pub skeleton: Option<u64>,
    /// The last place that was looked at, and what can match there.
    looked: (usize, Viable),
}

impl<'a, 't> Search<'a, 't> {
    #[inline]
    pub(super) fn new(
        parser: &'a mut Parser<'t>,
        tables: &'a Tables<'t>,
        text: &'a [u8],
        goal: Goal<'a>,
    ) -> Self {
        let annotation = Annotation::default();
        Search {
            parser,
            tables,
            text,
            address: 0,
            annotation,
            scope: None,
            failures: None,
            goal,
            steps: 0,
            conflicts: 0,
            relative: false,
            skeleton: None,
            looked: (usize::MAX, Viable::default()),
        }
    }

    #[inline(always)]
    pub(super) fn form(&mut self, id: u32, known: &Cube) -> bool {
        let allowed = self.tables.form_skeletons[id as usize].of(self.tables.skeletons);
        if self
            .skeleton
            .is_some_and(|skeleton| allowed.iter().all(|allowed| skeleton & !allowed != 0))
        {
            return false;
        }
        self.try_form(id, known)
    }

    fn try_form(&mut self, id: u32, known: &Cube) -> bool {
        let form = self.tables.rule(id);
        let Some(known) = narrowed(self.tables, known, form)
            .filter(|known| self.tables.guards_allow(form, known))
        else {
            return false;
        };
        self.parser.path.clear();
        self.parser.path.push(id);
        self.items(self.template(form), self.skip_spaces(0), &known, &Then::End)
    }

    #[inline(always)]
    fn has_blanks(&self) -> bool {
        !matches!(self.goal, Goal::Encode(_))
    }

    /// An error names the classes that it is in, so explaining one takes the whole template.
    #[inline(always)]
    fn template(&self, rule: &Rule) -> &'t [Item] {
        if self.failures.is_some() { rule.items } else { rule.flat }.of(self.tables.items)
    }

    #[inline(always)]
    fn fail(&mut self, at: usize, cause: Cause, then: &Then) -> bool {
        self.conflicts += u32::from(!matches!(cause, Cause::Expected(_) | Cause::Trailing));
        if let Some(failures) = &mut self.failures {
            std::hint::cold_path();
            failures.record(self.text, at, cause, then);
        }
        false
    }

    #[inline]
    fn skip_spaces(&self, mut at: usize) -> usize {
        while self.text.get(at).is_some_and(u8::is_ascii_whitespace) {
            at += 1;
        }
        at
    }

    #[inline]
    fn in_word(&self, at: usize) -> bool {
        self.text.get(at).is_some_and(|&byte| is_word_byte(byte))
    }

    #[inline]
    fn after_word(&self, at: usize) -> bool {
        at > 0 && self.in_word(at - 1)
    }

    /// Matches a template's text, and gives where the match ends.
    #[inline(always)]
    fn literal(&self, literal: &[u8], at: usize) -> Option<usize> {
        for (index, &want) in literal.iter().enumerate() {
            let found = self.text.get(at + index).copied().unwrap_or(b'\n');
            if want != found {
                let is_plain = want > b' ' && (found > b' ' || found == BLANK && want > b'9');
                let may_match = !is_plain || want | 0x20 == found | 0x20;
                return may_match.then(|| self.loose_literal(literal, at))?;
            }
        }
        let end = at + literal.len();
        Some(if literal.last() == Some(&b' ') { self.skip_spaces(end) } else { end })
    }

    /// Matches text that differs in its spaces or letter case, or that has blanks.
    #[inline(never)]
    fn loose_literal(&self, literal: &[u8], mut at: usize) -> Option<usize> {
        let mut index = 0;
        while let Some(&want) = literal.get(index) {
            let found = self.text.get(at).copied().unwrap_or(b'\n');
            if want == b' ' {
                // A space is needed only between two words.
                if self.after_word(at) && is_word_byte(found) {
                    return None;
                }
                at = self.skip_spaces(at);
            } else if want == found || want.eq_ignore_ascii_case(&found) {
                at += 1;
            } else if at < self.text.len()
                && found.is_ascii_whitespace()
                && !(self.after_word(at) && is_word_byte(want))
            {
                at = self.skip_spaces(at);
                continue;
            } else if self.has_blanks() && (found == BLANK || found == FLOAT_BLANK) {
                let len = spelled_number(&literal[index..], found == FLOAT_BLANK)?;
                at += usize::from(len > 0);
                index += len.max(1) - 1;
            } else {
                return None;
            }
            index += 1;
        }
        Some(at)
    }

    fn items<'i>(
        &mut self,
        mut items: &'i [Item],
        mut at: usize,
        known: &Cube,
        mut then: &'i Then<'i>,
    ) -> bool {
        let tables = self.tables;
        loop {
            let Some((item, rest)) = items.split_first() else {
                let Then::Close { rule, rest, up, .. } = *then else {
                    return self.go_on(then, at, known);
                };
                if !tables.guards_allow(rule, known) {
                    return self.fail(at, Cause::Refused, then);
                }
                (items, then) = (rest, up);
                continue;
            };
            match item.kind() {
                Kind::Text(text) => match self.literal(text.of(tables.text), at) {
                    Some(end) => (at, items) = (end, rest),
                    None => return self.fail(at, Cause::Expected(*item), then),
                },
                Kind::Number { value, format } => {
                    return self.number(item, tables.value(value), format, at, known, rest, then);
                }
                Kind::Choice { node } => {
                    return self.choice(item, tables.node(node), at, known, rest, then);
                }
                Kind::Label { value, node } => {
                    self.relative = true;
                    let start = self.skip_spaces(at);
                    return match self.ask_scope(start, Place::Label) {
                        Some(term) => {
                            self.place(item, tables.value(value), term, start, known, rest, then)
                        }
                        None => self.choice(item, tables.node(node), at, known, rest, then),
                    };
                }
                Kind::Any(members) => {
                    let group =
                        Group { members: members.of(tables.items), used: 0, rest, up: then };
                    return self.any(group, at, known);
                }
            }
        }
    }

    /// What follows a member of a group, or the whole form.
    #[inline(never)]
    fn go_on(&mut self, then: &Then, at: usize, known: &Cube) -> bool {
        match *then {
            Then::Note(_) if self.after_word(at) && self.in_word(at) => false,
            Then::Note(end) => {
                end.set(at);
                true
            }
            Then::Member { group, start, empty: false } => {
                self.skip_spaces(start) < at && self.any(group, at, known)
            }
            Then::Member { group, start, empty: true } => {
                self.skip_spaces(start) >= at && self.omit(group, at, known)
            }
            _ if self.skip_spaces(at) < self.text.len() => self.fail(at, Cause::Trailing, then),
            _ => self.finish(known),
        }
    }

    #[inline]
    fn viable(&mut self, at: usize) -> Viable {
        if self.looked.0 != at {
            self.looked = (at, self.look(at));
        }
        self.looked.1
    }

    #[inline(never)]
    fn look(&self, at: usize) -> Viable {
        let rest = &self.text[self.skip_spaces(at)..];
        let (starts, sizes) = match rest.first() {
            None => (0, 0),
            Some(&(BLANK | FLOAT_BLANK)) => (u64::MAX, 0),
            Some(&byte) if self.scope.is_some() => (start::of(byte) | start::NUMBER, 0),
            Some(&byte @ (b'0'..=b'9' | b'+' | b'-' | b'.')) => match integer(rest) {
                Some((number, len)) if !self.after_word(at) || self.skip_spaces(at) > at => {
                    let fraction = matches!(rest.get(len), Some(b'.' | b'e' | b'E' | b'8' | b'9'));
                    (
                        start::of(byte),
                        start::size(number) | if fraction { start::FRACTION } else { 0 },
                    )
                }
                _ => (start::of(byte) | start::NUMBER, 0),
            },
            // Only `hexbare` and the floats' names can start with a letter, and both take fractions.
            Some(&byte @ (b'a'..=b'f' | b'A'..=b'F' | b'I' | b'i' | b'Q' | b'q' | b'S')) => {
                (start::of(byte), start::FRACTION)
            }
            Some(&byte) => (start::of(byte), 0),
        };
        Viable { starts: starts | start::EMPTY, sizes }
    }

    fn choice(
        &mut self,
        item: &Item,
        node: &Node,
        at: usize,
        known: &Cube,
        rest: &[Item],
        then: &Then,
    ) -> bool {
        let tables = self.tables;
        let (viable, depth) = (self.viable(at), self.parser.path.len());
        let mut empty_is_hopeless = false;
        for (id, rule) in node.rules.ids().zip(node.rules.of(tables.rules)) {
            if (rule.starts & viable.starts) | (rule.sizes & viable.sizes) == 0
                || empty_is_hopeless && rule.items.len == 0
            {
                continue;
            }
            // Most rules fail in their first text, which is quicker to test than their bits.
            let (mut items, mut from) = (self.template(rule), at);
            if let [first, others @ ..] = items
                && let Kind::Text(text) = first.kind()
                && self.failures.is_none()
            {
                let Some(end) = self.literal(text.of(tables.text), at) else { continue };
                (items, from) = (others, end);
            }
            self.steps += 1;
            if self.steps >= MAX_STEPS {
                return false;
            }
            let close = Then::Close { rule, item, start: at, rest, up: then };
            let met;
            let known = if rule.fixed.is_any() {
                known
            } else {
                met = narrowed(tables, known, rule);
                let Some(met) = &met else {
                    self.conflict(rule, at, known, &close);
                    continue;
                };
                met
            };
            let conflicts = self.conflicts;
            self.parser.path.push(id);
            if self.items(items, from, known, &close) {
                return true;
            }
            self.parser.path.truncate(depth);
            // If the text after an empty rule is wrong, it is as wrong after the next empty one.
            empty_is_hopeless |= rule.items.len == 0 && self.conflicts == conflicts;
        }
        self.fail(at, Cause::Expected(*item), then)
    }

    /// Notes that a rule's bits are taken. It is worth reporting only if the rule's text is there.
    #[inline]
    fn conflict(&mut self, rule: &Rule, at: usize, known: &Cube, close: &Then) {
        self.conflicts += 1;
        if self.failures.is_some()
            && let Some(end) = self.read_alone(rule, at, known)
        {
            self.fail(end, Cause::Conflict, close);
        }
    }

    /// Where a rule's text ends, if it is there and only earlier parts of the instruction stand in its way.
    #[cold]
    fn read_alone(&mut self, rule: &Rule, at: usize, known: &Cube) -> Option<usize> {
        let alone = narrowed(
            self.tables,
            &Cube::of(known.value, known.mask & self.tables.header.given),
            rule,
        )?;
        let (failures, depth, end) = (self.failures.take(), self.parser.path.len(), Cell::new(at));
        self.items(self.template(rule), at, &alone, &Then::Note(&end));
        self.failures = failures;
        self.parser.path.truncate(depth);
        Some(end.get()).filter(|&end| end > self.skip_spaces(at))
    }

    #[inline(never)]
    fn any(&mut self, group: Group, at: usize, known: &Cube) -> bool {
        let next = self.text.get(self.skip_spaces(at));
        let has_text = next.is_some();
        let after_comma = (next == Some(&b',')).then(|| self.skip_spaces(at) + 1);
        let present = |(start, index): (usize, usize)| {
            let then = Then::Member {
                group: Group { used: group.used | 1 << index, ..group },
                start,
                empty: false,
            };
            self.items(&group.members[index..=index], start, known, &then)
        };
        let unused = |start: usize| {
            (0..group.members.len())
                .filter(move |index| group.used >> index & 1 == 0)
                .map(move |index| (start, index))
        };
        (has_text && std::iter::once(at).chain(after_comma).flat_map(unused).any(present))
            || self.omit(group, at, known)
    }

    /// Matches the members that the text left out.
    fn omit(&mut self, group: Group, at: usize, known: &Cube) -> bool {
        let index = group.used.trailing_ones() as usize;
        if index >= group.members.len() {
            return self.items(group.rest, at, known, group.up);
        }
        let then = Then::Member {
            group: Group { used: group.used | 1 << index, ..group },
            start: at,
            empty: true,
        };
        self.items(&group.members[index..=index], at, known, &then)
    }

    #[inline]
    fn ask_scope(&self, at: usize, place: Place) -> Option<Term> {
        let (scope, text) = self.scope?;
        scope
            .number(text.get(at..)?, place)
            .filter(|term| term.len > 0 && at + term.len <= self.text.len())
    }

    #[allow(clippy::too_many_arguments)]
    #[inline(never)]
    fn number(
        &mut self,
        item: &Item,
        value: &Value,
        format: Format,
        at: usize,
        known: &Cube,
        rest: &[Item],
        then: &Then,
    ) -> bool {
        let glued = self.after_word(at);
        let at = if glued { at } else { self.skip_spaces(at) };
        let text = &self.text[at..];
        self.relative |= value.relative != 0;
        if self.has_blanks()
            && let [BLANK | FLOAT_BLANK, after @ ..]
            | [b'+' | b'-', BLANK | FLOAT_BLANK, after @ ..] = text
        {
            if let Kind::Number { value, .. } = item.kind() {
                self.parser.path.extend(blank_marks(at, value, format));
            }
            return self.items(rest, self.text.len() - after.len(), known, then);
        }
        let integral = !glued && format.float().is_none() && format != Format::Digits;
        let expression = integral.then(|| self.ask_scope(at, Place::Number)).flatten();
        let plain = format.parse(text, value.width, glued).map(|(value, len)| Term {
            value,
            len,
            min_bits: 0,
        });
        let plain =
            plain.filter(|plain| expression.is_none_or(|expression| expression.len != plain.len));
        if expression.is_none() && plain.is_none() {
            return self.fail(at, Cause::Expected(*item), then);
        }
        [expression, plain]
            .into_iter()
            .flatten()
            .any(|term| self.place(item, value, term, at, known, rest, then))
    }

    #[allow(clippy::too_many_arguments)]
    #[inline]
    fn place(
        &mut self,
        item: &Item,
        value: &Value,
        term: Term,
        at: usize,
        known: &Cube,
        rest: &[Item],
        then: &Then,
    ) -> bool {
        let wide_enough = u32::from(value.width) >= term.min_bits;
        let end = at + term.len;
        match self
            .tables
            .place(value, term.value, self.address)
            .filter(|_| wide_enough)
            .map(|cube| cube.meet(known))
        {
            Some(Some(known)) => self.items(rest, end, &known, then),
            _ if self.failures.is_some() && self.ends_run(value, rest, then) => {
                let wanted = self.tables.number(value, &known.value, self.address);
                self.fail(end, Cause::WrongEnd { item: *item, start: at, end: wanted }, then)
            }
            _ if self.failures.is_some()
                && let Some(multiple) = self.alignment(value, term.value, known, then) =>
            {
                self.fail(end, Cause::Misaligned { item: *item, start: at, multiple }, then)
            }
            Some(None) => self.fail(end, Cause::Taken { item: *item, start: at }, then),
            None => self.fail(end, Cause::Unfit { item: *item, start: at }, then),
        }
    }

    /// Whether a number follows a colon and another number from the same bits, as the 3 of `v[2:3]` does.
    #[cold]
    fn ends_run(&self, value: &Value, rest: &[Item], then: &Then) -> bool {
        let (tables, Then::Close { rule, .. }) = (self.tables, then) else { return false };
        let items = self.template(rule);
        let [.., first, colon, _] = &items[..items.len().saturating_sub(rest.len())] else {
            return false;
        };
        matches!(
            (first.kind(), colon.kind()),
            (Kind::Number { value: first, .. }, Kind::Text(colon))
                if tables.str(colon) == ":" && tables.word(tables.value(first).bits) == tables.word(value.bits)
        )
    }

    /// The multiple at which a run of registers has to start, if only that is wrong with `first`.
    #[cold]
    fn alignment(&self, value: &Value, first: i64, known: &Cube, then: &Then) -> Option<i64> {
        let fits = |first: i64| {
            self.tables
                .place(value, first, self.address)
                .and_then(|cube| cube.meet(known))
                .is_some()
        };
        let is_run =
            matches!(then, Then::Close { rule, .. } if self.tables.facts(rule).registers.len > 0);
        let repeats = |multiple: &i64| {
            let below = first - first.rem_euclid(*multiple);
            fits(below) && fits(below ^ multiple)
        };
        [2, 4, 8].into_iter().filter(|_| is_run).find(repeats)
    }

    fn finish(&mut self, known: &Cube) -> bool {
        let has_blanks = self.has_blanks();
        let Parser { path, trace, .. } = &mut *self.parser;
        self.conflicts += 1;
        let mut rules = path.iter().filter_map(|&id| self.tables.rules.get(id as usize));
        match &mut self.goal {
            _ if has_blanks && rules.any(|rule| always_beaten(self.tables, rule, known)) => {
                return false;
            }
            Goal::Compare(readings) => return readings.settles(path, known),
            Goal::Read(reading) => {
                *reading = Some(Reading::new(path, known));
                return true;
            }
            Goal::Encode(_) => {}
        }
        let Annotation { bits, len: wanted } = self.annotation;
        let settled = Settler { tables: self.tables, path, trace }.settle(known);
        let fits = |len: usize| {
            wanted.is_none_or(|wanted| wanted == len) && bits.mask.extent() as usize <= 8 * len
        };
        let Some((word, len)) = settled.filter(|&(_, len)| fits(len)) else {
            return self.fail(self.text.len(), Cause::Reserved(known.value), &Then::End);
        };
        self.goal = Goal::Encode(Some(Encoded::new(self.tables, (word, len), self.relative)));
        true
    }
}

/// The words in `known` that have a rule's fixed bits. Out of line, it is done with vectors.
#[inline(never)]
fn narrowed(tables: &Tables, known: &Cube, rule: &Rule) -> Option<Cube> {
    known.meet(&tables.cube(rule.fixed))
}
