//! Runs statements a few at a time, so that the cache can fetch for later ones during earlier ones.

use super::Assembler;
use super::cache::Key;
use super::control::Block;
use super::diagnostic::Outcome;
use super::input::Flow;
use super::pasted::row::is_banner;
use super::reader::Statement;

const BATCH: usize = 16;

/// A statement that has been read but not run.
struct Ahead<'t> {
    statement: Statement<'t>,
    key: Key,
    /// Where the reader is after it.
    end: usize,
    lines: u64,
}

impl Assembler<'_> {
    /// Appends an instruction of the source if its bytes are in the cache. Returns whether they are.
    #[inline]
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

    /// Runs the next statements. Returns whether there were any.
    #[inline]
    pub(super) fn run_batch(&mut self, block: &mut Block) -> Outcome<bool> {
        // The last statement may have taken lines as they are. The copy would count them again.
        self.count_lines(block.reader.take_count())?;
        let (mut reader, family) = (block.reader.clone(), self.family);
        let punctuation = self.dialect().punctuation();
        let mut batch = [const { None }; BATCH];
        for place in &mut batch {
            let Ok(Some(statement)) = reader.next(punctuation) else { break };
            let is_directive =
                matches!(statement.text.as_bytes(), [b'.', .., last] if *last != b':');
            let key = self.instructions.cache.key(&statement.text);
            *place =
                Some(Ahead { statement, key, end: reader.position(), lines: reader.take_count() });
            if is_directive {
                break;
            }
        }
        if batch[0].is_none() {
            // This counts the last lines, or says why they cannot be read.
            return self.next_statement(block).map(|_| false);
        }
        let batch = || batch.iter().map_while(Option::as_ref);
        batch().for_each(|ahead| self.instructions.cache.prefetch(ahead.key));
        for Ahead { statement, key, end, lines } in batch() {
            block.reader.seek(*end);
            self.count_lines(*lines)?;
            self.input.point_at(statement);
            if !statement.has_comment && self.remembered_instruction(*key, &statement.text) {
                continue;
            }
            let result = match statement.text.as_bytes()[0] {
                first if first.is_ascii_hexdigit() || first == b'=' || statement.has_comment => {
                    self.listed_statement(statement, block)
                }
                _ => self.statement(&statement.text, block),
            };
            result.or_else(
                |problem| if is_banner(&statement.text) { Ok(()) } else { Err(problem) },
            )?;
            // It may have taken the statements after it, or changed how they are cut.
            if (block.reader.position(), self.family, self.input.flow)
                != (*end, family, Flow::Continue)
            {
                break;
            }
        }
        Ok(true)
    }
}
