//! Turns the model of an opcode into forms: one for each pattern of bits that picks a mnemonic.

use super::class::{Values, Writer};
use super::habits::{Census, Habits};
use super::library::Library;
use super::piece::{Piece, Token};
use super::rules::{self, Rule};
use super::template::{self, Operands};
use crate::solver::model::{Atom, Label, Model, Phrase};
use crate::solver::roles::{Count, Roles};
use crate::solver::table::{Axes, Table};
use crate::solver::text::{self, HOLE, Kind, Zone};
use crate::solver::word::{self, BODY, REUSE, Word};
use crate::solver::{Solution, mnemonics};

pub struct Form {
    pub mnemonic: String,
    pub opcode: Word,
    /// How many of the starting words are of this form.
    pub uses: usize,
    /// The template and the tests.
    pub head: String,
    /// The bits that nothing tests or prints.
    pub ignored: Word,
    /// The bits that are not zero where the text leaves them open: their mask, and their values.
    pub preset: (Word, Word),
    pub tags: String,
}

/// The rules that pick the mnemonics of an opcode, each with one of its words.
pub fn cases(model: &Model) -> Vec<(Rule, Word)> {
    let slot = model.slots.iter().find(|slot| slot.zone == Zone::Mnemonic);
    let rules =
        slot.map(|slot| rules::cover(&slot.table, None, &Habits::default())).unwrap_or_default();
    let example = |rule: Rule| {
        let own = |word: &&Word| {
            rule.matches(**word) && slot.is_some_and(|slot| slot.table.at(**word) == rule.cell)
        };
        let example = *model.examples.iter().find(own)?;
        Some((rule, example))
    };
    rules.into_iter().filter_map(example).collect()
}

pub fn forms(solution: &Solution, library: &mut Library) -> Vec<Form> {
    let census = Census::new(solution);
    let mut forms = Vec::new();
    for (model, roles) in solution.models.iter().zip(&solution.roles) {
        let cases = cases(model);
        let ordered = cases.iter().any(|(rule, _)| !rule.specials.is_empty());
        for (case, example) in &cases {
            let mnemonic = model.mnemonic(*example).unwrap_or_default();
            let habits = census.habits(model, mnemonic, |word| case.matches(word));
            let builder = Builder::new(model, roles, case, mnemonic);
            let mut form = builder.form(solution, &habits, library);
            form.head += if ordered { " first" } else { "" };
            let limits = solution.control_limits.get(example).into_iter();
            let limits =
                limits.flat_map(|limits| limits.tags(mnemonics::has_variable_latency(mnemonic)));
            let tags = mnemonics::tags(mnemonic).into_iter().map(String::from).chain(limits);
            form.tags = tags.collect::<Vec<_>>().join(" ");
            forms.push(form);
        }
    }
    forms
}

struct Builder<'a> {
    model: &'a Model,
    case: &'a Rule,
    mnemonic: &'a str,
    /// For each field, its role if life ranges showed one, and its count.
    usage: Vec<(Option<&'static str>, Count)>,
}

impl<'a> Builder<'a> {
    fn new(model: &'a Model, roles: &Roles, case: &'a Rule, mnemonic: &'a str) -> Self {
        let usual = if mnemonics::takes_pairs(mnemonic) { 2 } else { 1 };
        let usage = (0..model.fields.len()).map(|field| {
            match roles.of(field, model, |word| model.mnemonic(word) == Some(mnemonic)) {
                Some((role, count)) => (Some(role), count),
                None => (None, Count { bits: 0, values: vec![usual] }),
            }
        });
        Self { model, case, mnemonic, usage: usage.collect() }
    }

