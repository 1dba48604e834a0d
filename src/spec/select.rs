//! Picks out what a spec says about one target, with its families stamped out and its rules parsed.

use rustc_hash::FxHashMap;

use super::ast::{Class, Expr, Rule};
use super::attributes::{Layouts, parse_rule};
use super::error::{Diagnostic, Result, Span};
use super::families::{Stamper, is_family_line, signature};
use super::glossary;
use super::lexer::{Token, span_of, unquote};
use super::outline::{Declaration, Outline};
use super::parser::{Bare, Cursor};
use super::semantics::{self, SyntaxError};

#[derive(Default)]
pub struct Selection {
    pub given: Vec<(Expr, Span)>,
    pub lets: FxHashMap<String, Expr>,
    pub classes: FxHashMap<String, Class>,
    pub forms: Vec<Rule>,
    /// Mnemonics and their descriptions.
    pub abouts: Vec<(String, String)>,
    /// What is kept as text for the layers above: the keyword and a name, and what is said of that.
    pub notes: Vec<(String, String)>,
}

struct Selector<'a> {
    stamper: Stamper<'a>,
    layouts: Layouts,
    selection: Selection,
}

pub fn select(outline: &Outline, target: usize, errors: &mut Vec<Diagnostic>) -> Selection {
    let head_here = |declaration: &Declaration| match &declaration.scope {
        Some(scope) if !outline.holds(&scope.text, scope.span, target)? => Ok(None),
        _ => {
            // An `on` among the alternatives of a one-line class belongs to its alternative.
            let head = &declaration.head;
            let inline = head.iter().position(|token| token.text == "=" && head[0].text == "class");
            let (head, alternatives) = head.split_at(inline.unwrap_or(head.len()));
            Ok(outline.select(head, target)?.map(|head| [&head, alternatives].concat()))
        }
    };
    let mut declarations = Vec::new();
    for declaration in &outline.declarations {
        match head_here(declaration) {
            Ok(head) => declarations.extend(head.map(|head| (head, &declaration.body))),
            Err(error) => errors.push(error),
        }
    }
    let stamper = Stamper { outline, target, families: FxHashMap::default() };
    let mut selector =
        Selector { stamper, layouts: Layouts::default(), selection: Selection::default() };
    errors.extend(
        declarations.iter().filter_map(|(head, body)| selector.declare_macro(head, body).err()),
    );
    for (head, body) in &declarations {
        let result = selector.read(head, body, errors);
        errors.extend(result.err());
    }
    selector.selection
}

fn insert_new<T>(map: &mut FxHashMap<String, T>, name: &str, span: Span, value: T) -> Result<()> {
    map.insert(name.into(), value)
        .map_or(Ok(()), |_| Err(span.error(format!("`{name}` is declared twice"))))
}

fn whole_value(token: &Token) -> Result<Expr> {
    let mut cursor = Cursor::new(token);
    let value = cursor.value(Bare::Bit)?;
    cursor.finish().map(|()| value)
}

/// The text of a declaration of semantics, if it can be parsed.
fn checked_semantics(head: &[Token], body: &[Vec<Token>]) -> Result<String> {
    let (mut text, mut starts) = (String::new(), Vec::new());
    for token in head.iter().chain(body.iter().flatten()) {
        if !text.is_empty() && !text.ends_with(' ') && !token.text.starts_with('\n') {
            text.push(' ');
        }
        starts.push((text.len(), token.span));
        text += &token.text;
    }
    match semantics::parse(&text) {
        Ok(_) => Ok(text),
        Err(SyntaxError(at, message)) => {
            Err(starts[starts.partition_point(|&(start, _)| start <= at) - 1].1.error(message))
        }
    }
}

