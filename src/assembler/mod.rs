//! The assembler, and the writer of the source that it reads back.
//!
//! Source is read once. `reader` cuts it into statements, `control` and `macros` decide which are
//! run, and each appends bytes to a section. What depends on a later symbol or on an address keeps
//! its size and becomes a `fixup`, filled in when the sections have been placed. The file is then
//! bare code, a new object (`amd`, `itanium`), or the file that the source describes (`elf`).
//! Last, `review` schedules and checks it. What is particular to a family is in its folder, behind `dialect`.

mod agx;
mod amd;
mod batch;
mod branches;
mod cache;
mod control;
mod cursor;
mod data;
mod debug;
mod declarations;
mod diagnostic;
mod dialect;
mod elf;
mod equates;
mod expression;
mod files;
mod fixup;
mod input;
mod instruction;
mod itanium;
mod limits;
mod macros;
mod meter;
mod nvidia;
mod parameter;
mod pasted;
mod reader;
mod reports;
mod review;
mod section;
mod source;
mod spelling;
mod statement;
mod symbols;
mod value;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::mem::{forget, take};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use object::elf::SHF_ALLOC;

use self::diagnostic::{Frame, Outcome, Problem};
use self::dialect::Dialect;
pub use self::elf::Mark;
pub use self::files::{Files, plain_blanks};
use self::input::{Flow, Input};
use self::instruction::Instructions;
pub use self::pasted::{LineCodec, Records};
pub use self::reports::{AssemblyError, Diagnostic};
pub use self::review::Checks;
use self::review::lines::{Amendments, Ledger};
pub use self::source::{Edit, Layout, Scope, SourceError, write_source};
use crate::family::{Family, Target};

/// Finds the target that a source names.
pub type FindTarget<'a> = &'a dyn Fn(&str) -> Result<Target, String>;

/// How to assemble.
#[derive(Default)]
pub struct Options<'a> {
    /// Needed only if the source names no target.
    pub target: Option<Target>,
    /// Used instead of the built-in targets.
    pub find_target: Option<FindTarget<'a>>,
    /// Asks for bare code that starts at this address.
    pub raw_base: Option<u64>,
    /// Asks for an object that a linker is still to link.
    pub relocatable: bool,
    /// AMD's target features, such as `:xnack-`.
    pub features: String,
    /// Used instead of the file system.
    pub files: Option<&'a dyn Files>,
    /// Folders that `.include` searches.
    pub include: Vec<PathBuf>,
    /// Assignments such as `TILE=64`, made before the first line.
    pub definitions: Vec<String>,
    pub checks: Checks,
    /// Told how many bytes of the source are done.
    pub progress: Option<&'a dyn Fn(usize)>,
    /// The process is about to end, so no time is spent on freeing memory.
    pub leak: bool,
    /// Filled in for an editor: each instruction's offset in the result and in the main source, in the source's order.
    pub placements: Option<&'a RefCell<Vec<(u64, usize)>>>,
}

/// A finished file.
pub struct Assembled {
    pub bytes: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    /// What the scheduler and the repairs changed, a line for each.
    pub notes: Vec<String>,
    /// The files that `.include` and `.incbin` read.
    pub included: BTreeSet<PathBuf>,
}

