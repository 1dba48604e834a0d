//! Splits semantics into tokens.

use super::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A line starts, with this indent.
    Line(usize),
    Word(&'a str),
    Int(i64),
    Float(f64),
    Text(&'a str),
    /// A word after a dot that stands alone, and one that is joined to what comes before.
    Modifier(&'a str),
    Member(&'a str),
    /// All between `does` and its parenthesis.
    Patterns(&'a str),
    Mark(&'static str),
    End,
}

/// The longer ones first.
const MARKS: [&str; 32] = [
    "...", ">>>", "..", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%",
    "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ";", ",", "(", ")", "[", "]",
];

fn word_at(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

fn number_at(text: &str) -> Option<(Token<'static>, usize)> {
    let whole = word_at(text);
    if let Some(fraction) = text[whole.len()..]
        .strip_prefix('.')
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    {
        let len = whole.len() + 1 + word_at(fraction).len();
        return Some((Token::Float(text[..len].parse().ok()?), len));
    }
    let (digits, radix) = whole.strip_prefix("0x").map_or((whole, 10), |digits| (digits, 16));
    Some((Token::Int(u64::from_str_radix(digits, radix).ok()?.cast_signed()), whole.len()))
}

/// Each with its offset. The last one is [`Token::End`].
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, usize)>, SyntaxError> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let offset = |rest: &str| rest.as_ptr().addr() - text.as_ptr().addr();
        let mut rest = line.trim_start();
        if rest.is_empty() || rest.starts_with("//") {
            continue;
        }
        tokens.push((Token::Line(line.len() - rest.len()), offset(rest)));
        let mut is_joined = false;
        while !rest.is_empty() && !rest.starts_with("//") {
            let word = word_at(rest);
            let found = match rest.as_bytes()[0] {
                _ if matches!(tokens[..], [.., (Token::Line(0), _), (Token::Word("does"), _)]) => {
                    let cause = "expected mnemonics, then their operands in parentheses";
                    let len =
                        rest.find('(').ok_or_else(|| SyntaxError(offset(rest), cause.into()))?;
                    Some((Token::Patterns(&rest[..len]), len))
                }
                b'0'..=b'9' => number_at(rest),
                _ if !word.is_empty() => Some((Token::Word(word), word.len())),
                b'"' => rest[1..]
                    .split_once('"')
                    .map(|(inside, _)| (Token::Text(inside), inside.len() + 2)),
                b'.' if let word = word_at(&rest[1..])
                    && !word.is_empty() =>
                {
                    Some((
                        if is_joined { Token::Member(word) } else { Token::Modifier(word) },
                        word.len() + 1,
                    ))
                }
                _ => MARKS
                    .iter()
                    .find(|mark| rest.starts_with(**mark))
                    .map(|mark| (Token::Mark(mark), mark.len())),
            };
            let (token, len) =
                found.ok_or_else(|| SyntaxError(offset(rest), "this cannot be read".into()))?;
            tokens.push((token, offset(rest)));
            let ends_value =
                matches!(token, Token::Word(_) | Token::Member(_) | Token::Mark(")" | "]"));
            is_joined = ends_value && !rest[len..].starts_with(char::is_whitespace);
            rest = rest[len..].trim_start();
        }
    }
    tokens.push((Token::End, text.trim_end().len()));
    Ok(tokens)
}
