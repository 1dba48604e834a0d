//! `dis --live` and `dis --lines`: what the analyses add to a listing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Error, Result};
use serde::Serialize;

use super::input::{Input, map_file};
use super::objects::Object;
use super::options::KernelArgs;
use super::output::report;
use super::routines::{Workers, selected};
use crate::analysis::{Files, LineTable, LiveColumn, SourceLine};
use crate::codec::{Syntax, Text};
use crate::container::{CodeSection, printable, write_json};

/// A source line is cut to this many bytes.
const LONGEST_LINE: usize = 200;

#[derive(clap::Args)]
pub struct MarginArgs {
    /// Add a column of the registers that are live at each instruction
    #[arg(long)]
    live: bool,
    /// Show source lines, if the code was built with `nvcc -lineinfo` or `clang -g`
    #[arg(long, value_enum, value_name = "OF", num_args = 0..=1, require_equals = true, default_missing_value = "source")]
    lines: Option<Lines>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Lines {
    /// The files that it was compiled from
    Source,
    /// The PTX that a cubin holds
    Ptx,
}

impl MarginArgs {
    pub fn is_given(&self) -> bool {
        self.live || self.lines.is_some()
    }
}

pub struct Margins<'a, 't> {
    args: &'a MarginArgs,
    kernel: &'a KernelArgs,
    syntax: Syntax,
    workers: Workers<'t>,
}

/// What is added to one object's listing.
#[derive(Default)]
pub struct Notes {
    /// By section number and first offset, in order.
    live: Vec<((usize, usize), LiveColumn)>,
    live_column: usize,
    lines: LineTable,
    /// For each file of the table, read when it is first needed.
    sources: Vec<OnceLock<Option<Source>>>,
}

impl<'a, 't> Margins<'a, 't> {
    pub fn new(args: &'a MarginArgs, kernel: &'a KernelArgs, syntax: Syntax, jobs: usize) -> Self {
        Margins { args, kernel, syntax, workers: Workers::new(jobs) }
    }

    pub fn notes(&mut self, object: &Object<'_, 't>) -> Result<Notes> {
        let mut notes = Notes::default();
        if self.args.live {
            Files::require_room(object.target).map_err(Error::msg)?;
            let routines = selected(object, self.kernel);
            let starts =
                routines.iter().map(|routine| (routine.section.index, routine.range.start));
            let kernels = object.parsed.filter(|_| self.syntax == Syntax::Vendor);
            let kernels = kernels.and_then(|parsed| parsed.kernels().ok()).unwrap_or_default();
            let declared: BTreeMap<_, _> =
                kernels.iter().map(|k| (&*k.name, k.registers)).collect();
            let columns = self.workers.map(object.target, &routines, |analyzer, routine| {
                let declared = declared.get(&*routine.name()).copied().flatten();
                analyzer.live_column(routine, self.syntax, declared)
            });
            notes.live = starts.zip(columns).collect();
            notes.live.sort_by_key(|(start, _)| *start);
            notes.live_column = object.target.framing().live_column;
        }
        if let Some(kind) = self.args.lines {
            let title = &object.title;
            let table = match kind {
                Lines::Source => LineTable::read(object.bytes),
                Lines::Ptx => LineTable::read_ptx(object.bytes).map(|(mut table, texts)| {
                    table.files.fill("PTX".into());
                    notes.sources.extend(
                        texts.into_iter().map(|text| Some(Source::of(Input::Read(text))).into()),
                    );
                    table
                }),
            };
            match table {
                Ok(lines) if lines.is_empty() => report(
                    "warning",
                    format_args!(
                        "{title} has no line table; build it with `nvcc -lineinfo` or `clang -g`"
                    ),
                ),
                Ok(lines) => notes.lines = lines,
                Err(error) => report("warning", format_args!("{title}: {error}")),
            }
            notes.sources.resize_with(notes.lines.files.len(), OnceLock::new);
        }
        Ok(notes)
    }
}

/// What is added to an instruction's JSON.
#[derive(Serialize)]
struct Extra<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    live: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Origin<'a>>,
}

