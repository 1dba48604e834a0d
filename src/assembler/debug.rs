//! The DWARF line table that `.file` and `.loc` describe.

use std::collections::BTreeMap;

use gimli::constants::*;

use super::cursor::{Cursor, split_word};
use super::data::push_leb128;
use super::diagnostic::{Origin, Outcome, Problem};
use super::expression::Expr;
use super::section::SectionId;
use super::value::{Base, Value};
use super::{Assembler, Format};

/// A table lists every file up to the highest number.
const MOST_FILES: u64 = 1 << 20;
/// The operands of each standard opcode.
const OPCODE_LENGTHS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

struct Row {
    offset: i64,
    file: u64,
    line: i64,
    column: u64,
    is_statement: bool,
    marks: Vec<DwLns>,
}

#[derive(Default)]
pub struct LineTable {
    /// Each number's folder, which may be empty, and name.
    files: BTreeMap<u64, (Vec<u8>, Vec<u8>)>,
    sequences: BTreeMap<SectionId, (Origin, Vec<Row>)>,
    is_between_statements: bool,
}

impl LineTable {
    /// What follows the header's length. Only DWARF 5 has a file 0, and that decides the version.
    fn header(&self, is_version_5: bool) -> Vec<u8> {
        let mut bytes = vec![1, 1, 1, (-5i8).cast_unsigned(), 14, OPCODE_LENGTHS.len() as u8 + 1];
        bytes.extend(OPCODE_LENGTHS);
        let home = self.files.get(&0).map_or(&[][..], |(folder, _)| folder);
        let numbers = u64::from(!is_version_5)..=self.files.keys().copied().max().unwrap_or(0);
        let path = |number: u64| match self.files.get(&number) {
            Some((folder, name))
                if folder.is_empty() || folder == home || name.starts_with(b"/") =>
            {
                [name, &b"\0"[..]].concat()
            }
            Some((folder, name)) => [folder, &b"/"[..], name, b"\0"].concat(),
            None => b"?\0".to_vec(),
        };
        if is_version_5 {
            let only_paths = [1, DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8];
            bytes.extend([&only_paths[..], &[1], home, b"\0", &only_paths].concat());
            push_leb128(i128::from(numbers.end() + 1), false, &mut bytes);
            bytes.extend(numbers.flat_map(path));
        } else {
            bytes.push(0);
            bytes.extend(numbers.flat_map(|number| [path(number), vec![0; 3]].concat()));
            bytes.push(0);
        }
        bytes
    }
}

/// What follows a sequence's first address.
fn program(rows: &[Row], end: i64) -> Vec<u8> {
    let (mut bytes, mut offset, mut line, mut is_statement) = (Vec::new(), rows[0].offset, 1, true);
    let put = |bytes: &mut Vec<u8>, opcode: DwLns, number: i128| {
        bytes.push(opcode.0);
        push_leb128(number, opcode == DW_LNS_advance_line, bytes);
    };
    for row in rows {
        put(&mut bytes, DW_LNS_set_file, row.file.into());
        put(&mut bytes, DW_LNS_set_column, row.column.into());
        put(&mut bytes, DW_LNS_advance_line, (row.line - line).into());
        put(&mut bytes, DW_LNS_advance_pc, (row.offset - offset).into());
        bytes.extend((row.is_statement != is_statement).then_some(DW_LNS_negate_stmt.0));
        bytes.extend(row.marks.iter().chain([&DW_LNS_copy]).map(|opcode| opcode.0));
        (offset, line, is_statement) = (row.offset, row.line, row.is_statement);
    }
    put(&mut bytes, DW_LNS_advance_pc, (end - offset).into());
    bytes.extend([0, 1, DW_LNE_end_sequence.0]);
    bytes
}

impl Assembler<'_> {
    /// `.file NUMBER ["FOLDER"] "NAME" ...`. Without a number, it only names the source.
    pub(super) fn debug_file(&mut self, operands: &mut Cursor) -> Outcome {
        if operands.rest().starts_with(|c: char| c.is_ascii_digit()) {
            let (number, first) = (self.count(operands)?, operands.string()?);
            if number >= MOST_FILES {
                return Err(Problem::new("a line table has at most 1,048,576 files"));
            }
            let path = match operands.rest().starts_with('"') {
                true => (first, operands.string()?),
                false => (Vec::new(), first),
            };
            self.debug.files.insert(number, path);
        }
        operands.take_rest();
        Ok(())
    }

    /// `.loc FILE LINE [COLUMN] [OPTION]...`
    pub(super) fn debug_place(&mut self, operands: &mut Cursor) -> Outcome {
        let (file, line) = (self.count(operands)?, self.count(operands)?.cast_signed());
        if !self.debug.files.contains_key(&file) {
            return Err(Problem::new(format!("no `.file` has the number {file}")));
        }
        let has_column = operands.rest().starts_with(|c: char| c.is_ascii_digit());
        let (column, mut marks) = (if has_column { self.count(operands)? } else { 0 }, Vec::new());
        while !operands.is_empty() {
            match operands.word("an option of `.loc`")? {
                "basic_block" => marks.push(DW_LNS_set_basic_block),
                "prologue_end" => marks.push(DW_LNS_set_prologue_end),
                "epilogue_begin" => marks.push(DW_LNS_set_epilogue_begin),
                "is_stmt" => self.debug.is_between_statements = self.count(operands)? == 0,
                "isa" | "discriminator" => drop(self.count(operands)?),
                "view" => drop(operands.take(split_word(operands.rest()).0.len())),
                other => return Err(Problem::at(other, "unknown option of `.loc`")),
            }
        }
        let (offset, is_statement) =
            (self.sections.here().offset, !self.debug.is_between_statements);
        let origin = self.input.origin();
        let (_, rows) =
            self.debug.sequences.entry(self.sections.current).or_insert((origin, Vec::new()));
        rows.push(Row { offset, file, line, column, is_statement, marks });
        self.meter.done.kept += size_of::<Row>() as u64;
        Ok(())
    }

    /// Appends the table to `.debug_line`, where a compiler's other tables expect it.
    pub(super) fn write_line_table(&mut self) -> Outcome {
        let table = std::mem::take(&mut self.debug);
        if table.files.is_empty() || self.format != Format::Object {
            return Ok(());
        }
        self.sections.current = self.sections.find_or_add(".debug_line");
        let (start, is_version_5) =
            (self.sections.active().bytes.len(), table.files.contains_key(&0));
        let (version, header): (&[u8], _) =
            (if is_version_5 { &[5, 0, 8, 0] } else { &[4, 0] }, table.header(is_version_5));
        self.fill(&[&[0; 4], version, &(header.len() as u32).to_le_bytes(), &header].concat(), 1)?;
        for (section, (origin, rows)) in table.sequences {
            let first = Value { base: Base::Section(section), offset: rows[0].offset };
            self.sections.active().bytes.extend([0, 9, DW_LNE_set_address.0]);
            self.emit_address(8, Expr::value(first), origin);
            self.fill(&program(&rows, self.sections[section].len().cast_signed()), 1)?;
        }
        let unit = &mut self.sections.active().bytes[start..];
        if let Some((length, rest)) = unit.split_first_chunk_mut() {
            *length = (rest.len() as u32).to_le_bytes();
        }
        Ok(())
    }
}
