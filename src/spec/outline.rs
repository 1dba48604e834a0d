//! Sorts a spec's lines into declarations, and works out which targets each holds for.

use std::collections::BTreeMap;

use super::error::{Diagnostic, Result, Span, suggest};
use super::lexer::{Line, Token, span_of};
use super::tables::Family;
use super::{glossary, semantics};

const KEYWORDS: [&str; 14] = [
    "framing", "target", "group", "on", "given", "let", "layout", "class", "form", "family",
    "rows", "about", "chip", "timing",
];

fn keywords<'a>() -> impl Iterator<Item = &'a str> {
    KEYWORDS.into_iter().chain(semantics::KEYWORDS).chain(glossary::KEYWORDS)
}

/// An unindented line and the indented ones below it.
pub struct Declaration {
    /// The file's `on` line in force here.
    pub scope: Option<Token>,
    pub head: Vec<Token>,
    pub body: Vec<Vec<Token>>,
}

pub struct Outline {
    pub family: Family,
    pub granule: u32,
    /// Each target's names, its own first.
    pub targets: Vec<Vec<String>>,
    groups: BTreeMap<String, Vec<bool>>,
    /// Everything but the framing, the targets and the groups.
    pub declarations: Vec<Declaration>,
}

impl Outline {
    pub fn read(files: Vec<Vec<Line>>, errors: &mut Vec<Diagnostic>) -> Outline {
        let mut outline = Outline {
            family: Family::Plain,
            granule: 1,
            targets: Vec::new(),
            groups: BTreeMap::new(),
            declarations: Vec::new(),
        };
        let mut groups = Vec::new();
        let all: Vec<Declaration> =
            files.into_iter().flat_map(|lines| declarations(lines, errors)).collect();
        for declaration in all {
            let head = &declaration.head;
            let result = match head[0].text.as_str() {
                "framing" => outline.read_framing(head),
                "target" => outline.read_target(head),
                "group" => {
                    groups.push(declaration.head);
                    continue;
                }
                _ => {
                    outline.declarations.push(declaration);
                    continue;
                }
            };
            errors.extend(result.err());
        }
        errors.extend(groups.iter().filter_map(|head| outline.read_group(head).err()));
        if outline.targets.is_empty() {
            errors.push(
                Span::default()
                    .error("the spec declares no target; add a line such as `target toy`"),
            );
        }
        outline
    }

    fn read_framing(&mut self, head: &[Token]) -> Result<()> {
        let usage = || {
            span_of(head).error(
                "expected `framing nvidia|amd|agx|itanium|plain granule=N`, with N from 1 to 16",
            )
        };
        self.family = head.get(1).and_then(|name| Family::named(&name.text)).ok_or_else(usage)?;
        let granule = match &head[2..] {
            [] => Some(1),
            [granule] => granule.text.strip_prefix("granule=").and_then(|n| n.parse().ok()),
            _ => None,
        };
        self.granule = granule.filter(|n| (1..=16).contains(n)).ok_or_else(usage)?;
        Ok(())
    }

    fn read_target(&mut self, head: &[Token]) -> Result<()> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        if let Some(name) = head[1..]
            .iter()
            .find(|name| self.find(&name.text).is_some() || !name.text.chars().all(plain))
        {
            return Err(name
                .span
                .error("a target needs a new name made of letters, digits, `_` and `-`"));
        }
        if head.len() < 2 {
            return Err(head[0].span.error("expected `target NAME`"));
        }
        self.targets.push(head[1..].iter().map(|name| name.text.clone()).collect());
        Ok(())
    }

    fn read_group(&mut self, head: &[Token]) -> Result<()> {
        let (name, lists) = match head {
            [_, name, equals, lists @ ..] if equals.text == "=" && !lists.is_empty() => {
                (name, lists)
            }
            _ => return Err(span_of(head).error("expected `group NAME = TARGETS`")),
        };
        let list =
            lists.iter().map(|list| list.text.trim_matches(',')).collect::<Vec<_>>().join(",");
        let members =
            (0..self.targets.len()).map(|target| self.holds(&list, span_of(lists), target));
        self.groups.insert(name.text.clone(), members.collect::<Result<_>>()?);
        Ok(())
    }

    /// The index of the target that has this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.targets
            .iter()
            .position(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// Whether a list such as `gfx9,!gfx900` includes the target.
    pub fn holds(&self, list: &str, span: Span, target: usize) -> Result<bool> {
        let index = |name: &str| {
            self.find(name).ok_or_else(|| {
                let known =
                    self.targets.iter().flatten().chain(self.groups.keys()).map(String::as_str);
                span.error(format!("there is no target or group `{name}`{}", suggest(name, known)))
            })
        };
        let mut holds = list.starts_with('!');
        for part in list.split(',') {
            let name = part.trim_start_matches('!');
            let included = match (self.groups.get(name), name.split_once("..")) {
                _ if name == "*" => true,
                (Some(members), _) => members[target],
                (None, Some((from, to))) => {
                    (from.is_empty() || index(from)? <= target)
                        & (to.is_empty() || target <= index(to)?)
                }
                (None, None) => index(name)? == target,
            };
            if included {
                holds = name == part;
            }
        }
        Ok(holds)
    }

    /// The tokens without their `on` clauses, or nothing if one of those leaves out the target.
    pub fn select(&self, tokens: &[Token], target: usize) -> Result<Option<Vec<Token>>> {
        let mut kept = Vec::new();
        let mut tokens = tokens.iter();
        while let Some(token) = tokens.next() {
            if token.text != "on" {
                kept.push(token.clone());
                continue;
            }
            let list =
                tokens.next().ok_or_else(|| token.span.error("expected targets after `on`"))?;
            let targets = list.text.trim_end_matches(':');
            if !self.holds(targets, list.span, target)? {
                return Ok(None);
            }
            kept.extend((targets != list.text).then(|| list.with_text(":")));
        }
        Ok(Some(kept).filter(|kept| !kept.is_empty()))
    }
}

fn declarations(lines: Vec<Line>, errors: &mut Vec<Diagnostic>) -> Vec<Declaration> {
    let mut found: Vec<Declaration> = Vec::new();
    let mut scope = None;
    for Line { indent, tokens } in lines {
        let first = &tokens[0];
        match (found.last_mut(), first.text.as_str()) {
            (Some(last), _) if indent > 0 => match last.head[0].text.as_str() {
                // Semantics have blocks, so their lines keep their indent.
                keyword if semantics::KEYWORDS.contains(&keyword) => {
                    let start = first.with_text(format!("\n{:indent$}", ""));
                    last.body.push([vec![start], tokens].concat())
                }
                "class" | "family" | "rows" | "timing" => last.body.push(tokens),
                _ => last.head.extend(tokens),
            },
            (_, "on") if tokens.len() == 2 => scope = Some(tokens[1].clone()),
            (_, keyword) if keyword != "on" && keywords().any(|known| known == keyword) => {
                found.push(Declaration { scope: scope.clone(), head: tokens, body: Vec::new() })
            }
            (_, "on") => {
                errors.push(first.span.error("expected `on TARGETS`, with no spaces in the list"))
            }
            (_, other) => {
                let hint = suggest(other, keywords());
                errors.push(first.span.error(format!("`{other}` starts no declaration{hint}")))
            }
        }
    }
    found
}