/// Assembles `source`. `path` names it in messages, and `.include` looks beside it.
pub fn assemble(
    path: &Path,
    source: Cow<'static, [u8]>,
    options: &Options,
) -> Result<Assembled, AssemblyError> {
    let text = files::source_text(source).map_err(|why| AssemblyError::of_file(path, why))?;
    let reads_sass = options.target.as_ref().is_none_or(|target| target.framing().has_control);
    if let Some(advice) =
        reads_sass.then(|| nvidia::foreign::advice(&text, options.raw_base.is_some())).flatten()
    {
        return Err(AssemblyError::of_file(path, advice.into()));
    }
    let main = Frame::of_file(path.into(), text, None);
    let definition = |text: &String| Frame::of_file("--defsym".into(), text.clone().into(), None);
    let frames: Vec<_> = options.definitions.iter().map(definition).chain([main.clone()]).collect();
    // A source that fills much is first only measured, so that one past a limit holds no memory.
    let (mut allowance, mut is_listing) = (limits::UNMEASURED_BYTES, false);
    let (mut amendments, mut round) = (Amendments::default(), 0);
    loop {
        let targets = OnceCell::new();
        let mut assembler = Assembler::new(options, &targets, main.clone());
        (assembler.meter.allowance, assembler.listing.is_open) = (allowance, is_listing);
        assembler.ledger.amendments = take(&mut amendments);
        for frame in &frames {
            let result = assembler.run(frame, 0..frame.text.content.len());
            assembler.check(result);
        }
        if assembler.listing.began_late {
            is_listing = true;
            continue;
        }
        let mut bytes = assembler.finish();
        if assembler.meter.only_measures() && assembler.reports.errors.is_empty() {
            allowance = u64::MAX;
            continue;
        }
        options.placements.inspect(|placements| *placements.borrow_mut() = assembler.placements());
        if let Some(file) = bytes.as_mut().filter(|_| assembler.reports.errors.is_empty())
            && assembler.review(file, round)
            && assembler.reports.errors.is_empty()
        {
            (amendments, round) = (take(&mut assembler.ledger.amendments), round + 1);
            continue;
        }
        let notes = assembler.reports.take_notes();
        let reports::Reports { errors, warnings, .. } = take(&mut assembler.reports);
        let included = take(&mut assembler.input.included);
        if options.leak {
            forget(assembler);
        }
        return match bytes {
            Some(bytes) if errors.is_empty() => Ok(Assembled { bytes, warnings, notes, included }),
            _ => Err(AssemblyError(errors)),
        };
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Raw,
    /// A new ELF file, whose layout is ours to choose.
    Object,
    /// The file that `.elf` and `.piece` directives describe.
    Described,
}

struct Assembler<'a> {
    options: &'a Options<'a>,
    format: Format,
    family: Family,
    encoding: elf::Encoding,

    input: Input,
    meter: meter::Meter,
    macros: macros::Macros,
    listing: pasted::Listing<'a>,

    /// What the last operand was parsed into.
    parsed: RefCell<expression::Parsed>,
    symbols: symbols::Symbols,
    sections: section::Sections,
    fixups: Vec<fixup::Fixup>,
    instructions: Instructions<'a>,

    description: elf::Description,
    amd: amd::State,
    sass: nvidia::State,
    bundler: itanium::Bundler,
    parameters: Vec<parameter::Parameter>,
    debug: debug::LineTable,

    ledger: Ledger,
    reports: reports::Reports,
}

