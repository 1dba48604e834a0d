//! Cuts source text into statements, dropping comments and the columns of pasted listings.

use std::borrow::Cow;
use std::ops::Range;

use wide::u8x16;

use super::limits::LINE_BYTES;
use crate::family::Family;

/// One statement. A comment inside it is blanked, so its offsets are those of the source.
pub struct Statement<'t> {
    pub text: Cow<'t, str>,
    pub start: usize,
}

/// Text that cannot be cut into statements.
pub struct Unreadable {
    pub at: usize,
    pub reason: &'static str,
}

pub struct Reader<'t> {
    text: &'t str,
    at: usize,
    /// Lines and statements passed since [`Reader::take_count`].
    count: u64,
}

/// Bytes that may end a statement or start a comment or string in some family.
const SPECIAL: &[u8; 8] = b"\n;/\"'({}";

/// How many bytes come before the first special one.
#[inline]
fn ordinary_len(bytes: &[u8]) -> usize {
    let (blocks, rest) = bytes.as_chunks();
    for (index, &block) in blocks.iter().enumerate() {
        let matches =
            SPECIAL.map(|special| u8x16::from_array(block).simd_eq(u8x16::splat(special)));
        let found = matches.into_iter().fold(u8x16::ZERO, |all, one| all | one).to_bitmask();
        if found != 0 {
            return 16 * index + found.trailing_zeros() as usize;
        }
    }
    16 * blocks.len() + rest.iter().take_while(|byte| !SPECIAL.contains(byte)).count()
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str, range: Range<usize>) -> Reader<'t> {
        Reader { text: &text[..range.end], at: range.start, count: 0 }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn take_count(&mut self) -> u64 {
        std::mem::take(&mut self.count)
    }

    /// Takes the lines before the one that starts with `end`, as they are, and passes that word.
    pub fn verbatim_until(&mut self, end: &str) -> Option<Range<usize>> {
        let start = self.at;
        let mut at = start;
        for line in self.text[start..].split_inclusive('\n') {
            self.count += 1;
            let rest = line.trim_start();
            if rest.get(..end.len()).is_some_and(|word| word.eq_ignore_ascii_case(end)) {
                self.at = at + line.len() - rest.len() + end.len();
                return Some(start..at);
            }
            at += line.len();
        }
        self.at = at;
        None
    }

    #[inline]
    pub fn next(&mut self, family: Family) -> Result<Option<Statement<'t>>, Unreadable> {
        while self.at < self.text.len() {
            self.count += 1;
            let statement = self.cut(family)?;
            if !statement.text.is_empty() {
                return Ok(Some(statement));
            }
        }
        Ok(None)
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |n| from + n)
    }

    fn comment_end(&self, from: usize, closer: &[u8]) -> Result<usize, Unreadable> {
        memchr::memmem::find(&self.text.as_bytes()[from + 2..], closer)
            .map(|n| from + n + 4)
            .ok_or(Unreadable { at: from, reason: "this comment is never closed" })
    }

    /// Where the statement begins: past blanks, a byte order mark and leading comments.
    fn skip_blanks(&self) -> Result<usize, Unreadable> {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        loop {
            at = match bytes[at..] {
                [b' ', b' ', b' ', b' ', ..] => at + 4,
                [b' ' | b'\t' | b'\r' | 0x0c, ..] => at + 1,
                [0xef, 0xbb, 0xbf, ..] => at + 3,
                [b'/', b'*', ..] => self.comment_end(at, b"*/")?,
                [b'#', ..] => return Ok(self.line_end(at)),
                _ => return Ok(at),
            };
        }
    }

    #[inline]
    fn cut(&mut self, family: Family) -> Result<Statement<'t>, Unreadable> {
        let bytes = self.text.as_bytes();
        let start = self.skip_blanks()?;
        let mut comments: Vec<Range<usize>> = Vec::new();
        let mut at = start;
        let (end, next) = loop {
            at += ordinary_len(&bytes[at..]);
            let comment = match (&bytes[at..], family) {
                ([], _) => break (at, at),
                ([b'\n', ..], _) => break (at, at + 1),
                ([b';', b';', ..], Family::Itanium) => break (at + 2, at + 2),
                ([b';', ..], Family::Itanium | Family::Nvidia) => break (at, at + 1),
                ([b';', ..] | [b'/', b'/', ..], _) => {
                    break (at, (self.line_end(at) + 1).min(bytes.len()));
                }
                ([b'{' | b'}', ..], Family::Itanium) => {
                    let end = at + usize::from(at == start);
                    break (end, end);
                }
                ([b'/', b'*', ..], _) => b"*/",
                ([b'(', b'*', ..], Family::Nvidia) => b"*)",
                (rest, _) => {
                    at += quoted_len(rest);
                    continue;
                }
            };
            comments.push(at..self.comment_end(at, comment)?);
            at = comments[comments.len() - 1].end;
        };
        if next - self.at > LINE_BYTES && self.line_end(start) - start > LINE_BYTES {
            return Err(Unreadable { at: start, reason: "this line is past the limit of 1 MiB" });
        }
        self.at = next;
        let text = &self.text[start..end];
        if comments.is_empty() {
            return Ok(Statement { text: Cow::Borrowed(text.trim_ascii_end()), start });
        }
        let mut text = text.to_owned();
        for comment in comments {
            text.replace_range(
                comment.start - start..comment.end - start,
                &" ".repeat(comment.len()),
            );
        }
        text.truncate(text.trim_ascii_end().len());
        Ok(Statement { text: Cow::Owned(text), start })
    }
}

