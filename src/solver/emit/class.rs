//! Writes a piece as part of a template: plain text, a choice, or a class from the library.

use std::fmt::Write;

use super::habits::Habits;
use super::library::{Library, Section};
use super::piece::{Piece, Token};
use super::rules::{self, Rule};
use super::template::{self, Operands, Scope};
use crate::solver::table::Cell;
use crate::solver::text::{Kind, Zone};
use crate::solver::word::{self, Word, bit};

/// A longer choice is easier to read as a class.
const LONGEST_CHOICE: usize = 36;

pub struct Writer<'a> {
    pub mnemonic: &'a str,
    pub operands: Operands<'a>,
    pub habits: &'a Habits,
    pub library: &'a mut Library,
    /// The bits that what has been written tests or prints.
    pub used: Word,
}

impl Writer<'_> {
    /// `zone` is `None` for a gate.
    pub fn write(&mut self, piece: Piece, zone: Option<Zone>) -> String {
        let piece = piece.pruned();
        if let Some((before, role, after)) = lone_operand(&piece) {
            let inner = piece.edited(|text| &text[before.len() + 1..text.len() - after.len() - 1]);
            let inner = template::with_role(&self.write(inner, zone), role);
            let mut outside = Scope::default();
            return self.operands.spell(before, &mut outside)
                + &inner
                + &self.operands.spell(after, &mut outside);
        }
        if let Some((head, tail)) = piece.split_tail() {
            return self.write(head, zone) + &self.write(tail, Some(Zone::Modifier));
        }
        let has_bits = |token: &&Token| matches!(token, Token::Field(_) | Token::Reuse(_));
        let holes = piece.texts.iter().flatten().filter(has_bits).count();
        for token in piece.texts.iter().flatten() {
            self.used |= match token {
                Token::Field(field) => self.operands.fields[*field].mask,
                Token::Reuse(index) => bit(*index),
                _ => 0,
            };
        }
        if piece.is_constant() && holes < 2 {
            return self.operands.spell(&piece.texts[0], &mut Scope::default());
        }
        let is_plain = piece.texts.iter().flatten().all(|token| matches!(token, Token::Text(_)));
        let choice = (is_plain && zone.is_some()).then(|| self.choice(&piece)).flatten();
        choice.unwrap_or_else(|| self.class(&piece, zone))
    }

    fn choice(&mut self, piece: &Piece) -> Option<String> {
        let Piece { table, texts } = piece;
        let popularity = self.habits.popularity(table);
        let shadowed = |cell: usize| {
            (0..cell).any(|earlier| {
                table.cells[earlier] == table.cells[cell] && popularity[earlier] < popularity[cell]
            })
        };
        if !table.axes.fields.is_empty()
            || table.cells.len() > 8
            || (0..table.cells.len()).any(shadowed)
        {
            return None;
        }
        let entry = |cell: &Cell| match cell {
            Cell::Value(text) => self.operands.spell(&texts[*text as usize], &mut Scope::default()),
            _ => "~".to_owned(),
        };
        let length = table.cells.iter().rposition(|cell| matches!(cell, Cell::Value(_)))? + 1;
        let entries = table.cells[..length.max(2)].iter().map(entry).collect::<Vec<_>>().join("|");
        let is_sign = texts.iter().flatten().any(|token| *token == Token::Text("~".to_owned()));
        (entries.len() <= LONGEST_CHOICE && !is_sign).then(|| {
            self.used |= table.axes.bits;
            format!("{{{} {entries}}}", word::spell(table.axes.bits))
        })
    }

    fn class(&mut self, piece: &Piece, zone: Option<Zone>) -> String {
        let mut scope = Scope { in_class: true, parameters: Vec::new() };
        let mut longest_first: Vec<&Vec<Token>> = piece.texts.iter().collect();
        longest_first.sort_by_key(|text| std::cmp::Reverse(text.len()));
        longest_first.iter().for_each(|text| _ = self.operands.spell(text, &mut scope));

        let silent =
            piece.texts.iter().position(Vec::is_empty).map(|text| Cell::Value(text as u32));
        let rules = rules::cover(&piece.table, silent, self.habits);
        let tested = rules.iter().fold(0, |mask, rule| mask | rule.mask);
        let groups = bit_groups(piece, tested);
        let names: Vec<String> =
            groups.iter().map(|&(name, mask)| scope.bind(name, word::spell(mask))).collect();
        self.used |= tested;
        let revealing = Some(self.habits.revealing & tested).filter(|&flags| flags != 0);
        let mut lines: Vec<Line> = Vec::new();
        for rule in &rules {
            let is_special = !rule.specials.is_empty();
            let mut tests = Vec::new();
            for field in &rule.specials {
                let values: Vec<u128> =
                    field.values.iter().map(|&bits| word::extract(bits, field.mask)).collect();
                tests
                    .push((self.operands.bind_field(field.mask, &mut scope), Values::List(values)));
                self.used |= field.mask;
            }
            let tested = groups.iter().zip(&names).filter(|((_, mask), _)| rule.mask & mask != 0);
            tests.extend(tested.map(|(&(_, mask), name)| (name.clone(), Values::of(rule, mask))));
            let Cell::Value(text) = rule.cell else {
                lines.push(Line { tests, rest: "invalid".to_owned(), is_special });
                continue;
            };
            let text = &piece.texts[text as usize];
            let alias = if is_special { " alias" } else { "" };
            let mut rest = format!("\"{}\"{alias}", self.operands.spell(text, &mut scope));
            if let Some(fuller) = revealing
                .filter(|flag| rule.mask & !rule.bits & flag != 0)
                .and_then(|flag| fuller_text(piece, rule, flag))
            {
                lines.push(Line {
                    tests: tests.clone(),
                    rest: format!("\"{}\"{alias} exact", self.operands.spell(&fuller, &mut scope)),
                    is_special,
                });
                rest += " vendor";
            }
            let line = Line { tests, rest, is_special };
            if is_special
                || revealing.is_some()
                || !lines
                    .iter_mut()
                    .rev()
                    .find(|other| other.rest == line.rest)
                    .is_some_and(|other| other.absorb(&line))
            {
                lines.push(line);
            }
        }
        // The same rules should read the same whatever order their bits have in the word.
        let general = lines.iter().take_while(|line| line.is_special).count();
        let firsts: Vec<(String, Vec<(String, Values)>)> =
            lines[general..].iter().map(|line| (line.rest.clone(), line.tests.clone())).collect();
        if revealing.is_none() {
            lines[general..].sort_by_key(|line| {
                firsts.iter().find(|(rest, _)| *rest == line.rest).map(|(_, tests)| tests)
            });
        }
        let (names, arguments): (Vec<String>, Vec<String>) = scope.parameters.into_iter().unzip();
        let mut ordered = general > 0;
        // Of two optional operands in a row, a lone one is the first. The encoder must try to read
        // it before it tries to leave it out, so the special cases go last, and win by being narrower.
        if ordered
            && piece.texts.iter().any(Vec::is_empty)
            && zone == Some(Zone::Operand)
            && rules::are_nested(&rules)
        {
            lines.rotate_left(general);
            ordered = false;
        }
        let mut body = format!("({}){}", names.join(", "), if ordered { " first" } else { "" });
        let tests: Vec<String> = lines.iter().map(|line| line.tests(names.len() == 1)).collect();
        let width = tests.iter().map(String::len).filter(|&length| length <= 40).max().unwrap_or(0);
        for (tests, line) in tests.iter().zip(&lines) {
            let _ = match lines.len() {
                1 if tests.is_empty() => write!(body, " = {}", line.rest),
                _ => write!(body, "\n  {tests:width$}  {}", line.rest),
            };
        }
        let (section, name) = match zone {
            None => (Section::Legality, format!("{}_legal", self.mnemonic)),
            Some(Zone::Guard) => {
                (Section::Operands, if body.contains("UP") { "UGuard" } else { "Guard" }.to_owned())
            }
            Some(Zone::Operand) => (Section::Operands, self.operand_name(piece, &groups)),
            Some(_) => (Section::Modifiers, name_from_words(piece, self.mnemonic)),
        };
        format!("{{{} {}}}", self.library.declare(section, &name, body), arguments.join(", "))
    }

    fn operand_name(&self, piece: &Piece, groups: &[(&str, Word)]) -> String {
        let is_field = |token: &&Token| matches!(token, Token::Field(_));
        let fullest = piece
            .texts
            .iter()
            .max_by_key(|text| text.iter().filter(is_field).count())
            .map_or(&[][..], Vec::as_slice);
        let is = |token: &Token, wanted: &str| matches!(token, Token::Text(text) if text == wanted);
        let kind = |token: &Token| {
            let &Token::Field(field) = token else { return None };
            let wide = if self.operands.counts[field] == "#1" { "" } else { "x" };
            Some(match self.operands.fields[field].kind {
                Kind::Hex => "Imm".to_owned(),
                kind => kind.file().map_or("Float".to_owned(), |file| file.to_owned() + wide),
            })
        };
        let kinds: String = fullest.iter().filter_map(kind).collect();
        let core =
            match fullest.iter().position(|token| is(token, "[")).map(|at| fullest[..at].last()) {
                _ if kinds.is_empty() => return name_from_words(piece, self.mnemonic),
                Some(Some(token)) if is(token, "c") || is(token, "cx") => {
                    "Const".to_owned() + &kinds.replace("Imm", "")
                }
                Some(Some(Token::Text(word)))
                    if word.starts_with(|c: char| c.is_ascii_lowercase()) =>
                {
                    word[..1].to_uppercase() + &word[1..]
                }
                Some(_) => "Address".to_owned() + &kinds.replace("Imm", ""),
                None => kinds,
            };
        let reused = piece.texts.iter().flatten().any(|token| matches!(token, Token::Reuse(_)));
        let signs = [("neg", "Neg"), ("abs", "Abs"), ("not", "Not")]
            .into_iter()
            .filter(|(name, _)| groups.iter().any(|group| group.0 == *name));
        let leads = piece.texts.iter().any(|text| text.last().is_some_and(|last| is(last, ", ")));
        let optional =
            piece.texts.iter().any(Vec::is_empty).then_some(if leads { "Lead" } else { "Opt" });
        optional
            .into_iter()
            .chain(signs.map(|(_, prefix)| prefix))
            .chain([core.as_str()])
            .chain(reused.then_some("Reuse"))
            .collect()
    }
}

