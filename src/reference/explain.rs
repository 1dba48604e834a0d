//! One instruction as a bit diagram for the terminal, with a line for each field.

use std::fmt::Write;

use super::bits::Bits;
use super::diagram::{Owner, ROW_BITS, Segment, key_of, segments};
use super::reading::{Drawing, Reader};
use crate::codec::Syntax;
use crate::family::Target;
use crate::spec::Word;

/// ANSI colours: red is kept for bits that are wrong.
const FIELD_COLOURS: [&str; 5] = ["32", "34", "33", "35", "36"];
const FAINT: &str = "2";
const WRONG: &str = "1;31";

/// Draws each instruction in `code`, and says whether all of them decode. It stops at the first that
/// does not, since where the next one starts is then unknown, except within an Itanium bundle.
pub fn explain(
    target: &Target,
    code: &[u8],
    base: u64,
    syntax: Syntax,
    colour: bool,
) -> (String, bool) {
    let (mut reader, mut sheet) =
        (Reader::new(target, syntax), Sheet { colour, out: String::new() });
    let (mut offset, mut all_known) = (0, true);
    while offset < code.len() && (all_known || target.framing().has_bundles) {
        sheet.out += if offset == 0 { "" } else { "\n" };
        let reading = reader.read(code, offset, base);
        sheet.line(&reading.text);
        reading.remarks.iter().chain(&reading.hex).for_each(|remark| sheet.line(remark));
        reading.drawing.iter().for_each(|drawing| sheet.draw(drawing));
        for (heading, registers) in &reading.registers {
            sheet.line(&format!("{heading:7}{registers}"));
        }
        all_known &= reading.mnemonic.is_some();
        offset += reading.len;
    }
    (sheet.out, all_known)
}

struct Sheet {
    colour: bool,
    out: String,
}

/// A line of the table under the diagram.
struct Line {
    colour: &'static str,
    cells: [String; 5],
}

impl Sheet {
    fn line(&mut self, text: &str) {
        self.out += text.trim_end();
        self.out.push('\n');
    }

    fn paint(&self, colour: &str, text: &str) -> String {
        if self.colour && !colour.is_empty() {
            format!("\x1b[{colour}m{text}\x1b[0m")
        } else {
            text.into()
        }
    }

    fn draw(&mut self, drawing: &Drawing) {
        let Drawing { word, length, fixed, ignored, .. } = *drawing;
        let bits: Vec<Word> = drawing.fields.iter().map(|field| field.bits).collect();
        self.line("");
        for row in
            segments(length, fixed, &bits).chunk_by(|a, b| a.low / ROW_BITS == b.low / ROW_BITS)
        {
            self.draw_row(row, drawing);
        }
        self.line("");

        let line = |colour, key: &str, bits: Word, name: &str, text: String| {
            let value = if bits.is_zero() { String::new() } else { Bits(bits).value_in(&word) };
            Line { colour, cells: [key.into(), Bits(bits).to_string(), value, name.into(), text] }
        };
        let mut lines = vec![Line {
            colour: FAINT,
            cells: ["", "BITS", "VALUE", "FIELD", "MEANING"].map(Into::into),
        }];
        lines.push(line("", "=", fixed, "fixed", String::new()));
        for (index, field) in drawing.fields.iter().enumerate() {
            let meaning = match field.is_control {
                true => format!("{}  ({})", field.meaning, field.name.about),
                false => field.meaning.clone(),
            };
            lines.push(line(
                colour_of(index),
                &key_of(index),
                field.bits,
                &field.name.label,
                meaning,
            ));
        }
        lines.extend(
            (!ignored.is_zero()).then(|| line(FAINT, ".", ignored, "ignored", String::new())),
        );

        let width = |column: usize| {
            lines.iter().map(|line| line.cells[column].chars().count()).max().unwrap_or(0).min(32)
        };
        let widths = [0, 1, 2, 3].map(width);
        for Line { colour, cells } in &lines {
            let mut text = String::new();
            for (cell, width) in cells.iter().zip(widths) {
                let _ = write!(text, "{cell:width$}  ");
            }
            self.line(&self.paint(colour, (text + &cells[4]).trim_end()));
        }
    }

    /// The bit numbers, the bits and the fields' keys of one row, with bit 0 on the right.
    fn draw_row(&mut self, row: &[Segment], drawing: &Drawing) {
        let Drawing { word, wrong, .. } = drawing;
        let missing = ROW_BITS - row.iter().map(|segment| segment.width).sum::<u32>();
        let indent = " ".repeat(2 * missing as usize);
        let [mut numbers, mut digits, mut keys, mut marks] = [(); 4].map(|()| indent.clone());
        for segment in row.iter().rev() {
            let room = 2 * segment.width as usize - 1;
            let (colour, key) = match &segment.owner {
                Owner::Fixed => ("", "=".repeat(room)),
                Owner::Ignored => (FAINT, ".".repeat(room)),
                Owner::Fields(fields) => {
                    let named =
                        format!("{} {}", key_of(fields[0]), drawing.fields[fields[0]].name.label);
                    (
                        colour_of(fields[0]),
                        if named.chars().count() <= room { named } else { key_of(fields[0]) },
                    )
                }
            };
            let bits = || (segment.low..=segment.high()).rev();
            let digit = |bit| {
                self.paint(
                    if wrong.bit(bit) { WRONG } else { colour },
                    if word.bit(bit) { "1" } else { "0" },
                )
            };
            let _ = write!(digits, "|{}", bits().map(digit).collect::<Vec<_>>().join(" "));
            let _ = write!(keys, "|{}", self.paint(colour, &format!("{key:^room$.room$}")));
            marks.extend(bits().map(|bit| if wrong.bit(bit) { " ^" } else { "  " }));
            let (high, low) = (segment.high().to_string(), segment.low.to_string());
            let _ = match room.checked_sub(high.len()) {
                Some(left) if segment.width > 1 && left > low.len() => {
                    write!(numbers, " {high}{low:>left$}")
                }
                _ if low.len() <= room => write!(numbers, " {low:>room$}"),
                _ => write!(numbers, " {:room$}", ""),
            };
        }
        self.line(&self.paint(FAINT, numbers.trim_end()));
        self.line(&(digits + "|"));
        if !marks.trim().is_empty() {
            self.line(&self.paint(WRONG, marks.trim_end()));
        }
        self.line(&(keys + "|"));
    }
}

fn colour_of(field: usize) -> &'static str {
    FIELD_COLOURS[field % FIELD_COLOURS.len()]
}