#[derive(Serialize)]
struct Origin<'a> {
    file: Cow<'a, str>,
    line: u64,
}

impl Notes {
    fn column_at(&self, section: &CodeSection, offset: usize) -> Option<&LiveColumn> {
        let after = self.live.partition_point(|(start, _)| *start <= (section.index, offset));
        let ((index, _), column) = self.live[..after].last()?;
        (*index == section.index).then_some(column)
    }

    /// Writes what the notes add to an instruction's JSON.
    pub fn members(&self) -> Option<impl Fn(&CodeSection, usize, &mut Text) + Sync> {
        let has_any = !self.live.is_empty() || !self.lines.is_empty();
        has_any.then_some(|section: &CodeSection, offset, out: &mut Text| {
            let mut object = Vec::new();
            // Neither the sink nor these types can fail.
            let _ = write_json(&mut object, &self.extra(section, offset));
            if let [b'{', members @ .., b'}'] = &object[..]
                && !members.is_empty()
            {
                out.push(members);
                out.push(",");
            }
        })
    }

    fn extra(&self, section: &CodeSection, offset: usize) -> Extra<'_> {
        let origin = |(at, _): (SourceLine, _)| Origin {
            file: self.lines.files[at.file].to_string_lossy(),
            line: at.line,
        };
        Extra {
            live: self.column_at(section, offset).and_then(|column| column.names_at(offset)),
            source: self.lines.at(section, offset).map(origin),
        }
    }

    pub fn above(&self) -> Option<impl Fn(&CodeSection, usize, &mut Text) + Sync> {
        (!self.lines.is_empty()).then_some(|section: &CodeSection, offset, out: &mut Text| {
            let Some((at, true)) = self.lines.at(section, offset) else { return };
            let path = &self.lines.files[at.file];
            write!(out, "// {}:{}", printable(&path.to_string_lossy()), at.line);
            let source = self.sources[at.file].get_or_init(|| Source::read(path));
            if let Some(line) = source.as_ref().and_then(|source| source.line(at.line)) {
                write!(out, "  {}", printable(&String::from_utf8_lossy(line).replace('\t', " ")));
            }
            out.push("\n");
        })
    }

    pub fn beside(&self) -> Option<impl Fn(&CodeSection, usize, &mut Text) + Sync> {
        (!self.live.is_empty()).then_some(|section: &CodeSection, offset, out: &mut Text| {
            let Some(live) = self.column_at(section, offset).and_then(|own| own.at(offset)) else {
                return;
            };
            let line = memchr::memrchr(b'\n', out.as_bytes()).map_or(0, |end| end + 1);
            out.pad_to(line + self.live_column);
            out.push(" // live ");
            out.push(live.as_bytes());
        })
    }
}

struct Source {
    bytes: Input,
    line_starts: Vec<usize>,
}

impl Source {
    /// Looks where the table says, and then for the bare name in the current folder.
    fn read(path: &Path) -> Option<Source> {
        let places = [Some(path), path.file_name().map(Path::new)].into_iter().flatten();
        // The name comes from the binary, so it must not be a device, a pipe or standard input.
        let path = places.map(|path| Path::new(".").join(path)).find(|path| path.is_file())?;
        map_file(&path).ok().map(Source::of)
    }

    fn of(bytes: Input) -> Source {
        let first = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let later = memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1);
        Source { line_starts: std::iter::once(first).chain(later).collect(), bytes }
    }

    /// Nothing if it is blank or past the end.
    fn line(&self, number: u64) -> Option<&[u8]> {
        let index = usize::try_from(number.checked_sub(1)?).ok()?;
        let end =
            self.line_starts.get(index.saturating_add(1)).copied().unwrap_or(self.bytes.len());
        let line = self.bytes[*self.line_starts.get(index)?..end].trim_ascii();
        Some(&line[..line.len().min(LONGEST_LINE)]).filter(|line| !line.is_empty())
    }
}
