//! Stamps out a family's lines for each row, by substituting text.

use rustc_hash::FxHashMap;

use super::attributes::FLAGS;
use super::error::{Result, Span, suggest};
use super::lexer::{Token, span_of, split, unquote};
use super::outline::Outline;

/// How deep families may `use` each other, and how many lines one row may give.
const MAX_USE_DEPTH: usize = 16;
const MAX_LINES_PER_ROW: usize = 4096;

/// Which part of a slashed cell holds for the target.
#[derive(Clone, Copy, Default)]
pub struct By {
    parts: usize,
    chosen: Option<usize>,
}

pub struct Family {
    /// Each column's name and default.
    columns: Vec<(String, Option<Token>)>,
    pub by: By,
    attributes: Vec<Token>,
    /// Its `form`, `use` and `about` lines.
    lines: Vec<Vec<Token>>,
}

pub struct Stamper<'a> {
    pub outline: &'a Outline,
    pub target: usize,
    pub families: FxHashMap<String, Family>,
}

pub fn is_family_line(tokens: &[Token]) -> bool {
    ["form", "use", "about"].contains(&tokens[0].text.as_str())
}

/// Splits `Name(a, b=1)` into the name and its parameters.
pub fn signature(token: &Token) -> Result<(&str, Vec<&str>)> {
    let Some((name, rest)) = token.text.split_once('(') else {
        return Ok((&token.text, Vec::new()));
    };
    let malformed = || token.span.error("expected `Name(a, b)`");
    let list = rest.strip_suffix(')').ok_or_else(malformed)?;
    let parts = split(list, |c| c == ',').map_err(|_| malformed())?;
    Ok((name, parts.into_iter().map(|part| list[part].trim()).collect()))
}