impl<'a> Assembler<'a> {
    fn new(
        options: &'a Options<'a>,
        targets: &'a OnceCell<[Target; 2]>,
        frame: Rc<Frame>,
    ) -> Assembler<'a> {
        let mut assembler = Assembler {
            options,
            format: if options.raw_base.is_some() { Format::Raw } else { Format::Object },
            family: Family::Plain,
            instructions: Instructions::new(targets),
            encoding: elf::Encoding { wide: true, big_endian: false },

            listing: pasted::Listing::default(),
            input: Input::new(frame),
            meter: meter::Meter::default(),
            macros: macros::Macros::default(),

            parsed: RefCell::default(),
            symbols: symbols::Symbols::default(),

            sections: section::Sections::default(),
            fixups: Vec::new(),

            description: elf::Description::default(),
            amd: amd::State::default(),
            sass: nvidia::State::default(),
            parameters: Vec::new(),
            bundler: itanium::Bundler::default(),
            ledger: Ledger::default(),
            debug: debug::LineTable::default(),
            reports: reports::Reports::default(),
        };
        assembler.sections.active().address = options.raw_base.unwrap_or(0);
        if let Some(target) = &options.target {
            assembler.use_target(target.clone());
        }
        assembler
    }

    fn dialect(&self) -> &'static dyn Dialect {
        dialect::of(self.family)
    }

    /// Whether the distance between two sections is ours to know.
    fn sections_are_linked(&self) -> bool {
        self.format != Format::Object || !self.dialect().needs_linker() && !self.options.relocatable
    }

    fn finish(&mut self) -> Option<Vec<u8>> {
        let closed = self.finish_bundles();
        self.check(closed);
        if self.input.flow != Flow::Stop || self.reports.errors.is_empty() {
            self.end_listed_function();
        }
        let written = self.write_line_table().and_then(|()| self.write_frames());
        self.check(written);
        if self.reports.errors.is_empty() {
            let complete = self.check_fragments().and_then(|()| self.check_kernel_is_closed());
            self.check(complete);
        }
        if self.format != Format::Described {
            self.name_sections();
        }
        if !self.reports.errors.is_empty() {
            // Names that were never defined are worth reporting along with the rest.
            if self.input.flow != Flow::Stop {
                self.report_undefined();
            }
            return None;
        }
        let file = self.check_zero_sections().and_then(|()| self.file());
        if self.meter.only_measures() {
            // Without the bytes, only a passed limit is a true error.
            self.reports.errors.clear();
            return self.check(file.err().filter(Problem::is_fatal).map_or(Ok(None), Err))?;
        }
        self.check(file)
    }

    fn file(&mut self) -> Outcome<Vec<u8>> {
        let dialect = self.dialect();
        if !self.sections_are_linked()
            && let Some(object) = dialect.relocatable_object(self)
        {
            return object;
        }
        match self.format {
            _ if self.options.relocatable => Err(Problem::new(
                "`-c` makes an object of hand-written or compiled source for AMD or Itanium",
            )),
            Format::Raw => self.bare_code(),
            Format::Object => dialect.loadable_file(self),
            Format::Described => self.described_file(),
        }
    }

    fn check_zero_sections(&self) -> Outcome {
        let is_zeros = |id| self.sections[id].kind == object::elf::SHT_NOBITS;
        let patched = self.fixups.iter().map(|fixup| fixup.section).filter(|&id| is_zeros(id));
        let patched: rustc_hash::FxHashSet<_> = patched.collect();
        for id in self.sections.ids() {
            let section = &self.sections[id];
            if is_zeros(id)
                && (patched.contains(&id) || section.bytes.iter().any(|&byte| byte != 0))
            {
                return Err(Problem::new(format!("`{}` can hold only zeros", section.name)));
            }
        }
        Ok(())
    }

    /// The code sections and then the data sections, each at its alignment.
    fn bare_code(&mut self) -> Outcome<Vec<u8>> {
        self.format = Format::Raw;
        let base = self.options.raw_base.unwrap_or(0);
        let mut order: Vec<_> = self.sections.ids().collect();
        order.retain(|&id| self.sections[id].flags & SHF_ALLOC != 0);
        order.sort_by_key(|&id| !self.sections[id].is_code());
        let mut end = 0u64;
        for &id in &order {
            let section = &mut self.sections[id];
            if end > 0 && section.len() > 0 {
                end += base.wrapping_add(end).wrapping_neg() % section.align;
            }
            (section.address, section.file_offset) = (base.wrapping_add(end), end);
            end = end.saturating_add(section.len());
        }
        self.resolve_fixups(&mut fixup::link_in_place);
        // Usually one section is the whole file.
        if let [only] = order[..]
            && self.sections[only].reserved == 0
            && end <= limits::OUTPUT_BYTES
        {
            self.sections[only].reserved = end;
            return Ok(take(&mut self.sections[only].bytes));
        }
        let mut file = zeroed(end)?;
        for id in order {
            let section = &self.sections[id];
            let start = section.address.wrapping_sub(base) as usize;
            file[start..start + section.bytes.len()].copy_from_slice(&section.bytes);
        }
        Ok(file)
    }
}

/// The buffer for a file of `len` bytes.
fn zeroed(len: u64) -> Outcome<Vec<u8>> {
    if len > limits::OUTPUT_BYTES {
        return Err(Problem::new(limits::OUTPUT_TOO_LARGE).fatal());
    }
    bytemuck::allocation::try_zeroed_vec(len as usize).map_err(|()| Problem::new("out of memory"))
}
