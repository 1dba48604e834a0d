//! The `.amdgpu_metadata` block: YAML in the source, and a note in the file.

use object::elf::{SHF_ALLOC, SHT_NOTE};

use crate::analysis::Figure;
use crate::assembler::control::Block;
use crate::assembler::diagnostic::{Origin, Outcome, Problem};
use crate::assembler::{Assembler, Format};
use crate::container::amd::{metadata, schema};
use crate::container::elf::Note;

impl Assembler<'_> {
    /// Reads YAML up to `.end_amdgpu_metadata`, and emits it as a note.
    pub(super) fn metadata(&mut self, block: &mut Block) -> Outcome {
        let range = block.reader.verbatim_until(".end_amdgpu_metadata");
        let range = range.ok_or_else(|| Problem::new("this has no `.end_amdgpu_metadata`"))?;
        let yaml = &self.input.frame.text.content[range.clone()];
        let packed = metadata::from_yaml(&without_comments(yaml)).map_err(|error| {
            let line: usize = yaml.split_inclusive('\n').take(error.line).map(str::len).sum();
            let column: usize = yaml[line..].chars().take(error.column).map(char::len_utf8).sum();
            let at = range.start + line + column;
            Problem::from(&Origin { frame: self.input.frame.clone(), span: at..at }, error.message)
        })?;
        if let Some(fault) = schema::fault(&packed).filter(|_| self.format == Format::Object) {
            return Err(Problem::new(fault));
        }
        let figure = |kernel: &str, key: &str| {
            let mut figures =
                self.ledger.amendments.figures.get(kernel.strip_suffix(".kd")?)?.iter();
            figures
                .find(|(figure, _)| matches!(figure, Figure::Metadata(own) if *own == key))
                .map(|(_, &value)| value)
        };
        let packed = if self.ledger.amendments.figures.is_empty() {
            packed
        } else {
            metadata::with_figures(&packed, figure).unwrap_or(packed)
        };
        // A source from `dis` lists the original's sizes after its last part, which may be the notes.
        let is_appended = self.description.has_original_sizes();
        let section = match self.format {
            Format::Raw => return Ok(()),
            Format::Described if self.sections.active().kind != SHT_NOTE || is_appended => {
                self.amd.later_metadata.push((packed, self.input.origin()));
                return Ok(());
            }
            Format::Described => self.sections.current,
            Format::Object if std::mem::replace(&mut self.amd.has_metadata, true) => {
                return Err(Problem::new("a code object has only one `.amdgpu_metadata` block"));
            }
            Format::Object => self.sections.find_or_add(".note"),
        };
        let section = &mut self.sections[section];
        if self.format == Format::Object {
            (section.flags, section.align) = (SHF_ALLOC, section.align.max(4));
        }
        section.bytes.extend(metadata_note(&packed));
        Ok(())
    }
}

/// `yaml` without the assembler's own comments, which llvm-mc allows in it.
fn without_comments(yaml: &str) -> String {
    let code_len = |line: &str| {
        let (mut quote, mut previous) = (None, ' ');
        for (at, c) in line.char_indices() {
            let starts_word = previous.is_whitespace() || "[{,".contains(previous);
            match quote {
                Some(open) if c == open && (open == '\'' || previous != '\\') => quote = None,
                None if (starts_word || previous == c) && matches!(c, '"' | '\'') => {
                    quote = Some(c)
                }
                None if starts_word && (c == ';' || line[at..].starts_with("//")) => return at,
                _ => {}
            }
            previous = c;
        }
        line.len()
    };
    yaml.lines().flat_map(|line| [&line[..code_len(line)], "\n"]).collect()
}

/// The ELF note that holds the metadata `packed`.
pub fn metadata_note(packed: &[u8]) -> Vec<u8> {
    Note::bytes(metadata::NOTE_OWNER, metadata::NOTE_TYPE, packed)
}