impl Stamper<'_> {
    /// Takes the `by` clause out of a header.
    pub fn take_by(&self, tokens: &mut Vec<Token>) -> Result<Option<By>> {
        let Some(at) = tokens.windows(2).position(|pair| pair[0].text == "by") else {
            return Ok(None);
        };
        let lists = tokens.remove(at + 1);
        tokens.remove(at);
        let holds =
            lists.text.split('/').map(|list| self.outline.holds(list, lists.span, self.target));
        let holds = holds.collect::<Result<Vec<_>>>()?;
        Ok(Some(By { parts: holds.len(), chosen: holds.iter().position(|&holds| holds) }))
    }

    /// Records the family that `head` declares.
    pub fn declare(&mut self, head: &[Token], body: &[Vec<Token>]) -> Result<()> {
        let token =
            head.get(1).ok_or_else(|| head[0].span.error("expected `family Name(column, ...)`"))?;
        let (name, columns) = signature(token)?;
        let column = |text: &str| match text.split_once('=') {
            Some((name, default)) => (name.to_owned(), Some(token.with_text(default))),
            None => (text.to_owned(), None),
        };
        let mut attributes = head[2..].to_vec();
        let family = Family {
            columns: columns.into_iter().map(column).collect(),
            by: self.take_by(&mut attributes)?.unwrap_or_default(),
            attributes,
            lines: body.iter().filter(|line| is_family_line(line)).cloned().collect(),
        };
        match self.families.insert(name.into(), family) {
            Some(_) => Err(token.span.error(format!("the family `{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    pub fn family(&self, name: &Token) -> Result<&Family> {
        self.families.get(&name.text).ok_or_else(|| {
            let hint = suggest(&name.text, self.families.keys().map(String::as_str));
            name.span.error(format!("there is no family `{}`{hint}", name.text))
        })
    }

    /// The `form` and `about` lines of one row. `shared` are attributes from above the row.
    pub fn stamp(
        &self,
        family: &Family,
        by: By,
        row: &[Token],
        shared: &[Token],
    ) -> Result<Vec<Vec<Token>>> {
        let mut lines = Vec::new();
        if let Some(row) = self.outline.select(row, self.target)?
            && let Some(cells) = by.choose_all(&row, family)?
        {
            self.stamp_cells(family, &cells, shared, span_of(&row), 0, &mut lines)?;
        }
        Ok(lines)
    }

    fn stamp_cells(
        &self,
        family: &Family,
        row: &[Token],
        shared: &[Token],
        span: Span,
        depth: usize,
        out: &mut Vec<Vec<Token>>,
    ) -> Result<()> {
        if depth > MAX_USE_DEPTH || out.len() > MAX_LINES_PER_ROW {
            return Err(span.error("families use each other too deeply; does one use itself?"));
        }
        let Some(cells) = Cells::fill(family, row, span)? else { return Ok(()) };
        let mut attributes = cells.substitute_all(&family.attributes)?;
        let own = attributes.len();
        attributes
            .extend(row.iter().filter(|token| family.is_attribute(token)).chain(shared).cloned());
        for line in &family.lines {
            let Some(line) = cells.keep_if(line)? else { continue };
            let Some(line) = self.outline.select(&line, self.target)? else { continue };
            if line[0].text == "use" {
                let name =
                    line.get(1).ok_or_else(|| line[0].span.error("expected `use FAMILY CELLS`"))?;
                let used = self.family(&cells.substitute(name)?)?;
                let Some(row) = family.by.choose_all(&line[2..], used)? else { continue };
                let row =
                    row.iter().map(|token| cells.substitute(token)).collect::<Result<Vec<_>>>()?;
                self.stamp_cells(used, &row, &attributes, span_of(&line), depth + 1, out)?;
            } else {
                let mut line = cells.substitute_all(&line)?;
                if line[0].text == "form" {
                    // The weakest tags come first: the family's, then the form's, then the row's.
                    line.splice(1..1, attributes[..own].iter().cloned());
                    line.extend_from_slice(&attributes[own..]);
                }
                out.push(line);
            }
        }
        Ok(())
    }
}

impl Family {
    /// The column that a token such as `T=F16` sets, and its cell.
    fn named_cell<'t>(&self, token: &'t Token) -> Option<(usize, &'t str)> {
        let (name, cell) = token.text.split_once('=')?;
        Some((self.columns.iter().position(|(column, _)| column == name)?, cell))
    }

    fn is_attribute(&self, token: &Token) -> bool {
        let text = token.text.as_str();
        let shaped = text.starts_with(['+', ':'])
            || FLAGS.contains(&text)
            || (text.contains('=') && !text.starts_with('"'));
        shaped && self.named_cell(token).is_none()
    }
}

impl By {
    /// The part of a cell that holds here, or nothing if the row doesn't exist here.
    fn choose(self, cell: &str, span: Span) -> Result<Option<&str>> {
        let parts = split(cell, |c| c == '/').unwrap_or_default();
        if self.parts == 0 || parts.len() < 2 {
            return Ok(Some(cell));
        }
        if parts.len() != self.parts {
            return Err(span.error(format!(
                "this cell has {} parts, but `by` lists {}",
                parts.len(),
                self.parts
            )));
        }
        Ok(self.chosen.map(|index| &cell[parts[index].clone()]).filter(|part| *part != "-"))
    }

    fn choose_all(self, row: &[Token], family: &Family) -> Result<Option<Vec<Token>>> {
        let choose = |token: &Token| {
            if family.is_attribute(token) {
                return Ok(Some(token.clone()));
            }
            let cell = family.named_cell(token).map_or(token.text.as_str(), |(_, cell)| cell);
            let key = &token.text[..token.text.len() - cell.len()];
            Ok(self.choose(cell, token.span)?.map(|part| token.with_text([key, part].concat())))
        };
        row.iter().map(choose).collect()
    }
}

/// Each column's name and text, for one row.
struct Cells<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Cells<'a> {
    fn fill(family: &'a Family, row: &'a [Token], span: Span) -> Result<Option<Cells<'a>>> {
        let mut given: Vec<Option<&str>> = vec![None; family.columns.len()];
        let mut positions = 0..family.columns.len();
        for token in row.iter().filter(|token| !family.is_attribute(token)) {
            let cell = family.named_cell(token).or_else(|| Some((positions.next()?, &token.text)));
            let (column, cell) = cell.ok_or_else(|| {
                token.span.error("this row has more cells than its family has columns")
            })?;
            given[column] = Some(cell);
        }
        let cells = family.columns.iter().zip(given).map(|((name, default), given)| {
            let cell = match (given, default) {
                (Some(cell), _) => Some(cell),
                (None, Some(default)) => family.by.choose(&default.text, default.span)?,
                (None, None) => {
                    return Err(span.error(format!("this row has no cell for the column `{name}`")));
                }
            };
            Ok(cell.map(|cell| (name.as_str(), unquote(cell))))
        });
        Ok(cells.collect::<Result<Option<_>>>()?.map(Cells))
    }

    fn substitute(&self, token: &Token) -> Result<Token> {
        let mut text = String::new();
        let mut rest = token.text.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            if before.ends_with('\\') {
                text.push('$');
                rest = after;
                continue;
            }
            let word_end =
                after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
            let (name, after) = after
                .strip_prefix('(')
                .and_then(|inner| inner.split_once(')'))
                .unwrap_or(after.split_at(word_end));
            let cell = self.0.iter().find(|(column, _)| *column == name);
            text.push_str(
                cell.ok_or_else(|| {
                    token.span.error(format!("this family has no column `{name}`"))
                })?
                .1,
            );
            rest = after;
        }
        if text.len() > 1 << 16 {
            return Err(token.span.error("this grows past 64 KiB"));
        }
        Ok(token.with_text(text + rest))
    }

    /// Substitutes in each token. A cell may stand for several attributes, or none.
    fn substitute_all(&self, tokens: &[Token]) -> Result<Vec<Token>> {
        let mut all = Vec::with_capacity(tokens.len());
        for token in tokens {
            let Token { text, span } = self.substitute(token)?;
            let parts = split(&text, char::is_whitespace)
                .map_err(|_| span.error(format!("`{text}` is not closed")))?;
            all.extend(parts.into_iter().map(|part| token.with_text(&text[part])));
        }
        Ok(all)
    }

    /// The line without its `if` clauses, or nothing if one of them fails.
    fn keep_if(&self, line: &[Token]) -> Result<Option<Vec<Token>>> {
        let mut kept = Vec::new();
        let mut tokens = line.iter();
        while let Some(token) = tokens.next() {
            if token.text != "if" {
                kept.push(token.clone());
                continue;
            }
            let test = tokens.next().and_then(|test| test.text.split_once('='));
            let (left, right) =
                test.ok_or_else(|| token.span.error("expected `if A=B` or `if A!=B`"))?;
            let side = |text: &str| self.substitute(&token.with_text(text)).map(|token| token.text);
            let subject = side(left.trim_end_matches('!'))?;
            if side(right)?.split(',').any(|option| unquote(option) == unquote(&subject))
                == left.ends_with('!')
            {
                return Ok(None);
            }
        }
        Ok(Some(kept))
    }
}
