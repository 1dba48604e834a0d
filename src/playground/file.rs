//! A dropped file, and the source of the one code object in it that is being edited.
//!
//! The editor shows a range of that source, usually one function. Each edit is put in its place, and the whole
//! is assembled as `asm` would.

use std::ops::Range;

use maud::html;
use serde::Serialize;

use super::report::{Report, Shown, within};
use super::{Build, Loaded, Result, message};
use crate::display::readable;
use crate::{Assembler, Binary, CodeObject, Function, Kernel, Occupancy, Stats};

/// A page that draws more lines than this stops responding.
const MOST_DRAWN_INSTRUCTIONS: usize = 10_000;

pub struct File {
    binary: Binary<'static>,
    object: Option<Object>,
}

pub struct Object {
    original: CodeObject,
    /// Nothing while the source has errors.
    edited: Option<CodeObject>,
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

impl File {
    pub fn open(bytes: Vec<u8>) -> Result<File> {
        let binary = Binary::of(bytes.into(), None).map_err(message)?;
        binary.require_code().map_err(message)?;
        Ok(File { binary, object: None })
    }

    /// A damaged one is listed too, and choosing it says what is wrong.
    pub fn objects(&self) -> Contents {
        let entries = self.binary.entries().iter().filter(|entry| entry.may_be_code());
        let objects = entries.map(|entry| ObjectInfo {
            number: entry.number,
            target: entry.target.clone(),
            size: entry.size,
        });
        Contents { bare: self.binary.is_bare(), objects: objects.collect() }
    }

    /// Drops any edits to the object that was chosen before.
    pub fn choose(&mut self, number: usize, loaded: &Loaded) -> Result<Vec<FunctionInfo>> {
        self.object = None;
        let entry = self.binary.entries().iter().find(|entry| entry.number == number);
        let entry = entry.ok_or("there is no such code object")?;
        let (_, bytes) = self.binary.unpack(entry).map_err(|error| format!("{entry}: {error}"))?;
        let original =
            self.binary.code_object(entry, bytes).with_target(loaded.find(&entry.target)?);
        let source = original.source().map_err(message)?;
        let (build, functions) = Default::default();
        let object = self.object.insert(Object {
            edited: None,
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
        let edited = object.code()?.bytes();
        match whole {
            true => self.binary.replace(&object.original, edited).map_err(message),
            false => Ok(edited.into()),
        }
    }
}

impl Object {
    pub fn code(&self) -> Result<&CodeObject> {
        self.edited.as_ref().ok_or_else(|| "the source has errors".into())
    }

    fn routines(&self) -> Result<Vec<Function>> {
        let code = self.code()?;
        code.require_metadata().and_then(|()| code.routines(None)).map_err(message)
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

    /// The chosen function's control flow, as SVG.
    pub fn graph(&self) -> Result<String> {
        let flowchart = self.chosen_routine()?.ok_or("pick a function to see its graph")?.graph();
        let count: usize = flowchart.blocks.iter().map(|block| block.instructions.len()).sum();
        let drawing = match count {
            ..=MOST_DRAWN_INSTRUCTIONS => flowchart.draw(),
            _ => Err(format!(
                "it has {count} instructions, and the limit is {MOST_DRAWN_INSTRUCTIONS}"
            )),
        };
        let drawing = drawing.map_err(|cause| format!("the graph is not drawn: {cause}"))?;
        Ok(html! { svg role="img" aria-label="Control flow" width=(drawing.width) height=(drawing.height) { (drawing.shapes) } }.0)
    }

    fn assemble(&mut self, fix: bool, loaded: &Loaded) {
        let assembler = if fix { Assembler::new().fix() } else { Assembler::new() };
        self.build = Build::of(&self.source, loaded, &assembler);
        self.edited = self.build.bytes.take().map(|bytes| self.original.rebuilt(bytes));
        if let Ok(functions) = self.routines().map(|routines| self.find_functions(&routines)) {
            self.functions = functions;
        }
    }

    /// A function's text starts after the blank line or the instruction before it, so it has its declarations.
    fn find_functions(&self, routines: &[Function]) -> Vec<(String, Range<usize>)> {
        let (source, in_order) = (&self.source, &self.build.placements);
        let mut by_offset = in_order.clone();
        by_offset.sort_unstable();
        let line_end = |at: usize| source[at..].find('\n').map_or(source.len(), |len| at + len);
        let find = |routine: &Function| {
            let places = within(&by_offset, routine.extent()).iter().map(|&(_, at)| at);
            let (first, last) = (places.clone().min()?, places.max()?);
            let before = in_order[..in_order.partition_point(|&(_, at)| at < first)].last();
            let floor = before.map_or(0, |&(_, at)| (line_end(at) + 1).min(first));
            let start = floor + source.get(floor..first)?.rfind("\n\n").map_or(0, |at| at + 1);
            let start = start + usize::from(source[start..].starts_with('\n'));
            Some((routine.name().into(), start..line_end(last)))
        };
        routines.iter().filter_map(find).collect()
    }

    fn chosen_routine(&self) -> Result<Option<Function>> {
        Ok(self.routines()?.into_iter().find(|own| Some(own.name()) == self.chosen.as_deref()))
    }

    fn describe(&self) -> Result<View> {
        let shown = Shown::new(&self.source, self.shown.clone());
        let mut view = View { text: None, report: Report::of(&self.build, &shown), figures: None };
        let Some(code) = &self.edited else { return Ok(view) };
        view.report.analyse(code, &self.build.placements, &shown)?;
        if let Some(routine) = self.chosen_routine()? {
            let kernel = routine.kernel();
            view.figures = Some(Figures {
                stats: routine.stats().map_err(message)?,
                occupancy: kernel.and_then(|kernel| kernel.occupancy(routine.target(), None, 0)),
                kernel: kernel.cloned(),
            });
        }
        Ok(view)
    }
}
