//! The files that a source names: where they come from, and how they become text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Assembler;
use super::cursor::Cursor;
use super::diagnostic::{Frame, Outcome, Problem};
use super::meter::Work;
use crate::spec::text_of;

pub trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

/// The assembler reads files through nothing else.
pub trait Files {
    /// Nothing if there is no such file.
    fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Stream + '_>>>;
}

struct Disk;

impl Files for Disk {
    fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Stream + '_>>> {
        path.is_file().then(|| Ok(Box::new(File::open(path)?) as _))
    }
}

impl Files for BTreeMap<PathBuf, Vec<u8>> {
    fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Stream + '_>>> {
        self.get(path).map(|bytes| Ok(Box::new(io::Cursor::new(bytes)) as _))
    }
}

pub struct Included<'a> {
    pub path: PathBuf,
    stream: Box<dyn Stream + 'a>,
    len: u64,
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()))
}

impl Included<'_> {
    fn append(&mut self, skip: u64, count: u64, out: &mut Vec<u8>) -> Outcome {
        let read = self.stream.seek(SeekFrom::Start(skip));
        let read = read.and_then(|_| self.stream.by_ref().take(count).read_to_end(out));
        read.map(drop).map_err(|error| unreadable(&self.path, &error))
    }

    pub fn bytes(&mut self) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(0, self.len, &mut bytes).map(|()| bytes)
    }
}

pub fn source_text(bytes: Cow<'static, [u8]>) -> Result<Cow<'static, str>, String> {
    text_of(bytes, "source").map(plain_blanks)
}

/// Turns the non-breaking spaces that web pages and mail leave in code into spaces. Strings keep theirs.
pub fn plain_blanks(text: Cow<str>) -> Cow<str> {
    const NO_BREAK: char = '\u{a0}';
    if memchr::memchr(0xc2, text.as_bytes()).is_none() {
        return text;
    }
    let (mut is_quoted, mut is_escaped) = (false, false);
    let plain = text.chars().map(|c| {
        is_quoted = c != '\n' && is_quoted != (c == '"' && !is_escaped);
        is_escaped = c == '\\' && !is_escaped;
        if c == NO_BREAK && !is_quoted { ' ' } else { c }
    });
    plain.collect::<String>().into()
}

impl<'a> Assembler<'a> {
    /// `.include "FILE"`
    pub(super) fn include(&mut self, operands: &mut Cursor) -> Outcome {
        let mut included = self.open_included(operands)?;
        operands.finish()?;
        Work { text: included.len, ..Work::default() }.check()?;
        let content = source_text(included.bytes()?.into()).map_err(Problem::new)?;
        let frame = Frame::of_file(included.path, content, Some(self.input.origin()));
        self.run(&frame, 0..frame.text.content.len())
    }

    /// `.incbin "FILE" [, SKIP [, COUNT]]`
    pub(super) fn include_bytes(&mut self, operands: &mut Cursor) -> Outcome {
        let mut included = self.open_included(operands)?;
        let skip = self.optional_count(operands)?.unwrap_or(0);
        let rest = included.len.checked_sub(skip);
        let count = self.optional_count(operands)?.or(rest);
        let short = || Problem::new(format!("the file has only {} bytes", included.len));
        let count = count.filter(|&count| Some(count) <= rest).ok_or_else(short)?;
        if self.make_room(count)? {
            included.append(skip, count, &mut self.sections.active().bytes)?;
        }
        Ok(())
    }

    fn open_included(&mut self, operands: &mut Cursor) -> Outcome<Included<'a>> {
        let place = operands.rest();
        self.open_named(&operands.text()?, place)
    }

    /// Looks beside the file being read, then in the working folder, then in each `-I` folder.
    pub(super) fn open_named(&mut self, name: &str, place: &str) -> Outcome<Included<'a>> {
        self.meter.done.includes += 1;
        self.meter.done.check()?;
        let files = self.options.files.unwrap_or(&Disk);
        let near = [self.input.frame.text.path().parent().unwrap_or(Path::new("")), Path::new("")];
        let folders = near.into_iter().chain(self.options.include.iter().map(PathBuf::as_path));
        let found = folders
            .map(|folder| folder.join(name))
            .find_map(|path| Some((files.open(&path)?, path)));
        let (opened, path) = found.ok_or_else(|| {
            Problem::at(place, format!("cannot find the file `{name}`; name its folder with -I"))
        })?;
        let measured = opened.and_then(|mut stream| Ok((stream.seek(SeekFrom::End(0))?, stream)));
        let (len, stream) = measured.map_err(|error| unreadable(&path, &error))?;
        self.input.included.insert(path.clone());
        Ok(Included { path, stream, len })
    }
}
