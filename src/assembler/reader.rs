//! Cuts source text into statements, dropping comments.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;

use wide::u8x16;

use super::dialect::Punctuation;
use super::limits::LINE_BYTES;

/// One statement. A comment inside it is blanked, so its offsets are those of the source.
pub struct Statement<'t> {
    pub text: Cow<'t, str>,
    pub start: usize,
    /// Whether a comment may stand beside it, in which a listing may have its address or bytes.
    pub has_comment: bool,
}

/// A line as it stands, without the usual blanks around it and a last `;`.
#[derive(Clone, Copy)]
pub struct ShortLine<'t> {
    pub text: &'t [u8],
    /// Where its text and the next line start.
    pub start: usize,
    pub next: usize,
}

/// Text that cannot be cut into statements.
pub struct Unreadable {
    pub at: usize,
    pub reason: &'static str,
}

enum Stop {
    /// The statement ends at `end`, and reading goes on at `next`.
    End {
        end: usize,
        next: usize,
    },
    Comment {
        at: usize,
        closer: &'static [u8; 2],
    },
}

pub struct Reader<'t> {
    text: &'t str,
    at: usize,
    /// Lines and statements passed since [`Reader::take_count`].
    count: u64,
}

/// Bytes that may end a statement or mark a comment or string in some family.
const SPECIAL: &[u8; 8] = b"\n;/\"'*{}";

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

    pub fn seek(&mut self, position: usize) {
        self.at = position;
    }

    pub fn take_count(&mut self) -> u64 {
        std::mem::take(&mut self.count)
    }

    /// The line at `from`, if it ends within 64 bytes. Finding that end takes no branch.
    #[inline(always)]
    pub fn short_line(&self, from: usize) -> Option<ShortLine<'t>> {
        let window: &[u8; 64] = self.text.as_bytes().get(from..)?.first_chunk()?;
        let blocks = bytemuck::cast::<_, [u8x16; 4]>(*window);
        let places =
            |block: u8x16, byte: u8| u64::from(block.simd_eq(u8x16::splat(byte)).to_bitmask());
        let ends = blocks.iter().rev().fold(0, |ends, &block| ends << 16 | places(block, b'\n'));
        let len = NonZeroU64::new(ends)?.trailing_zeros() as usize;
        let indent = (places(blocks[0], b' ') | places(blocks[0], b'\t')).trailing_ones() as usize;
        let mut text = window.get(indent..len)?;
        while let [rest @ .., b'\r' | b' '] = text {
            text = rest;
        }
        if let [rest @ .., b' ', b';'] | [rest @ .., b';'] = text {
            text = rest;
        }
        Some(ShortLine { text, start: from + indent, next: from + len + 1 })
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

    #[inline(always)]
    pub fn next(&mut self, marks: Punctuation) -> Result<Option<Statement<'t>>, Unreadable> {
        while self.at < self.text.len() {
            self.count += 1;
            let statement = self.cut(marks)?;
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
    #[inline]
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

    /// Finds the end of the statement that began at `start`, or its next comment, from `at` on.
    #[inline(always)]
    fn next_stop(&self, start: usize, mut at: usize, marks: Punctuation) -> Stop {
        let bytes = self.text.as_bytes();
        loop {
            at += ordinary_len(&bytes[at..]);
            let Punctuation { semicolon_ends, has_stops_and_braces, has_listing_comments } = marks;
            let (end, next) = match &bytes[at..] {
                [b'\n', ..] => (at, at + 1),
                [] => (at, at),
                [b';', b';', ..] if has_stops_and_braces => (at + 2, at + 2),
                [b';', ..] if semicolon_ends => (at, at + 1),
                [b';', ..] | [b'/', b'/', ..] => (at, (self.line_end(at) + 1).min(bytes.len())),
                [b'{' | b'}', ..] if has_stops_and_braces && at == start => (at + 1, at + 1),
                [b'{' | b'}', ..] if has_stops_and_braces => (at, at),
                [b'/', b'*', ..] => return Stop::Comment { at, closer: b"*/" },
                [b'*', ..] if has_listing_comments && bytes[start..at].ends_with(b"(") => {
                    return Stop::Comment { at: at - 1, closer: b"*)" };
                }
                rest => {
                    at += quoted_len(rest);
                    continue;
                }
            };
            return Stop::End { end, next };
        }
    }

    /// Goes on to `next`, past the statement that began at `start`.
    #[inline]
    fn pass(&mut self, start: usize, next: usize) -> Result<(), Unreadable> {
        if next - self.at > LINE_BYTES && self.line_end(start) - start > LINE_BYTES {
            return Err(Unreadable { at: start, reason: "this line is past the limit of 1 MiB" });
        }
        self.at = next;
        Ok(())
    }

    #[inline(always)]
    fn cut(&mut self, marks: Punctuation) -> Result<Statement<'t>, Unreadable> {
        let (from, start) = (self.at, self.skip_blanks()?);
        let text = match self.next_stop(start, start, marks) {
            Stop::End { end, next } => {
                self.pass(start, next)?;
                Cow::Borrowed(self.text[start..end].trim_ascii_end())
            }
            Stop::Comment { .. } => Cow::Owned(self.cut_with_comments(start, marks)?),
        };
        let bytes = self.text.as_bytes();
        // A plain line has at most a `;` between its statement and its end.
        let is_last = matches!(
            bytes[start + text.len()..],
            [] | [b'\n' | b'\r', ..] | [b';', b'\n' | b'\r', ..] | [b' ', b';', b'\n' | b'\r', ..]
        );
        let is_first =
            !marks.has_listing_comments || !bytes[from..start].trim_ascii_end().ends_with(b"/");
        Ok(Statement { text, start, has_comment: !(is_first && is_last) })
    }

    #[inline(never)]
    fn cut_with_comments(
        &mut self,
        start: usize,
        marks: Punctuation,
    ) -> Result<String, Unreadable> {
        let mut text = String::new();
        loop {
            let copied = start + text.len();
            match self.next_stop(start, copied, marks) {
                Stop::Comment { at, closer } => {
                    text += &self.text[copied..at];
                    text += &" ".repeat(self.comment_end(at, closer)? - at);
                }
                Stop::End { end, next } => {
                    self.pass(start, next)?;
                    text += &self.text[copied..end];
                    text.truncate(text.trim_ascii_end().len());
                    return Ok(text);
                }
            }
        }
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
