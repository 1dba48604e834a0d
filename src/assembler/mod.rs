//! The assembler, and the writer of the source that it reads back.
//!
//! Source is read once. `reader` cuts it into statements, `control` and `macros` decide which are
//! run, and each appends bytes to a section. What depends on a later symbol or on an address keeps
//! its size and becomes a `fixup`, filled in when the sections have been placed. The file is then
//! bare code, a new object (`amd`, `itanium`), or the file that the source describes (`elf`).
//! Last, `review` schedules and checks it.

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
mod elf;
mod equates;
mod expression;
mod files;
mod fixup;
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
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use object::elf::SHF_ALLOC;
use rustc_hash::FxHashMap;

use self::control::Flow;
use self::diagnostic::{Frame, Origin, Outcome, Problem, Provenance, Text};
pub use self::elf::Mark;
pub use self::files::{Files, plain_blanks};
use self::instruction::Machine;
pub use self::pasted::{LineCodec, Records};
pub use self::reports::{AssemblyError, Diagnostic};
pub use self::review::Checks;
use self::review::lines::{Amendments, Lines};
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
    let file = |path: &Path, content| {
        let text = Text { content, provenance: Provenance::File(path.to_owned()) };
        Rc::new(Frame { text: Rc::new(text), caller: None })
    };
    let text = files::source_text(source).map_err(|why| AssemblyError::of_file(path, why))?;
    let reads_sass = options.target.as_ref().is_none_or(|target| target.family() == Family::Nvidia);
    if let Some(advice) =
        nvidia::foreign::advice(&text, options.raw_base.is_some()).filter(|_| reads_sass)
    {
        return Err(AssemblyError::of_file(path, advice.into()));
    }
    let main = file(path, text);
    let definitions =
        options.definitions.iter().map(|text| file("--defsym".as_ref(), text.clone().into()));
    let frames: Vec<_> = definitions.chain([main.clone()]).collect();
    // A source that fills much is first only measured, so that one past a limit holds no memory.
    let (mut allowance, mut is_listing) = (limits::UNMEASURED_BYTES, false);
    let (mut amendments, mut round) = (Amendments::default(), 0);
    loop {
        let targets = OnceCell::new();
        let mut assembler = Assembler::new(options, &targets, main.clone());
        (assembler.meter.allowance, assembler.listing.is_open) = (allowance, is_listing);
        assembler.amendments = take(&mut amendments);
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
            (amendments, round) = (take(&mut assembler.amendments), round + 1);
            continue;
        }
        let notes = assembler.reports.take_notes();
        let reports::Reports { errors, warnings, .. } = take(&mut assembler.reports);
        let included = take(&mut assembler.included);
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

/// Where the statement being read is, in the frame's text and in memory.
#[derive(Clone, Default)]
struct Current {
    span: Range<usize>,
    address: usize,
}

struct Assembler<'a> {
    options: &'a Options<'a>,
    format: Format,
    family: Family,
    /// Owned by the caller, since the encoder borrows from it.
    targets: &'a OnceCell<[Target; 2]>,
    machine: Option<Machine<'a>>,
    encoding: elf::Encoding,
    cache: cache::Cache,
    branches: branches::Branches,
    listing: pasted::Listing<'a>,
    /// The instruction being encoded.
    code: Vec<u8>,

    frame: Rc<Frame>,
    current: Current,
    flow: Flow,
    depth: usize,
    meter: meter::Meter,
    macros: macros::Macros,
    equates: equates::Equates,
    parsed: RefCell<expression::Parsed>,

    symbols: symbols::Symbols,
    aliases: spelling::Aliases,
    sections: section::Sections,
    fixups: Vec<fixup::Fixup>,
    /// Whether everything is read and the sections have their addresses.
    placed: bool,
    description: elf::Description,
    amd: amd::State,
    sass: nvidia::State,
    parameters: Vec<parameter::Parameter>,
    bundler: itanium::Bundler,
    lines: Lines,
    amendments: Amendments,
    /// By name.
    originals: FxHashMap<String, review::originals::Original>,

    included: BTreeSet<PathBuf>,
    debug: debug::LineTable,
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
            targets,
            machine: None,
            encoding: elf::Encoding { wide: true, big_endian: false },
            cache: cache::Cache::default(),
            branches: branches::Branches::default(),
            listing: pasted::Listing::default(),
            code: Vec::new(),
            frame,
            current: Current::default(),
            flow: Flow::Continue,
            depth: 0,
            meter: meter::Meter::default(),
            macros: macros::Macros::default(),
            equates: equates::Equates::default(),
            parsed: RefCell::default(),
            symbols: symbols::Symbols::default(),
            aliases: spelling::Aliases::default(),
            sections: section::Sections::default(),
            fixups: Vec::new(),
            placed: false,
            description: elf::Description::default(),
            amd: amd::State::default(),
            sass: nvidia::State::default(),
            parameters: Vec::new(),
            bundler: itanium::Bundler::default(),
            lines: Lines::default(),
            amendments: Amendments::default(),
            originals: FxHashMap::default(),
            included: BTreeSet::new(),
            debug: debug::LineTable::default(),
            reports: reports::Reports::default(),
        };
        assembler.sections.active().address = options.raw_base.unwrap_or(0);
        if let Some(target) = &options.target {
            assembler.use_target(target.clone());
        }
        assembler
    }

    fn origin(&self) -> Origin {
        Origin { frame: self.frame.clone(), span: self.current.span.clone() }
    }

    /// The place of `slice`, which is part of the statement being read.
    fn origin_of(&self, slice: &str) -> Origin {
        self.origin_at(slice.as_ptr().addr()..slice.as_ptr().addr() + slice.len())
    }

    fn origin_at(&self, addresses: Range<usize>) -> Origin {
        match addresses.start.checked_sub(self.current.address) {
            Some(start) => self.origin().narrowed(start..start + addresses.len()),
            None => self.origin(),
        }
    }

    /// Whether the distance between two sections is ours to know.
    fn sections_are_linked(&self) -> bool {
        self.format != Format::Object || self.family != Family::Itanium && !self.options.relocatable
    }

    fn finish(&mut self) -> Option<Vec<u8>> {
        let closed = self.finish_bundles();
        self.check(closed);
        if self.flow != Flow::Stop || self.reports.errors.is_empty() {
            self.end_listed_function();
        }
        let written = self.write_line_table();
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
            if self.flow != Flow::Stop {
                self.report_undefined();
            }
            return None;
        }
        let file = self.check_zero_sections().and_then(|()| match (self.format, self.family) {
            (Format::Object, Family::Amd) if self.options.relocatable => self.amd_object(),
            (Format::Object, Family::Itanium) => self.itanium_object(),
            _ if self.options.relocatable => Err(Problem::new(
                "`-c` makes an object of hand-written or compiled source for AMD or Itanium",
            )),
            (Format::Described, _) => self.described_file(),
            (Format::Object, Family::Amd) => self.amd_code_object(),
            (Format::Object, Family::Nvidia) => {
                self.start_cubin().and_then(|()| self.described_file())
            }
            (Format::Object, _) if self.machine.is_none() => self.machine().map(|_| Vec::new()),
            _ => self.bare_code(),
        });
        if self.meter.only_measures() {
            // Without the bytes, only a passed limit is a true error.
            self.reports.errors.clear();
            return self.check(file.err().filter(Problem::is_fatal).map_or(Ok(None), Err))?;
        }
        self.check(file)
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
