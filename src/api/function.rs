//! A function, and what the analyses say of it.

use std::ops::Range;
use std::sync::Arc;

use super::object::Contents;
use super::tools::Tools;
use super::{CodeObject, Error, Filter, Instructions, NormalForm};
use crate::analysis::diff::{Comparison, Ignore};
use crate::analysis::{Analyzer, Files, Flowchart, LiveColumn, Routine, Stats};
use crate::codec::Syntax;
use crate::container::{self, Kernel};
use crate::family::Target;

/// What the functions of one code object share.
struct Home {
    contents: Arc<Contents>,
    target: Target,
    tools: Arc<Tools>,
}

/// A function's code.
///
/// ```
/// let file = std::fs::read("tests/samples/saxpy.gfx942.co")?;
/// let object = isaloom::Binary::parse(&file)?.code_objects(None).next().unwrap()?;
/// let saxpy = &object.functions()?[0];
/// assert_eq!(saxpy.stats()?.loops, 1);
/// assert!(saxpy.graph().blocks.iter().any(|block| block.loop_depth == 1));
/// assert!(saxpy.live_registers()?[0].1.contains(&"v0".to_string()));
/// assert_eq!(saxpy.diff(saxpy, Default::default(), 3).added, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Function {
    home: Arc<Home>,
    /// Its section's place among those of code, and its own place among that section's functions.
    section: usize,
    function: Option<usize>,
    /// Offsets in the section.
    range: Range<usize>,
    /// Its name, if it has no symbol.
    unnamed: String,
    target: Target,
}

impl Target {
    /// Takes bare code as one function that starts at `address`.
    pub fn function(&self, code: &[u8], address: u64) -> Result<Function, Error> {
        Ok(self.bare_code(code.into(), address)?.functions()?.remove(0))
    }
}

impl CodeObject {
    fn home(&self) -> Result<Arc<Home>, Error> {
        let (target, contents) = (self.target()?, self.contents()?.clone());
        Ok(Arc::new(Home { contents, target, tools: self.tools.clone() }))
    }

    /// Its functions, kernels included, in the file's order. A section of code that has no function
    /// counts as one, under the section's name.
    pub fn functions(&self) -> Result<Vec<Function>, Error> {
        let (home, mut all) = (self.home()?, Vec::new());
        for (section, found) in self.subject()?.sections().iter().enumerate() {
            if found.functions.is_empty() {
                let whole = Function::new(&home, section, None, 0..found.bytes.len());
                all.push(Function { unnamed: found.name.to_string(), ..whole });
            }
            for (at, function) in found.functions.iter().enumerate() {
                // In a cubin, a kernel's range includes the functions that follow it.
                let next = found.functions.get(at + 1).map_or(usize::MAX, |next| next.range.start);
                let range = function.range.start..function.range.end.min(next);
                all.push(Function::new(&home, section, Some(at), range));
            }
        }
        Ok(all)
    }

    /// Its code in the pieces that the commands analyse: each function with the local ones inside it, and each
    /// stretch that no symbol names. With `only`, just the functions whose symbols that accepts.
    pub fn routines(&self, only: Option<Filter>) -> Result<Vec<Function>, Error> {
        let (home, subject) = (self.home()?, self.subject()?);
        let only = only.map(|only| move |function: &container::Function| only(&function.name));
        let only = only.as_ref().map(|only| only as _);
        let routines =
            Routine::all(subject.object(), subject.sections(), home.target.family(), only);
        let handle = |routine: Routine| {
            let section = subject.sections().element_offset(routine.section).unwrap_or(0);
            let at = routine.function.and_then(|own| routine.section.functions.element_offset(own));
            let unnamed = if at.is_some() { String::new() } else { routine.name().into() };
            Function { unnamed, ..Function::new(&home, section, at, routine.range) }
        };
        Ok(routines.into_iter().map(handle).collect())
    }
}

impl Function {
    fn new(home: &Arc<Home>, section: usize, function: Option<usize>, range: Range<usize>) -> Self {
        let functions = &home.contents.borrow_dependent().sections()[section].functions;
        let wave64 = function.map_or(home.target.is_wave64(), |at| functions[at].wave64);
        let (target, unnamed) = (home.target.with_wave64(wave64), String::new());
        Function { home: home.clone(), section, function, range, unnamed, target }
    }

