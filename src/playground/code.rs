//! Machine code, bare or in a code object, as the analyses and the diagrams take it.

use std::ops::Range;

use maud::html;

use super::Result;
use crate::analysis::{Analyzer, Routine};
use crate::codec::Syntax;
use crate::container::{CodeObject, CodeSection, Kernel};
use crate::family::Target;
use crate::reference::Reader;

/// A page that draws more lines than this stops responding.
const MOST_DRAWN_INSTRUCTIONS: usize = 10_000;

pub struct Code<'a> {
    pub target: &'a Target,
    object: Option<CodeObject<'a>>,
    bare: Vec<CodeSection<'a>>,
    kernels: Vec<Kernel>,
}

/// Where a routine is in its file.
pub fn extent(routine: &Routine) -> Range<u64> {
    let start = routine.section.file_offset;
    start + routine.range.start as u64..start + routine.range.end as u64
}

impl<'a> Code<'a> {
    pub fn bare(target: &'a Target, bytes: &'a [u8]) -> Result<Self> {
        let section =
            CodeSection::new("".into(), 0, 0, 0, bytes).map_err(|error| error.to_string())?;
        Ok(Code { target, object: None, bare: vec![section], kernels: Vec::new() })
    }

    pub fn object(target: &'a Target, bytes: &'a [u8]) -> Result<Self> {
        let object = CodeObject::parse(bytes).map_err(|error| error.to_string())?;
        let kernels = object.kernels().map_err(|error| error.to_string())?;
        Ok(Code { target, object: Some(object), bare: Vec::new(), kernels })
    }

    pub fn routines(&self) -> Vec<Routine<'_>> {
        let sections = self.object.as_ref().map_or(&self.bare, |object| &object.sections);
        Routine::all(self.object.as_ref(), sections, self.target.family(), None)
    }

    pub fn kernel(&self, routine: &Routine) -> Option<&Kernel> {
        self.kernels
            .iter()
            .find(|kernel| routine.function.is_some_and(|own| own.name == kernel.name))
    }

    /// The target at the routine's own wave size.
    pub fn target_of(&self, routine: &Routine) -> Target {
        routine
            .function
            .map_or_else(|| self.target.clone(), |own| self.target.with_wave64(own.wave64))
    }

    /// The HTML that explains the instruction at this offset of the file.
    pub fn explain(&self, offset: u64) -> Result<String> {
        let routines = self.routines();
        let routine = routines.iter().find(|routine| extent(routine).contains(&offset));
        let routine = routine.ok_or("there is no instruction here")?;
        let (target, offset) =
            (self.target_of(routine), (offset - routine.section.file_offset) as usize);
        let reading = Reader::new(&target, Syntax::Exact).read(
            routine.code(),
            offset,
            routine.section.address,
        );
        Ok(reading.markup().0)
    }

    /// The routine's control flow as SVG.
    pub fn graph(&self, routine: &Routine) -> Result<String> {
        let flowchart = Analyzer::new(self.target).flowchart(routine);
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
}
