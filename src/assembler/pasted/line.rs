//! Lines that stand alone, as `decode`, `encode` and `explain` take them. They are cut as source is.

use super::row::{self, Row};
use super::spelling::Speller;
use crate::assembler::cursor::split_word;
use crate::assembler::dialect;
use crate::assembler::expression::{constant_value, evaluate_constant};
use crate::assembler::nvidia::is_listed_directive;
use crate::assembler::plain_blanks;
use crate::assembler::reader::Reader;
use crate::assembler::statement::split_label;
use crate::family::itanium::BUNDLE_LEN;
use crate::family::{Encoder, Family, Target, hex};

/// The directives around a listing's code, which give no bytes of their own.
const DECLARATIONS: [&str; 7] =
    [".target", ".section", ".align", ".global", ".weak", ".type", ".size"];

/// One line without its comments.
struct Content<'s> {
    before: &'s str,
    /// Its statements, joined by bars.
    text: String,
    /// The rest of the line, and the lines after it.
    after: &'s str,
}

impl<'s> Content<'s> {
    /// Reads the first line of `source`.
    fn of(source: &'s str, family: Family) -> Result<Content<'s>, &'static str> {
        let line = source.split(['\n', '#']).next().unwrap_or("");
        let line = if line.trim_start().starts_with(';') { "" } else { line };
        let (mut reader, mut text, mut span) =
            (Reader::new(line, 0..line.len()), String::new(), None);
        while let Some(statement) = reader
            .next(dialect::of(family).punctuation())
            .map_err(|unreadable| unreadable.reason)?
        {
            let has_bar = text.is_empty() || statement.text.starts_with('|');
            text.extend([if has_bar { " " } else { " | " }, &statement.text]);
            span.get_or_insert(statement.start..0).end = statement.start + statement.text.len();
        }
        // Where there are only comments, the first may still be an address.
        let address_end = line.find("*/").filter(|&at| !line[..at].contains("0x"));
        let span = span.unwrap_or(address_end.map_or(0..0, |at| at + 2..at + 2));
        Ok(Content {
            before: &source[..span.start],
            text: text.trim_start().into(),
            after: &source[span.end..],
        })
    }

    fn row(&self, target: &Target) -> Row<'_> {
        Row::read([self.before, &self.text, self.after], None, target)
            .unwrap_or_else(|| Row { text: &self.text, ..Row::default() })
    }

    /// Whether it is something that listings have between instructions.
    fn is_no_code(&self) -> bool {
        let word = split_word(&self.text).0;
        row::is_banner(&self.text)
            || row::heading_name(&self.text).is_some()
            || split_label(&self.text).is_some_and(|(_, rest)| rest.is_empty())
            || DECLARATIONS.contains(&word)
            || is_listed_directive(word)
    }
}

/// Gathers the lines over which a listing spreads one SASS instruction or one Itanium bundle.
pub struct Records<'t> {
    target: &'t Target,
    pending: String,
}

impl<'t> Records<'t> {
    pub fn new(target: &'t Target) -> Records<'t> {
        Records { target, pending: String::new() }
    }

    /// Takes a line, and hands on each record that is then complete.
    pub fn push<E>(
        &mut self,
        line: &str,
        mut take: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let line = plain_blanks(line.into());
        if line.trim().is_empty() {
            return Ok(());
        }
        if !self.pending.is_empty() && !self.continues(&line) {
            self.finish(&mut take)?;
        }
        self.pending.extend([line.trim_end(), "\n"]);
        if self.is_cut() { Ok(()) } else { self.finish(take) }
    }

    /// Hands on what is left.
    pub fn finish<E>(&mut self, mut take: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let result = if self.pending.is_empty() { Ok(()) } else { take(&self.pending) };
        self.pending.clear();
        result
    }

    fn first_row_is(&self, source: &str, test: impl FnOnce(Row) -> bool) -> bool {
        Content::of(source, self.target.family()).is_ok_and(|line| test(line.row(self.target)))
    }

    fn is_cut(&self) -> bool {
        match self.target.family() {
            Family::Nvidia if self.pending.contains("/*") => {
                self.first_row_is(&self.pending, |row| row.bytes.len() == 8)
            }
            Family::Itanium if !self.pending.contains(" | ") => {
                let opens = |row: Row| row.address.is_some() && row.text.starts_with('[');
                self.pending.lines().count() < 3 && self.first_row_is(&self.pending, opens)
            }
            _ => false,
        }
    }

    fn continues(&self, line: &str) -> bool {
        self.first_row_is(line, |row| match self.target.family() {
            Family::Nvidia => row.text.is_empty() && row.bytes.len() == 8,
            _ => row.address.is_some_and(|at| !at.is_multiple_of(BUNDLE_LEN as u64)),
        })
    }
}

/// Some machine code and its address.
pub type Located = (u64, Vec<u8>);

/// Turns records into machine code. A record that holds none, such as a comment, gives nothing.
pub struct LineCodec<'t> {
    target: &'t Target,
    encoder: Encoder<'t>,
    speller: Option<Box<Speller<'t>>>,
}

