//! Runs lines a few at a time, so that the cache can fetch for later ones during earlier ones.
//!
//! A line whose whole text is in the cache is one instruction, and need not be cut into statements.

use smallvec::SmallVec;

use super::Assembler;
use super::cache::Candidate;
use super::control::Block;
use super::diagnostic::Outcome;
use super::input::Flow;
use super::pasted::row::is_banner;
use super::reader::{ShortLine, Statement};

const BATCH: usize = 32;

impl Assembler<'_> {
    /// Appends the statement being read if it is an instruction whose bytes are in the cache. Returns whether it is.
    pub(super) fn remembered_instruction(&mut self, text: &str) -> bool {
        let (cache, text) = (&self.instructions.cache, text.as_bytes());
        let candidate = cache.candidate(cache.key(text));
        candidate.is_some_and(|found| self.take_from_cache(found, text))
    }

    #[inline(always)]
    fn take_from_cache(&mut self, candidate: Candidate, text: &[u8]) -> bool {
        let Some(code) = self
            .instructions
            .cache
            .get(candidate, text)
            .filter(|_| self.next_amendment().is_none())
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
        let (cache, mut batch) = (&self.instructions.cache, SmallVec::<[_; BATCH]>::new());
        let mut from = block.reader.position();
        while batch.len() < BATCH
            && let Some(line) = block.reader.short_line(from)
        {
            batch.push((line, cache.key(line.text), None));
            from = line.next;
            // A directive may take the lines after it.
            if matches!(line.text, [b'.', .., last] if *last != b':') {
                break;
            }
        }
        if batch.is_empty() {
            return self.run_statement(block);
        }
        batch.iter_mut().for_each(|(_, key, candidate)| *candidate = cache.candidate(*key));
        let mut from = block.reader.position();
        for &(ShortLine { start, text, next }, _, candidate) in &batch {
            self.input.current.span = start..start + text.len();
            if std::mem::replace(&mut from, next) == block.reader.position()
                && let Some(candidate) = candidate
                && self.take_from_cache(candidate, text)
            {
                block.reader.seek(next);
                self.count_lines(1)?;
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
            _ if self.remembered_instruction(text) => Ok(()),
            _ => self.statement(text, block),
        };
        result
            .map(|()| true)
            .or_else(|problem| if is_banner(text) { Ok(true) } else { Err(problem) })
    }
}
