//! A function, and what the analyses say of it.

use std::ops::Range;
use std::sync::Arc;

use super::{Error, Instructions};
use crate::analysis::diff::{Comparison, Ignore};
use crate::analysis::{Analyzer, Files, Flowchart, Routine, Stats, Subject};
use crate::codec::Syntax;
use crate::container::Kernel;
use crate::family::Target;

self_cell::self_cell!(
    /// A file, read once for all its functions.
    struct File {
        owner: Vec<u8>,
        #[covariant]
        dependent: Subject,
    }
);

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
    file: Arc<File>,
    /// Its section's place among those of code, and its own place among that section's functions.
    section: usize,
    function: Option<usize>,
    /// Offsets in the section.
    range: Range<usize>,
    target: Target,
}

impl Target {
    /// Takes bare code as one function that starts at `address`.
    pub fn function(&self, code: &[u8], address: u64) -> Result<Function, Error> {
        Ok(Function::all_in(code.into(), Some(address), self)?.remove(0))
    }
}

impl Function {
    /// Those of a code object, or of bare code with this address.
    pub(super) fn all_in(
        bytes: Vec<u8>,
        address: Option<u64>,
        target: &Target,
    ) -> Result<Vec<Function>, Error> {
        let bare = address.map(|address| [(address, 0..bytes.len())]);
        let file = Arc::new(File::try_new(bytes, |bytes| {
            Subject::read_code(bytes, bare.as_ref().map(|bare| &bare[..]))
        })?);
        let mut all = Vec::new();
        for (section, found) in file.borrow_dependent().sections().iter().enumerate() {
            let made = |function, range, target| Function {
                file: file.clone(),
                section,
                function,
                range,
                target,
            };
            if found.functions.is_empty() {
                all.push(made(None, 0..found.bytes.len(), target.clone()));
            }
            for (at, function) in found.functions.iter().enumerate() {
                // In a cubin, a kernel's range includes the functions that follow it.
                let next = found.functions.get(at + 1).map_or(usize::MAX, |next| next.range.start);
                let range = function.range.start..function.range.end.min(next);
                all.push(made(Some(at), range, target.with_wave64(function.wave64)));
            }
        }
        Ok(all)
    }

    /// It holds the functions inside this one too, as the commands have it.
    fn routine(&self) -> Routine<'_> {
        let subject = self.file.borrow_dependent();
        let section = &subject.sections()[self.section];
        let function = self.function.map(|at| &section.functions[at]);
        let range = function.map_or(&self.range, |function| &function.range).clone();
        Routine { object: subject.object(), section, function, range }
    }

    fn kernel(&self) -> Option<&Kernel> {
        self.file.borrow_dependent().kernel(&self.routine())
    }

    /// Its section's index, and its offset there.
    pub(super) fn place(&self) -> (usize, usize) {
        (self.routine().section.index, self.range.start)
    }

    /// Its symbol, which may be mangled.
    pub fn name(&self) -> &str {
        let Routine { section, function, .. } = self.routine();
        function.map_or(&section.name, |function| &function.name)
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
        Analyzer::new(&self.target).flowchart(&self.routine())
    }

    /// The figures of `isaloom stats`. A kernel's [occupancy](Kernel::occupancy) depends on its launch too.
    pub fn stats(&self) -> Result<Stats, Error> {
        Files::require_room(&self.target).map_err(Error::request)?;
        Ok(Analyzer::new(&self.target).stats(&self.routine(), self.kernel()))
    }

    /// The address of each instruction that can run, and what `dis --live` shows there, such as `v0` or `s4-s7`.
    pub fn live_registers(&self) -> Result<Vec<(u64, Vec<String>)>, Error> {
        Files::require_room(&self.target).map_err(Error::request)?;
        let routine = self.routine();
        let column = Analyzer::new(&self.target).live_column(&routine, Syntax::Exact, None);
        let row = |offset| Some((routine.address_of(offset), column.names_at(offset)?));
        Ok(column.offsets().filter_map(row).collect())
    }

    /// What changed on the way to another build, with `context` unchanged instructions around each change.
    pub fn diff(&self, new: &Function, ignore: Ignore, context: usize) -> Comparison {
        let [old, new] =
            [self, new].map(|side| Analyzer::new(&side.target).listing(&side.routine(), ignore));
        old.compare(&new, context)
    }
}