impl<'t> LineCodec<'t> {
    pub fn new(target: &'t Target) -> LineCodec<'t> {
        LineCodec { target, encoder: Encoder::new(target), speller: None }
    }

    fn content<'s>(&self, record: &'s str) -> Result<Option<Content<'s>>, String> {
        if record.contains('\0') {
            return Err("this is binary or UTF-16; input must be UTF-8 text".into());
        }
        let content = Content::of(record, self.target.family())?;
        match content.text.as_str() {
            row::ELLIPSIS => Err(row::ZEROS_LEFT_OUT.into()),
            _ => Ok(Some(content).filter(|content| !content.is_no_code())),
        }
    }

    /// The bytes that a record gives in hex, alone or as a listing's column.
    pub fn bytes(&self, record: &str) -> Result<Option<Located>, String> {
        let Some(content) = self.content(record)? else { return Ok(None) };
        let (row, family) = (content.row(self.target), self.target.family());
        let address = row.address.unwrap_or(0);
        if !row.bytes.is_empty() && row::is_text_column(row.text, self.target) {
            return Ok(Some((address, row.bytes)));
        }
        let comments = content.after.split("//").next().filter(|rest| rest.contains("0x"));
        let text = match (row.text, comments) {
            ("", Some(comments)) if comments.trim_start().starts_with("/*") => comments,
            ("", _) => return Ok(None),
            (text, _) => text,
        };
        Ok(Some((address, [row.bytes, hex::parse(text, family)?].concat())))
    }

    /// The bytes that a record's text stands for. `address` counts if the record has none.
    pub fn encode(&mut self, record: &str, mut address: u64) -> Result<Option<Located>, String> {
        let (mut line, mut start) = (String::new(), 0);
        for piece in record.split_inclusive('\n') {
            let content = self.content(&record[start..])?;
            let row = content.as_ref().map(|content| content.row(self.target)).unwrap_or_default();
            if start == 0 {
                address = row.address.unwrap_or(address);
                if row.text.is_empty() && !row.bytes.is_empty() {
                    return Err(row::TEXT_LEFT_OUT.into());
                }
            }
            start += piece.len();
            let mut text = row.text;
            while let Some((_, rest)) = split_label(text) {
                text = rest;
            }
            if text.is_empty() {
                continue;
            }
            let full = (!row.bytes.is_empty()).then(|| {
                let speller =
                    self.speller.get_or_insert_with(|| Box::new(Speller::new(self.target)));
                speller.in_full(&row, text, self.target)
            });
            line.extend([
                if line.is_empty() { "" } else { " | " },
                full.flatten().as_deref().unwrap_or(text),
            ]);
        }
        if line.is_empty() {
            return Ok(None);
        }
        let (mut code, evaluate) = (Vec::new(), &evaluate_constant(self.target.family()));
        let number = &|text: &str| constant_value(text, address);
        let dialect = dialect::of(self.target.family());
        let line = dialect.rewritten(&line, &Default::default(), number);
        let mut encode = |line: &str| {
            code.clear();
            self.encoder.encode_with(line, address, evaluate, &mut code)
        };
        if let Err(error) = encode(&line) {
            let others = dialect.alternatives(&line, number);
            others.iter().find(|other| encode(other).is_ok()).ok_or(error.message)?;
        }
        Ok(Some((address, code)))
    }
}