    fn form(&self, solution: &Solution, habits: &Habits, library: &mut Library) -> Form {
        let is_wide = |field: usize| matches!(self.model.fields[field].kind, Kind::R | Kind::UR);
        let count = |(field, (_, count)): (usize, &(_, Count))| {
            if is_wide(field) {
                template::count(count, self.mnemonic, library)
            } else {
                "#1".to_owned()
            }
        };
        let counts = self.usage.iter().enumerate().map(count).collect();
        let operands = Operands { dialect: solution.dialect, fields: &self.model.fields, counts };
        let mut writer = Writer { mnemonic: self.mnemonic, operands, habits, library, used: 0 };
        let mut template = String::new();
        let mut space = self.model.pivot.map(|_| ' ');
        for (zone, piece) in self.pieces() {
            template.extend(space.take_if(|_| zone == Zone::Operand));
            template += &if zone == Zone::Mnemonic {
                self.mnemonic.to_owned()
            } else {
                writer.write(piece, Some(zone))
            };
        }
        let (mut mask, mut bits) = (self.case.mask, self.case.bits);
        for gate in &self.model.gates {
            // Which reuse flags are legal depends on the control code, which is not the spec's affair.
            let piece = self.restrict(gate, REUSE, |_| Vec::new()).pruned();
            match &rules::cover(&piece.table, None, habits)[..] {
                _ if piece.is_constant() || piece.texts.is_empty() => {}
                [only] if only.specials.is_empty() => {
                    (mask, bits) = (mask | only.mask, bits | only.bits)
                }
                _ => template += &writer.write(piece, None),
            }
        }
        let opcode = self.model.opcode;
        let mut head = format!("\"{template}\" 11:0={:#05x}", opcode & 0xfff);
        if solution.idle == 0 {
            head += &format!(" 91={}", opcode >> 91);
        }
        for run in word::runs(mask) {
            head += &format!(" {}={}", word::spell(run), word::extract(bits, run));
        }
        for field in &self.case.specials {
            let values = field.values.iter().map(|&bits| word::extract(bits, field.mask)).collect();
            head += &format!(" {}={}", word::spell(field.mask), Values::List(values).spell());
            mask |= field.mask;
        }
        // A default reads better as the value of a whole register field.
        let touched = self.model.register_masks().filter(|field| field & habits.default != 0);
        let preset = touched.fold(habits.default, |all, field| all | field) & !mask;
        let ignored = BODY & !mask & !writer.used & !preset | solution.idle;
        Form {
            mnemonic: self.mnemonic.to_owned(),
            opcode,
            uses: habits.real.len(),
            head,
            ignored,
            preset: (preset, habits.default & preset),
            tags: String::new(),
        }
    }

    /// The slots as this form sees them, with modifiers that hang together in one piece.
    fn pieces(&self) -> Vec<(Zone, Piece)> {
        let mut pieces: Vec<(Zone, Piece)> = Vec::new();
        for (place, slot) in self.model.slots.iter().enumerate() {
            let spell = |phrase: u32| self.tokens(place, &self.model.phrases[phrase as usize]);
            let piece = self.restrict(&slot.table, 0, spell).pruned().with_reuse_tokens();
            let last = pieces
                .last_mut()
                .filter(|(zone, _)| *zone == Zone::Modifier && slot.zone == Zone::Modifier);
            match last.and_then(|last| Some((last.1.joined(&piece)?, last))) {
                Some((joined, last)) => last.1 = joined,
                None => pieces.push((slot.zone, piece)),
            }
        }
        pieces
    }

    /// A table where this form's bits are fixed and the `cleared` ones are zero.
    fn restrict(&self, table: &Table, cleared: Word, spell: impl Fn(u32) -> Vec<Token>) -> Piece {
        let bits = table.axes.bits & !self.case.mask & !cleared;
        let axes = Axes { bits, fields: table.axes.fields.clone() };
        Piece::build(axes, |layer, word| table.cell(layer, word | self.case.bits).map(&spell))
    }

    /// A phrase in slot `place`, with its separators and roles.
    fn tokens(&self, place: usize, phrase: &Phrase) -> Vec<Token> {
        let text = |text: &str| Token::Text(text.to_owned());

        let mut tokens = Vec::new();
        for (order, atom) in
            phrase.atoms.iter().map(|&atom| &self.model.atoms[atom as usize]).enumerate()
        {
            let (before, after) = match (atom.zone, self.model.pivot) {
                (Zone::Guard, _) => ("", " "),
                (Zone::Mnemonic | Zone::Modifier, _) => {
                    tokens.push(text(&atom.text));
                    continue;
                }
                (_, Some(pivot)) if place < pivot => ("", ", "),
                (_, Some(pivot)) if place == pivot && order == 0 => ("", ""),
                (_, None) if phrase.opens && order == 0 => (" ", ""),
                _ => (", ", ""),
            };
            let is_written =
                self.model.pivot == Some(place) && mnemonics::writes_first(self.mnemonic);
            let role = match atom.fields().find_map(|field| self.usage[field].0) {
                _ if atom.zone == Zone::Guard => "guard",
                Some(role) => role,
                None if is_written => "write",
                None => "read",
            };
            tokens.extend((!before.is_empty()).then(|| text(before)));
            tokens.extend(
                [Token::Open(role)].into_iter().chain(operand_tokens(atom)).chain([Token::Close]),
            );
            tokens.extend((!after.is_empty()).then(|| text(after)));
        }
        tokens
    }
}

fn operand_tokens(atom: &Atom) -> Vec<Token> {
    let mut labels = atom.labels.iter();
    let mut tokens = Vec::new();
    let mut rest = atom.text.as_str();
    while let Some(first) = rest.chars().next() {
        let dot = usize::from(first == '.');
        let (token, after) =
            rest.split_at((dot + text::word_length(&rest[dot..])).max(first.len_utf8()));
        tokens.push(match (first == HOLE).then(|| labels.next()).flatten() {
            Some(Label::Field(field)) => Token::Field(*field),
            Some(Label::Fixed(hole)) => Token::Fixed(*hole),
            None => Token::Text(token.to_owned()),
        });
        rest = after;
    }
    tokens
}
