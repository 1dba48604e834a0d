//! Runs lines a few at a time, so that the cache can fetch for later ones during earlier ones.
//!
//! A line whose whole text is in the cache is one instruction, and need not be cut into statements.

use super::Assembler;
use super::cache::Key;
use super::control::Block;
use super::diagnostic::Outcome;
use super::input::{Current, Flow};
use super::pasted::row::is_banner;
use super::reader::{ShortLine, Statement};

const BATCH: usize = 32;

impl Assembler<'_> {
    /// Appends an instruction of the source if its bytes are in the cache. Returns whether they are.
    #[inline(always)]
    pub(super) fn remembered_instruction(&mut self, key: Key, text: &str) -> bool {
        let Some(code) =
            self.instructions.cache.get(key, text).filter(|_| self.next_amendment().is_none())
        else {
            return false;
        };
        let bytes = &mut self.sections.active().bytes;
        let offset = bytes.len();
        bytes.extend_from_slice(code);
        self.note_instruction(offset, text);
        true
    }

    /// Runs the next statements. Returns whether there may be more.
    #[inline]
    pub(super) fn run_batch(&mut self, block: &mut Block) -> Outcome<bool> {
        // The last statement may have taken lines as they are.
        self.count_lines(block.reader.take_count())?;
        let mut batch = [(ShortLine::default(), Key::default()); BATCH];
        let (mut len, mut from) = (0, block.reader.position());
        while len < BATCH
            && let Some(line) = block.reader.short_line(from)
        {
            (batch[len], from) = ((line, self.instructions.cache.key(line.text)), line.next);
            len += 1;
            // A directive may take the lines after it.
            if matches!(line.text.as_bytes(), [b'.', .., last] if *last != b':') {
                break;
            }
        }
        if len == 0 {
            return self.run_statement(block);
        }
        batch[..len].iter().for_each(|&(_, key)| self.instructions.cache.prefetch(key));
        for &(ShortLine { from, start, text, next }, key) in &batch[..len] {
            if block.reader.position() == from {
                self.input.current =
                    Current { span: start..start + text.len(), address: text.as_ptr().addr() };
                if self.remembered_instruction(key, text) {
                    block.reader.seek(next);
                    self.count_lines(1)?;
                }
            }
            while block.reader.position() < next {
                if !self.run_statement(block)? || self.input.flow != Flow::Continue {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Returns whether there was one.
    #[inline(never)]
    fn run_statement(&mut self, block: &mut Block) -> Outcome<bool> {
        let Some(statement) = self.next_statement(block)? else { return Ok(false) };
        let Statement { text, has_comment, .. } = &statement;
        self.input.point_at(&statement);
        let result = match text.as_bytes()[0] {
            first if first.is_ascii_hexdigit() || first == b'=' || *has_comment => {
                self.listed_statement(&statement, block)
            }
            _ if self.remembered_instruction(self.instructions.cache.key(text), text) => Ok(()),
            _ => self.statement(text, block),
        };
        result
            .map(|()| true)
            .or_else(|problem| if is_banner(text) { Ok(true) } else { Err(problem) })
    }
}