/// The length of the string or character constant that `bytes` starts with, or else 1.
fn quoted_len(bytes: &[u8]) -> usize {
    match bytes {
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', inner, b'\'', ..] if *inner != b'\n' => 3,
        [b'"', ..] => {
            let mut at = 1;
            loop {
                match bytes[at..] {
                    [] | [b'\n', ..] => return at,
                    [b'"', ..] => return at + 1,
                    [b'\\', b'"' | b'\\', ..] => at += 2,
                    _ => at += 1,
                }
            }
        }
        _ => 1,
    }
}

fn hex_len(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_hexdigit).count()
}

/// `text` without a listing's leading `ADDRESS: BYTES`. A label `1:` has no bytes after it.
pub fn without_columns(text: &str) -> &str {
    let address = text.strip_prefix("0x").unwrap_or(text);
    let digits = hex_len(address);
    let Some(mut rest) = address[digits..].strip_prefix(':').filter(|_| digits > 0) else {
        return text;
    };
    let mut found = false;
    loop {
        rest = rest.trim_ascii_start();
        let word = rest.strip_prefix("0x").unwrap_or(rest);
        let (word, after) = word.split_at(hex_len(word));
        // A few mnemonics, such as `fadd32`, are hex too.
        let is_mnemonic = word.len() <= 6
            && word
                .get(..4)
                .is_some_and(|start| start.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let is_bytes = word.len() % 2 == 0
            && !word.is_empty()
            && !is_mnemonic
            && after.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace());
        if !is_bytes {
            let is_address = digits + 2 == text.find(':').unwrap_or(0);
            return if found || is_address { rest } else { text };
        }
        (found, rest) = (true, after);
    }
}

/// The name in a listing's heading: `0000000000001a00 <name>:`, or `Function : name`.
pub fn heading_name(text: &str) -> Option<&str> {
    let digits = hex_len(text);
    let objdump = || text[digits..].strip_prefix(" <")?.strip_suffix(">:").filter(|_| digits > 0);
    text.strip_prefix("Function : ").filter(|name| !name.contains(' ')).or_else(objdump)
}

/// Whether this is one of the lines that objdump and cuobjdump write around the code.
pub fn is_listing_banner(text: &str) -> bool {
    text.starts_with("Disassembly of section ")
        || text.starts_with("code for sm_")
        || text
            .split_once(':')
            .is_some_and(|(_, rest)| rest.trim_start().starts_with("file format "))
}
