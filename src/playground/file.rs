//! A dropped file, and the source of the one code object in it that is being edited.
//!
//! The editor shows a range of that source, usually one function. Each edit is put in its place, and the whole
//! is assembled as `asm` would.

use std::ops::Range;

use serde::Serialize;

use super::code::{Code, extent};
use super::report::{Report, Shown, within};
use super::{Build, Loaded, Result};
use crate::analysis::{Analyzer, Occupancy, Routine, Stats};
use crate::assembler::{Checks, Layout, Options, Scope, write_source};
use crate::container::{CodeObject, Container, EntryKind, Kernel, readable};
use crate::family::Target;

pub struct File {
    bytes: Vec<u8>,
    object: Option<Object>,
}

pub struct Object {
    target: Target,
    original: Vec<u8>,
    source: String,
    build: Build,
    /// Each routine's name and its range of the source.
    functions: Vec<(String, Range<usize>)>,
    /// The routine that is shown, if only one is.
    chosen: Option<String>,
    shown: Range<usize>,
}

#[derive(Serialize)]
pub struct Contents {
    /// Whether the file is the code object itself.
    bare: bool,
    objects: Vec<ObjectInfo>,
}

#[derive(Serialize)]
struct ObjectInfo {
    number: usize,
    target: String,
    size: u64,
}

#[derive(Serialize)]
pub struct FunctionInfo {
    name: String,
    readable: String,
}

#[derive(Serialize)]
pub struct View {
    /// Nothing in answer to an edit.
    text: Option<String>,
    report: Report,
    figures: Option<Figures>,
}

#[derive(Serialize)]
struct Figures {
    stats: Stats,
    kernel: Option<Kernel>,
    occupancy: Option<Occupancy>,
}

fn message(error: impl ToString) -> String {
    error.to_string()
}

impl File {
    pub fn open(bytes: Vec<u8>) -> Result<File> {
        Container::parse(&bytes).and_then(|container| container.require_code()).map_err(message)?;
        Ok(File { bytes, object: None })
    }

    /// A damaged one is listed too, and choosing it says what is wrong.
    pub fn objects(&self) -> Result<Contents> {
        let container = Container::parse(&self.bytes).map_err(message)?;
        let entries = container
            .entries()
            .iter()
            .filter(|entry| entry.kind == EntryKind::Code || entry.damage.is_some());
        let objects = entries.map(|entry| ObjectInfo {
            number: entry.number,
            target: entry.target.clone(),
            size: entry.size,
        });
        Ok(Contents { bare: container.is_bare(), objects: objects.collect() })
    }

    /// Drops any edits to the object that was chosen before.
    pub fn choose(&mut self, number: usize, loaded: &Loaded) -> Result<Vec<FunctionInfo>> {
        self.object = None;
        let container = Container::parse(&self.bytes).map_err(message)?;
        let entry = container
            .entries()
            .iter()
            .find(|entry| entry.number == number)
            .ok_or("there is no such code object")?;
        let original =
            container.load(entry).map_err(|error| format!("{entry}: {error}"))?.into_owned();
        let (target, mut source) = (loaded.find(&entry.target)?, Vec::new());
        let layout = Layout::of(&CodeObject::parse(&original).map_err(message)?);
        write_source(&original, &target, layout, Scope::UNEDITED, &mut source).map_err(message)?;
        let source = String::from_utf8(source).map_err(message)?;
        let (build, functions) = Default::default();
        let object = self.object.insert(Object {
            target,
            original,
            source,
            build,
            functions,
            chosen: None,
            shown: 0..0,
        });
        object.assemble(false, loaded);
        let describe =
            |(name, _): &(String, _)| FunctionInfo { name: name.clone(), readable: readable(name) };
        Ok(object.functions.iter().map(describe).collect())
    }

    pub fn object(&mut self) -> Result<&mut Object> {
        self.object.as_mut().ok_or_else(|| "no code object is open".into())
    }

    /// The edited code object, or the whole file with that in the original's place.
    pub fn rebuilt(&self, whole: bool) -> Result<Vec<u8>> {
        let object = self.object.as_ref().ok_or("no code object is open")?;
        if !whole {
            return Ok(object.bytes()?.into());
        }
        let container = Container::parse(&self.bytes).map_err(message)?;
        Ok(container.replace(&object.original, object.bytes()?).map_err(message)?.pieces().concat())
    }
}