    /// It holds the functions inside this one too, as the commands have it.
    pub(super) fn routine(&self) -> Routine<'_> {
        let subject = self.home.contents.borrow_dependent();
        let section = &subject.sections()[self.section];
        let function = self.function.map(|at| &section.functions[at]);
        let range = function.map_or(&self.range, |function| &function.range).clone();
        Routine { object: subject.object(), section, function, range }
    }

    pub(super) fn analyse<T>(&self, work: impl FnOnce(&mut Analyzer, &Routine) -> T) -> T {
        self.home.tools.analyse(&self.home.target, |analyzer| work(analyzer, &self.routine()))
    }

    /// What its file declares of it, if it is a kernel and that can be read.
    pub fn kernel(&self) -> Option<&Kernel> {
        self.home.contents.borrow_dependent().kernel(&self.routine())
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.routine().is_kernel()
    }

    pub(crate) fn has_symbol(&self) -> bool {
        self.function.is_some()
    }

    /// Its section's index, and its offset there.
    pub(super) fn place(&self) -> (usize, usize) {
        (self.routine().section.index, self.range.start)
    }

    /// Where its code is among the bytes of its code object.
    pub fn extent(&self) -> Range<usize> {
        let start = self.routine().section.file_offset as usize;
        start + self.range.start..start + self.range.end
    }

    /// Its symbol, which may be mangled.
    pub fn name(&self) -> &str {
        self.routine().function.map_or(&self.unnamed, |function| &function.name)
    }

    /// The address of its first byte. In a cubin, each kernel starts at 0.
    pub fn address(&self) -> u64 {
        self.routine().address_of(self.range.start)
    }

    /// Its machine code.
    pub fn code(&self) -> &[u8] {
        &self.routine().section.bytes[self.range.clone()]
    }

    /// Whether it is AMD code that runs 64 lanes.
    pub fn is_wave64(&self) -> bool {
        self.target.is_wave64()
    }

    /// Its instruction set, at its own wave size.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Decodes it, at its own wave size.
    pub fn instructions(&self, syntax: Syntax) -> Instructions<'_> {
        self.target.disassemble(self.code(), self.address(), syntax)
    }

    /// Its blocks and the edges between them, as `isaloom cfg` gives them.
    pub fn graph(&self) -> Flowchart {
        self.analyse(|analyzer, routine| analyzer.flowchart(routine))
    }

    /// The figures of `isaloom stats`. A kernel's [occupancy](Kernel::occupancy) depends on its launch too.
    pub fn stats(&self) -> Result<Stats, Error> {
        Files::require_room(&self.target).map_err(Error::request)?;
        Ok(self.analyse(|analyzer, routine| analyzer.stats(routine, self.kernel())))
    }

    /// The address of each instruction that can run, and what `dis --live` shows there, such as `v0` or `s4-s7`.
    pub fn live_registers(&self) -> Result<Vec<(u64, Vec<String>)>, Error> {
        let (routine, column) = (self.routine(), self.live_column(Syntax::Exact)?);
        let row = |offset| Some((routine.address_of(offset), column.names_at(offset)?));
        Ok(column.offsets().filter_map(row).collect())
    }

    pub(super) fn live_column(&self, syntax: Syntax) -> Result<LiveColumn, Error> {
        Files::require_room(&self.target).map_err(Error::request)?;
        let declared = (syntax == Syntax::Vendor).then(|| self.kernel()?.registers).flatten();
        Ok(self.analyse(|analyzer, routine| analyzer.live_column(routine, syntax, declared)))
    }

    /// The column of `dis --live`, for the instruction at each offset in its code.
    #[cfg(feature = "playground")]
    pub(crate) fn live_text(&self) -> Result<impl Fn(usize) -> String, Error> {
        let (column, start) = (self.live_column(Syntax::Exact)?, self.range.start);
        Ok(move |offset| column.at(start + offset).unwrap_or_default().as_str().trim().into())
    }

    /// What changed on the way to another build, with `context` unchanged instructions around each change.
    pub fn diff(&self, new: &Function, ignore: Ignore, context: usize) -> Comparison {
        self.normal_form(ignore).compare(&new.normal_form(ignore), context)
    }

    /// What `diff` compares of it.
    pub(crate) fn normal_form(&self, ignore: Ignore) -> NormalForm {
        self.analyse(|analyzer, routine| analyzer.listing(routine, ignore))
    }
}