/// If every text is one operand, with one role and the same separators: those and the role.
fn lone_operand(piece: &Piece) -> Option<(&[Token], &'static str, &[Token])> {
    fn frame(text: &[Token]) -> Option<(&[Token], &'static str, &[Token])> {
        let (open, role) = text.iter().enumerate().find_map(|(at, token)| {
            if let Token::Open(role) = token { Some((at, *role)) } else { None }
        })?;
        let after = &text[text.iter().position(|token| *token == Token::Close)? + 1..];
        (!after.contains(&Token::Close)).then_some((&text[..open], role, after))
    }
    let first = frame(piece.texts.first()?)?;
    piece.texts.iter().all(|text| frame(text) == Some(first)).then_some(first)
}

/// The text of a rule with the register that the oracle hides before it, in parentheses:
/// `desc(UR4)[R2.64]`. Setting `flag` would show that register.
fn fuller_text(piece: &Piece, rule: &Rule, flag: Word) -> Option<Vec<Token>> {
    let is_layer = |layer: &usize| {
        let specials = piece.table.axes.specials(layer << piece.table.axes.bits.count_ones());
        specials
            .filter_map(|(field, value)| Some((field.mask, value?)))
            .eq(rule.specials.iter().map(|field| (field.mask, field.values[0])))
    };
    let layer = piece.places(0).map(|(layer, _)| layer).find(is_layer)?;
    let mut full = piece.text(layer, rule.bits | flag)?.to_vec();
    match full.strip_suffix(piece.text(layer, rule.bits)?)? {
        [Token::Text(_), Token::Text(open), Token::Field(_), Token::Text(_)] if open == "[" => {}
        _ => return None,
    }
    (full[1], full[3]) = (Token::Text("(".to_owned()), Token::Text(")".to_owned()));
    Some(full)
}