impl Object {
    fn bytes(&self) -> Result<&[u8]> {
        self.build.bytes.as_deref().ok_or_else(|| "the source has errors".into())
    }

    pub fn code(&self) -> Result<Code<'_>> {
        Code::object(&self.target, self.bytes()?)
    }

    pub fn view(&mut self, name: Option<String>) -> Result<View> {
        self.shown = match &name {
            None => 0..self.source.len(),
            Some(name) => {
                let found = self.functions.iter().find(|(own, _)| own == name);
                found.ok_or("an edit has removed that function")?.1.clone()
            }
        };
        self.chosen = name;
        Ok(View { text: Some(self.source[self.shown.clone()].into()), ..self.describe()? })
    }

    pub fn edit(&mut self, text: &str, fix: bool, loaded: &Loaded) -> Result<View> {
        // A source with errors does not say where its functions are, so their ranges follow the change.
        let old = &self.source[self.shown.clone()];
        let same = old.bytes().zip(text.bytes()).take_while(|(old, new)| old == new).count();
        let (changed, old_len) = (self.shown.start + same, old.len());
        self.source.replace_range(self.shown.clone(), text);
        self.shown.end = self.shown.start + text.len();
        let follow = |at: usize| {
            if at < changed { at } else { (at + text.len()).saturating_sub(old_len).max(changed) }
        };
        for (_, range) in &mut self.functions {
            let start = if range.start == changed { changed } else { follow(range.start) };
            let [start, end] =
                [start, follow(range.end)].map(|at| self.source.floor_char_boundary(at));
            *range = start..end;
        }
        self.assemble(fix, loaded);
        self.describe()
    }

    pub fn graph(&self) -> Result<String> {
        let code = self.code()?;
        code.graph(&self.chosen_routine(&code).ok_or("pick a function to see its graph")?)
    }

    fn assemble(&mut self, fix: bool, loaded: &Loaded) {
        let mut checks = Checks::default();
        checks.fix = fix;
        self.build = Build::of(&self.source, loaded, Options { checks, ..Options::default() });
        if let Ok(functions) = self.code().map(|code| self.find_functions(&code)) {
            self.functions = functions;
        }
    }

    /// A function's text starts after the blank line or the instruction before it, so it has its declarations.
    fn find_functions(&self, code: &Code) -> Vec<(String, Range<usize>)> {
        let (source, in_order) = (&self.source, &self.build.placements);
        let mut by_offset = in_order.clone();
        by_offset.sort_unstable();
        let line_end = |at: usize| source[at..].find('\n').map_or(source.len(), |len| at + len);
        let find = |routine: &Routine| {
            let places = within(&by_offset, extent(routine)).iter().map(|&(_, at)| at);
            let (first, last) = (places.clone().min()?, places.max()?);
            let before = in_order[..in_order.partition_point(|&(_, at)| at < first)].last();
            let floor = before.map_or(0, |&(_, at)| (line_end(at) + 1).min(first));
            let start = floor + source.get(floor..first)?.rfind("\n\n").map_or(0, |at| at + 1);
            let start = start + usize::from(source[start..].starts_with('\n'));
            Some((routine.name().into_owned(), start..line_end(last)))
        };
        code.routines().iter().filter_map(find).collect()
    }

    fn chosen_routine<'c>(&self, code: &'c Code) -> Option<Routine<'c>> {
        code.routines().into_iter().find(|routine| Some(&*routine.name()) == self.chosen.as_deref())
    }

    fn describe(&self) -> Result<View> {
        let shown = Shown::new(&self.source, self.shown.clone());
        let mut view = View { text: None, report: Report::of(&self.build, &shown), figures: None };
        if view.report.built {
            let code = self.code()?;
            view.report.analyse(&code, &self.build.placements, &shown);
            view.figures = self.chosen_routine(&code).map(|routine| {
                let kernel = code.kernel(&routine);
                Figures {
                    stats: Analyzer::new(&self.target).stats(&routine, kernel),
                    occupancy: kernel.and_then(|kernel| kernel.occupancy(&self.target, None, 0)),
                    kernel: kernel.cloned(),
                }
            });
        }
        Ok(view)
    }
}
