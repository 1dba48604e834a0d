//! Parses the tokens of one rule: its template and attributes.

use rustc_hash::FxHashMap;

use super::ast::{Expr, Item, Length, Register, Rule, Test};
use super::error::{Result, Span, suggest};
use super::lexer::Token;
use super::parser::{Bare, Cursor};
use super::tables::{Role, Syntax, flag};

/// The attributes that are a single word.
pub const FLAGS: [&str; 6] = ["first", "exact", "vendor", "accept", "alias", "invalid"];

/// More tokens than this in one rule can only come from layouts that take each other.
const MAX_TOKENS: usize = 4096;

pub type Layouts = FxHashMap<String, Vec<Token>>;

/// `subject` is what a bare number tests: a class's first parameter.
pub fn parse_rule(
    tokens: &[Token],
    span: Span,
    layouts: &Layouts,
    subject: Option<&str>,
) -> Result<Rule> {
    let mut rule = Rule { span, flags: flag::PRINTED, ..Rule::default() };
    let mut template = None;
    let mut pending: Vec<&Token> = tokens.iter().rev().collect();
    let mut seen = 0;
    while let Some(token) = pending.pop() {
        seen += 1;
        if seen > MAX_TOKENS {
            return Err(token.span.error("this rule is too long; does a layout take itself?"));
        }
        let mut cursor = Cursor::new(token);
        if let Some(name) = token.text.strip_prefix(':') {
            let layout = layouts.get(name).ok_or_else(|| {
                let hint = suggest(name, layouts.keys().map(String::as_str));
                token.span.error(format!("there is no layout `{name}`{hint}"))
            })?;
            pending.extend(layout.iter().rev());
        } else if let Some(tag) = token.text.strip_prefix('+') {
            let (name, value) = tag.split_once('=').unwrap_or((tag, ""));
            rule.tags.retain(|(earlier, _)| earlier != name);
            rule.tags.push((name.into(), value.into()));
        } else if FLAGS.contains(&token.text.as_str()) {
            set_flag(&mut rule, &token.text);
        } else if token.text.starts_with('"') {
            if template.replace((cursor.quoted()?, token.span)).is_some() {
                return Err(token
                    .span
                    .error("a rule has one template; separate alternatives with ` | `"));
            }
            cursor.finish()?;
        } else {
            parse_attribute(&mut rule, token, &mut cursor, subject)?;
            cursor.finish()?;
        }
    }
    rule.template = match template {
        Some(template) => template,
        None if rule.flags & flag::INVALID != 0 => (Vec::new(), rule.span),
        None => return Err(rule.span.error("this rule has no template")),
    };
    Ok(rule)
}

fn set_flag(rule: &mut Rule, name: &str) {
    match name {
        "first" => rule.ordered = true,
        "exact" => rule.flags &= !(Syntax::Vendor as u8),
        "vendor" => rule.flags &= !(Syntax::Exact as u8),
        "accept" => rule.flags &= !flag::PRINTED,
        "alias" => rule.flags |= flag::ALIAS,
        _ => rule.flags |= flag::INVALID,
    }
}

fn parse_attribute(
    rule: &mut Rule,
    token: &Token,
    cursor: &mut Cursor,
    subject: Option<&str>,
) -> Result<()> {
    if cursor.eat("len={") {
        let bit = cursor.small()?;
        cursor.expect(" ")?;
        let short = cursor.small()?;
        cursor.expect("|")?;
        rule.length = Some(Length::Either { bit, short, long: cursor.small()? });
        cursor.expect("}")?;
    } else if let Some((_, unit)) =
        [("len=", 8), ("bits=", 1)].into_iter().find(|(key, _)| cursor.eat(key))
    {
        rule.length = Some(Length::Bits(cursor.value(Bare::Constant)?, unit));
    } else if cursor.eat("ignore=") {
        loop {
            let field = cursor.value(Bare::Bit)?;
            rule.ignored.push((
                field,
                if cursor.eat("=") { cursor.value(Bare::Constant)? } else { Expr::Constant(0) },
            ));
            if !cursor.comma() {
                break;
            }
        }
    } else if cursor.eat("reg=") {
        rule.registers.push(parse_register(cursor)?);
    } else if let Some((_, role)) = [("reads=", Role::Read), ("writes=", Role::Write)]
        .into_iter()
        .find(|(key, _)| cursor.eat(key))
    {
        // A family may fill the list from a column that some rows leave empty.
        while cursor.finish().is_err() {
            if !cursor.comma() {
                rule.implicit.push(Item::Use(cursor.name()?.into(), Vec::new(), role));
            }
        }
    } else {
        rule.tests.push((parse_test(token, cursor, subject)?, token.span));
    }
    Ok(())
}

fn parse_register(cursor: &mut Cursor) -> Result<Register> {
    let mut register =
        Register { file: cursor.name()?.into(), index: None, count: Expr::Constant(1) };
    if cursor.eat("(") {
        register.index = Some(cursor.value(Bare::Constant)?);
        if cursor.comma() {
            register.count = cursor.value(Bare::Constant)?;
        }
        cursor.expect(")")?;
    }
    Ok(register)
}

fn parse_test(token: &Token, cursor: &mut Cursor, subject: Option<&str>) -> Result<Test> {
    if !token.text.contains('=') {
        return match subject.filter(|_| token.text.starts_with(|c: char| c.is_ascii_digit())) {
            Some(subject) => Ok(Test::Among {
                value: Expr::Name(subject.into()),
                allowed: cursor.allowed()?,
                negated: false,
            }),
            None => Err(token.span.error(format!(
                "`{}` is no attribute{}",
                token.text,
                suggest(&token.text, FLAGS)
            ))),
        };
    }
    let value = cursor.value(Bare::Bit)?;
    if cursor.eat("==") {
        return Ok(Test::Same(value, cursor.value(Bare::Bit)?));
    }
    let negated = cursor.eat("!");
    cursor.expect("=")?;
    Ok(Test::Among { value, allowed: cursor.allowed()?, negated })
}