/// Parameters for the `tested` bits: one for each bit that only adds a sign, then one for each run.
fn bit_groups(piece: &Piece, tested: Word) -> Vec<(&'static str, Word)> {
    let mut groups = Vec::new();
    let mut rest = tested;
    for (name, signs) in [("neg", &["-", "~"][..]), ("abs", &["|"]), ("not", &["!"])] {
        let is_sign =
            |token: &&Token| matches!(token, Token::Text(text) if signs.contains(&text.as_str()));
        for flag in word::ones(rest).map(bit) {
            let pairs = piece.places(piece.table.axes.bits & !flag).filter_map(|(layer, word)| {
                piece.text(layer, word).zip(piece.text(layer, word | flag))
            });
            let mut changes = pairs
                .filter(|(clear, set)| clear != set && !clear.is_empty() && !set.is_empty())
                .peekable();
            if changes.peek().is_some()
                && changes.all(|(clear, set)| set.iter().filter(|token| !is_sign(token)).eq(clear))
            {
                groups.push((name, flag));
                rest &= !flag;
            }
        }
    }
    groups.extend(word::runs(rest).map(|run| ("mode", run)));
    groups
}

/// A name made of the first few words that a piece can print.
fn name_from_words(piece: &Piece, mnemonic: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    for token in piece.texts.iter().flatten() {
        let Token::Text(text) = token else { continue };
        let word = text.trim_matches(['.', '_']);
        if word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !words.contains(&word)
            && words.len() < 3
            && words.concat().len() < 12
        {
            words.push(word);
        }
    }
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_uppercase()) {
        name
    } else {
        format!("{mnemonic}_{name}").trim_end_matches('_').to_owned()
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Values {
    List(Vec<u128>),
    Pattern(String),
}

impl Values {
    /// What a rule asks of the bits under `mask`.
    fn of(rule: &Rule, mask: Word) -> Self {
        if rule.mask & mask == mask {
            return Values::List(vec![word::extract(rule.bits, mask)]);
        }
        let digit = |index| {
            if rule.mask & bit(index) == 0 {
                'x'
            } else {
                char::from(b'0' + (rule.bits >> index & 1) as u8)
            }
        };
        Values::Pattern(word::ones(mask).map(digit).collect::<String>().chars().rev().collect())
    }

    pub fn spell(&self) -> String {
        let number =
            |&value: &u128| if value > 255 { format!("{value:#x}") } else { value.to_string() };
        match self {
            Values::Pattern(digits) => format!("0b{digits}"),
            Values::List(values) => template::ranges(values.chunk_by(|a, b| a + 1 == *b), number),
        }
    }
}

/// A rule of a class: its tests by parameter, then its template and attributes.
struct Line {
    tests: Vec<(String, Values)>,
    rest: String,
    is_special: bool,
}

impl Line {
    /// Takes in a line that differs only in having a higher value for one parameter.
    fn absorb(&mut self, other: &Line) -> bool {
        if !self.tests.iter().map(|test| &test.0).eq(other.tests.iter().map(|test| &test.0)) {
            return false;
        }
        let mut differing = self.tests.iter_mut().zip(&other.tests).filter(|(a, b)| a != b);
        match (differing.next(), differing.next()) {
            (Some(((_, Values::List(own)), (_, Values::List(more)))), None)
                if own.last() < more.first() =>
            {
                own.extend(more)
            }
            _ => return false,
        }
        true
    }

    fn tests(&self, bare: bool) -> String {
        let test = |(name, values): &(String, Values)| match values {
            Values::List(_) if bare => values.spell(),
            _ => format!("{name}={}", values.spell()),
        };
        self.tests.iter().map(test).collect::<Vec<_>>().join(" ")
    }
}
