//! Splits a spec into lines of tokens. Quotes, braces and parentheses keep a token together.

use std::ops::Range;

use super::error::{Result, Span};

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub span: Span,
}

impl Token {
    /// Another text in the same place.
    pub fn with_text(&self, text: impl Into<String>) -> Token {
        Token { text: text.into(), span: self.span }
    }
}

/// A line with at least one token.
pub struct Line {
    /// In characters.
    pub indent: usize,
    pub tokens: Vec<Token>,
}

/// The place of a non-empty run of tokens from one line.
pub fn span_of(tokens: &[Token]) -> Span {
    Span { end: tokens[tokens.len() - 1].span.end, ..tokens[0].span }
}

pub fn lex(source: usize, text: &str) -> Result<Vec<Line>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut joins = false;
    for line in text[start..].split_inclusive('\n') {
        let span = |range: Range<usize>| Span {
            source,
            start: start + range.start,
            end: start + range.end,
        };
        let ranges = split(line.trim_end(), char::is_whitespace)
            .map_err(|open| span(open..open + 1).error("this is not closed on its line"))?;
        let mut tokens: Vec<Token> = ranges
            .into_iter()
            .map(|range| Token { text: line[range.clone()].into(), span: span(range) })
            .collect();
        if let Some(token) = tokens.iter().find(|token| token.text.contains('\u{fffd}')) {
            return Err(token.span.error("this is not UTF-8"));
        }
        let joins_next = tokens.pop_if(|token| token.text == "\\").is_some();
        match lines.last_mut() {
            Some(last) if joins => last.tokens.extend(tokens),
            _ if tokens.is_empty() => {}
            _ => lines.push(Line {
                indent: line.len() - line.trim_start_matches([' ', '\t']).len(),
                tokens,
            }),
        }
        joins = joins_next;
        start += line.len();
    }
    Ok(lines)
}

/// The non-empty parts of `text` between separators that stand outside all quotes and brackets, up to
/// a comment. The error is the position of something left open.
pub fn split(
    text: &str,
    separates: impl Fn(char) -> bool,
) -> std::result::Result<Vec<Range<usize>>, usize> {
    // In a template, only a brace opens anything; parentheses there are text.
    let mut open: Vec<(usize, char)> = Vec::new();
    let mut parts = Vec::new();
    let (mut start, mut end) = (0, text.len());
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (open.last().map(|&(_, opener)| opener), c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some('"'), '"') | (Some('{'), '}') | (Some('('), ')') => drop(open.pop()),
            (_, '"' | '{') | (None | Some('('), '(') => open.push((at, c)),
            (None, '/') if text[at..].starts_with("//") => {
                end = at;
                break;
            }
            (None, c) if separates(c) => {
                parts.push(start..at);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    parts.push(start..end);
    parts.retain(|part| !part.is_empty());
    open.first().map_or(Ok(parts), |&(at, _)| Err(at))
}

/// `text` without the quotes around it, if it has them.
pub fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}