impl Selector<'_> {
    /// Layouts and families come first, since rules can't be parsed without them.
    fn declare_macro(&mut self, head: &[Token], body: &[Vec<Token>]) -> Result<()> {
        match (head[0].text.as_str(), &head[1..]) {
            ("layout", [name, attributes @ ..]) => {
                insert_new(&mut self.layouts, &name.text, name.span, attributes.to_vec())
            }
            ("family", _) => self.stamper.declare(head, body),
            _ => Ok(()),
        }
    }

    fn read(
        &mut self,
        head: &[Token],
        body: &[Vec<Token>],
        errors: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        match (head[0].text.as_str(), &head[1..]) {
            ("layout", [_, ..]) => {}
            ("given", [field]) => self.selection.given.push((whole_value(field)?, field.span)),
            ("let", [name, equals, value]) if equals.text == "=" => {
                insert_new(&mut self.selection.lets, &name.text, name.span, whole_value(value)?)?
            }
            ("class", [name, rest @ ..]) => self.read_class(name, rest, body)?,
            ("form", [_, ..]) => self.read_form(head, span_of(head), None)?,
            ("about", [names, text]) => {
                let text = unquote(&text.text).replace("\\\"", "\"");
                self.selection
                    .abouts
                    .extend(names.text.split(',').map(|name| (name.into(), text.clone())));
            }
            ("chip", properties @ [_, ..]) => {
                for property in properties {
                    let (name, value) =
                        property.text.split_once('=').unwrap_or((&property.text, ""));
                    self.selection.notes.push((format!("chip {name}"), unquote(value).into()));
                }
            }
            ("timing", [name]) => {
                for row in body {
                    let row = self.stamper.outline.select(row, self.stamper.target)?;
                    let words: Vec<&str> = row.iter().flatten().map(|token| &*token.text).collect();
                    let note = (format!("timing {}", name.text), words.join(" "));
                    self.selection.notes.extend(row.is_some().then_some(note));
                }
            }
            (keyword, _) if semantics::KEYWORDS.contains(&keyword) => self
                .selection
                .notes
                .push((format!("semantics {keyword}"), checked_semantics(head, body)?)),
            (keyword, rest) if glossary::KEYWORDS.contains(&keyword) => {
                let tokens: Vec<&str> = rest.iter().map(|token| &*token.text).collect();
                glossary::Entry::parse(keyword, &tokens)
                    .map_err(|usage| span_of(head).error(usage))?;
                self.selection.notes.push((format!("glossary {keyword}"), tokens.join("\n")));
            }
            ("family", [name, ..]) => {
                self.read_rows(&name.with_text(signature(name)?.0), Vec::new(), body, errors)?
            }
            ("rows", [name, rest @ ..]) => self.read_rows(name, rest.to_vec(), body, errors)?,
            (keyword, _) => {
                return Err(
                    span_of(head).error(format!("this `{keyword}` has too few or too many parts"))
                );
            }
        }
        Ok(())
    }

    fn read_class(&mut self, name: &Token, rest: &[Token], body: &[Vec<Token>]) -> Result<()> {
        let (class_name, parameters) = signature(name)?;
        let ordered = rest.first().is_some_and(|token| token.text == "first");
        let inline = match &rest[usize::from(ordered)..] {
            [] => &[],
            [equals, inline @ ..] if equals.text == "=" => inline,
            [other, ..] => {
                return Err(other.span.error("expected `first`, `=` or the end of the line"));
            }
        };
        let (subject, mut rules) = (parameters.first().copied(), Vec::new());
        let lines = std::iter::once(inline).chain(body.iter().map(Vec::as_slice));
        for tokens in lines.flat_map(|line| line.split(|token| token.text == "|")) {
            if let Some(tokens) = self.stamper.outline.select(tokens, self.stamper.target)? {
                let rule = parse_rule(&tokens, span_of(&tokens), &self.layouts, subject)?;
                rules.push(Rule { ordered: ordered || rule.ordered, ..rule });
            }
        }
        let class = Class { parameters: parameters.into_iter().map(String::from).collect(), rules };
        insert_new(&mut self.selection.classes, class_name, name.span, class)
    }

    fn read_rows(
        &mut self,
        name: &Token,
        mut shared: Vec<Token>,
        body: &[Vec<Token>],
        errors: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let by = self.stamper.take_by(&mut shared)?.unwrap_or(self.stamper.family(name)?.by);
        for row in body.iter().filter(|line| !is_family_line(line)) {
            let lines = self.stamper.stamp(self.stamper.family(name)?, by, row, &shared);
            let result = lines.and_then(|lines| {
                lines.iter().try_for_each(|line| match line[0].text.as_str() {
                    "form" => self.read_form(line, line[0].span, Some(span_of(row))),
                    _ => self.read(line, &[], &mut Vec::new()),
                })
            });
            errors.extend(result.err().map(|error| error.note(span_of(row), "for this row")));
        }
        Ok(())
    }

    fn read_form(&mut self, line: &[Token], span: Span, row: Option<Span>) -> Result<()> {
        let form = parse_rule(&line[1..], span, &self.layouts, None)?;
        self.selection.forms.push(Rule { row, ..form });
        Ok(())
    }
}
