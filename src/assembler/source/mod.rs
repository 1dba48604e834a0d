//! Writes a file as source that the assembler turns back into the same bytes.
//!
//! Every number that depends on where code or data lies is written in terms of labels, so that it
//! follows an edit. Where that cannot be done, a `.fixed` line says why, and nothing may move.

mod amd;
mod code;
mod data;
mod details;
mod dwarf;
mod file;
mod itanium;
mod labels;
mod nvidia;
mod scope;
mod tables;

use std::io::{self, Write};
use std::ops::Range;

use flate2::CrcWriter;

pub(super) use self::data::quoted;
use self::file::{File, Part};
use self::scope::Sieve;
pub use self::scope::{Edit, Fragment, Scope, digest};
use super::elf::Mark;
use super::elf::checksum;
use super::review::originals::write_originals;
use crate::analysis::Subject;
use crate::container::elf::records::Record;
use crate::container::{CodeObject, CodeSection, Format};
use crate::family::{Family, Target};

/// What kind of file is to be written as source.
pub enum Layout {
    Elf,
    /// Bare code, loaded at this address.
    Raw {
        base: u64,
    },
    /// Any other format: data, but for these ranges of the file, each with its address.
    Other {
        code: Vec<(Range<usize>, u64)>,
    },
}

impl Layout {
    pub fn of(object: &CodeObject) -> Layout {
        let range = |section: &CodeSection| {
            let start = section.file_offset as usize;
            (start..start + section.bytes.len(), section.address)
        };
        match object.format {
            Format::Amd { .. } | Format::Cubin { .. } | Format::ItaniumElf { .. } => Layout::Elf,
            Format::ItaniumPe | Format::MachO => {
                Layout::Other { code: object.sections.iter().map(range).collect() }
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("the file is cut or damaged: {0}")]
    Damaged(String),
    #[error(transparent)]
    Unreadable(#[from] crate::container::Error),
    #[error("cannot write the output")]
    Output(#[from] io::Error),
}

/// Writes `bytes` as source. Returns how many bytes of code are no known instruction.
pub fn write_source(
    bytes: &[u8],
    target: &Target,
    layout: Layout,
    scope: Scope,
    out: &mut dyn Write,
) -> Result<usize, SourceError> {
    let bare =
        if let Layout::Raw { base } = layout { Some([(base, 0..bytes.len())]) } else { None };
    let mut file = File::read(bytes, target.family(), layout)?;
    let kernels = amd::kernels(&mut file);
    let unknown = code::decode(&mut file, target, &kernels);
    match file.family {
        Family::Amd => amd::find_sequences(&mut file, target),
        Family::Nvidia => nvidia::read_details(&mut file, target),
        Family::Itanium => itanium::fix_unless_movable(&mut file, target),
        Family::Agx | Family::Plain => {}
    }
    file.name_symbols();
    file.find_relocations();
    match file.family {
        Family::Amd => amd::explain(&mut file, &kernels),
        Family::Nvidia => nvidia::explain(&mut file),
        _ => {}
    }
    code::label_branches(&mut file);
    dwarf::explain(&mut file);
    tables::explain(&mut file);

    let fragments = match &scope {
        Scope::Whole(edits) => {
            for (&(part, offset), edit) in *edits {
                if edit.is_labelled {
                    file.label(part, offset, Mark::Place);
                }
                file.code(part).edits.insert(offset, edit.clone());
            }
            Default::default()
        }
        Scope::Only(is_chosen, _) => scope::fragments_of(&file, is_chosen),
        Scope::Without(fragments) => fragments.clone(),
    };
    let is_partial = matches!(scope, Scope::Only(..));
    let out = &mut Sieve::new(io::BufWriter::new(CrcWriter::new(out)), fragments, is_partial);
    writeln!(
        out.out,
        "// `isaloom asm` builds the original file from this text, or an edited one."
    )?;
    writeln!(out.out, ".target {}", target.name())?;
    write_headers(&file, out)?;
    if let Some(reason) = &file.fixed_layout {
        writeln!(out, ".fixed_layout {}", quoted(reason.as_bytes()))?;
    }
    // Code comes first, since that is what people read.
    let mut order: Vec<usize> = (0..file.parts.len()).collect();
    order.sort_by_key(|&index| file.parts[index].code.is_none());
    for &index in &order {
        write_part(&file, index, out)?;
    }
    out.reach(usize::MAX, None)?;
    if let Scope::Only(is_chosen, path) = scope {
        writeln!(out.out, "\n.rest_of {}, \"{}\"", quoted(path.as_bytes()), digest(bytes))?;
        write!(out.out, "{}", amd::metadata_of(&file, is_chosen).unwrap_or_default())?;
        out.flush()?;
        return Ok(unknown);
    }
    writeln!(
        out,
        "\n// What the original was like, by which `asm` tells what an edit has changed."
    )?;
    for row in order.chunks(16) {
        let sizes: Vec<String> =
            row.iter().map(|&index| format!("{:#x}", file.parts[index].header.size)).collect();
        writeln!(out, ".original_sizes {}", sizes.join(", "))?;
    }
    if let Ok(subject) = Subject::read(bytes, bare.as_ref().map(|bare| &bare[..])) {
        write_originals(&subject, target, out)?;
    }
    out.flush()?;
    let is_unedited = matches!(scope, Scope::Whole(edits) if edits.is_empty());
    let text = if is_unedited {
        format!(", {:#010x}", out.out.get_ref().crc().sum())
    } else {
        String::new()
    };
    writeln!(out, ".original_checksum {:#010x}{text}", checksum(bytes))?;
    out.flush()?;
    Ok(unknown)
}

fn directive(name: &str, operands: &[String]) -> String {
    if operands.is_empty() { name.into() } else { format!("{name} {}", operands.join(", ")) }
}

fn write_headers(file: &File, out: &mut impl Write) -> io::Result<()> {
    let Some(header) = file.header else { return Ok(()) };
    for line in header.spell().chunks(5) {
        writeln!(out, ".elf {}", line.join(", "))?;
    }
    for segment in &file.segments {
        writeln!(out, "{}", directive(".elf_segment", &segment.spell()))?;
    }
    Ok(())
}

fn write_part(file: &File, index: usize, out: &mut Sieve<impl Write>) -> io::Result<()> {
    let part: &Part = &file.parts[index];
    out.reach(index, None)?;
    let fields = part.header.spell();
    match part.name {
        Some(name) => {
            let head = [index.to_string(), quoted(name)];
            write!(out, "\n{}", directive(".elf_section", &[&head, &fields[..]].concat()))?
        }
        None => write!(out, "\n{}", directive(".piece", &fields))?,
    }
    if let Some(other) = part.shares {
        return writeln!(out, ", shares={other}");
    }
    writeln!(out)?;
    if let Some(reason) = &part.fixed {
        writeln!(out, ".fixed {}", quoted(reason.as_bytes()))?;
    }
    if part.follows_code {
        writeln!(out, ".follows_code")?;
    }
    match &part.code {
        Some(code) => code::write(file, index, code, out),
        None => data::write(file, index, out),
    }
}
