//! `dis --live` and `dis --lines`: what the analyses add to a listing.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use bytes::Bytes;
use serde::Serialize;

use super::{CodeObject, Error, Lines, ListingOptions, map_file};
use crate::analysis::{LineTable, LiveColumn, SourceLine};
use crate::codec::Text;
use crate::container::CodeSection;
use crate::display::{printable, write_json};
use crate::threads;

/// A source line is cut to this many bytes.
const LONGEST_LINE: usize = 200;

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

impl Notes {
    /// With the reason why they lack source lines, if they do.
    pub fn of(
        object: &CodeObject,
        options: &ListingOptions,
    ) -> Result<(Notes, Option<String>), Error> {
        let mut notes = Notes::default();
        if options.live {
            let routines = object.routines(options.only)?;
            let columns = threads::each(options.jobs, &routines, |routine| {
                Ok((routine.place(), routine.live_column(options.syntax)?))
            });
            notes.live = columns.into_iter().collect::<Result<_, Error>>()?;
            notes.live.sort_by_key(|(start, _)| *start);
            notes.live_column = object.target()?.framing().live_column;
        }
        let table = match options.lines {
            None => return Ok((notes, None)),
            Some(Lines::Source) => LineTable::read(object.bytes()),
            Some(Lines::Ptx) => LineTable::read_ptx(object.bytes()).map(|(mut table, texts)| {
                table.files.fill("PTX".into());
                let sources = texts.into_iter().map(|text| Some(Source::of(text.into())).into());
                notes.sources.extend(sources);
                table
            }),
        };
        let title = options.title;
        let warning = match table {
            Ok(lines) if lines.is_empty() => Some(format!(
                "{title} has no line table; build it with `nvcc -lineinfo` or `clang -g`"
            )),
            Ok(lines) => {
                notes.lines = lines;
                None
            }
            Err(error) => Some(format!("{title}: {error}")),
        };
        notes.sources.resize_with(notes.lines.files.len(), OnceLock::new);
        Ok((notes, warning))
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
    bytes: Bytes,
    line_starts: Vec<usize>,
}

impl Source {
    /// Looks where the table says, and then for the bare name in the current folder.
    fn read(path: &Path) -> Option<Source> {
        let places = [Some(path), path.file_name().map(Path::new)].into_iter().flatten();
        // The name comes from the binary, so it must not be a device, a pipe or standard input.
        let path = places.map(|path| Path::new(".").join(path)).find(|path| path.is_file())?;
        File::open(path).and_then(|file| map_file(&file)).ok().map(Source::of)
    }

    fn of(bytes: Bytes) -> Source {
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
