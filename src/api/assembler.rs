//! Source to bytes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Error;
use crate::assembler::{Checks, Diagnostic, FindTarget, Options, assemble};
use crate::container::amd::TargetId;
use crate::family::Target;

/// Assembles source, as `isaloom asm` does.
///
/// ```
/// use isaloom::{Assembler, Target};
///
/// let assembler = Assembler::new().target(Target::builtin("gfx942")?).raw(0).define("WAIT", 3);
/// let code = assembler.assemble("spin.s", "again: s_nop WAIT\n s_branch again")?;
/// assert_eq!(code.bytes, [3, 0, 0x80, 0xbf, 0xfe, 0xff, 0x82, 0xbf]);
/// # Ok::<(), isaloom::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Assembler {
    target: Option<Target>,
    raw_base: Option<u64>,
    relocatable: bool,
    features: String,
    files: Option<BTreeMap<PathBuf, Vec<u8>>>,
    include: Vec<PathBuf>,
    definitions: Vec<String>,
    checks: Checks,
}

/// What an [`Assembler`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// A loadable file, or bare code.
    pub bytes: Vec<u8>,
    /// Each is ready to print.
    pub warnings: Vec<String>,
    /// The same warnings, each with its place.
    pub diagnostics: Vec<Diagnostic>,
    /// What the scheduler and the repairs changed, a line for each.
    pub notes: Vec<String>,
    /// The files that `.include` and `.incbin` read.
    pub included: BTreeSet<PathBuf>,
}

/// How a caller takes part in one assembly.
#[derive(Default)]
pub struct Hooks<'a> {
    /// Used instead of the built-in targets.
    pub find_target: Option<FindTarget<'a>>,
    /// Told how many bytes of the source are done.
    pub progress: Option<&'a dyn Fn(usize)>,
    /// Filled in with each instruction's offset in the result and in the source, in the source's order.
    pub placements: Option<&'a RefCell<Vec<(u64, usize)>>>,
    /// The process is about to end, so no time is spent on freeing memory.
    pub is_last: bool,
}

impl Assembler {
    /// An assembler that makes a loadable file, for the target that the source names.
    pub fn new() -> Assembler {
        Assembler::default()
    }

    /// The target, for source that names none.
    pub fn target(self, target: Target) -> Assembler {
        Assembler { target: Some(target), ..self }
    }

    /// Takes AMD's target features from an ID such as `gfx90a:xnack-`.
    pub fn features(self, target_id: &str) -> Result<Assembler, Error> {
        let features = TargetId::parse(target_id).map_err(Error::request)?.features();
        Ok(Assembler { features, ..self })
    }

    /// Makes bare code that starts at `address`.
    pub fn raw(self, address: u64) -> Assembler {
        Assembler { raw_base: Some(address), ..self }
    }

    /// Makes an object for a linker, as `-c` does.
    pub fn relocatable(self) -> Assembler {
        Assembler { relocatable: true, ..self }
    }

    /// Adds a folder for `.include` to search.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Assembler {
        self.include.push(folder.into());
        self
    }

    /// Takes the files that a source names from these, by their paths, and never from the disk.
    ///
    /// ```
    /// let files = [("tile.inc", "TILE = 64")];
    /// let assembler = isaloom::Assembler::new().raw(0).files(files);
    /// assert_eq!(assembler.assemble("k.s", ".include \"tile.inc\"\n.byte TILE")?.bytes, [64]);
    /// assert!(assembler.assemble("k.s", ".incbin \"Cargo.toml\"").is_err());
    /// # Ok::<(), isaloom::Error>(())
    /// ```
    pub fn files(
        self,
        files: impl IntoIterator<Item = (impl Into<PathBuf>, impl Into<Vec<u8>>)>,
    ) -> Assembler {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes.into()));
        Assembler { files: Some(files.collect()), ..self }
    }

    /// Defines a symbol before the first line.
    pub fn define(self, name: &str, value: i64) -> Assembler {
        self.assign(format!("{name}={value}"))
    }

    /// The same for `NAME=EXPRESSION`.
    pub(crate) fn assign(mut self, assignment: String) -> Assembler {
        self.definitions.push(assignment);
        self
    }

    /// Repairs each finding that can be repaired, as `--fix` does.
    pub fn fix(mut self) -> Assembler {
        self.checks.fix = true;
        self
    }

    /// Makes every finding an error, as `--check` does.
    pub fn check(mut self) -> Assembler {
        self.checks.strict = true;
        self
    }

    /// Lets one kind of finding pass, or `all`.
    pub fn allow(mut self, kind: &str) -> Result<Assembler, Error> {
        self.checks.allow(kind).map_err(Error::request)?;
        Ok(self)
    }

    /// Assembles `source`. `path` names it in messages, and `.include` looks beside it.
    pub fn assemble(
        &self,
        path: impl AsRef<Path>,
        source: impl AsRef<[u8]>,
    ) -> Result<Assembled, Error> {
        self.assemble_with(path.as_ref(), source.as_ref().to_vec().into(), Hooks::default())
    }

    pub(crate) fn assemble_with(
        &self,
        path: &Path,
        source: Cow<'static, [u8]>,
        hooks: Hooks,
    ) -> Result<Assembled, Error> {
        let options = Options {
            target: self.target.clone(),
            raw_base: self.raw_base,
            relocatable: self.relocatable,
            files: self.files.as_ref().map(|files| files as _),
            include: self.include.clone(),
            definitions: self.definitions.clone(),
            checks: self.checks.clone(),
            features: self.features.clone(),
            find_target: hooks.find_target,
            progress: hooks.progress,
            placements: hooks.placements,
            leak: hooks.is_last,
        };
        Assembled::of(path, source, &options)
    }
}

impl Assembled {
    pub(super) fn of(
        path: &Path,
        source: Cow<'static, [u8]>,
        options: &Options,
    ) -> Result<Assembled, Error> {
        let made = assemble(path, source, options)?;
        let warnings = made.warnings.iter().map(Diagnostic::to_string).collect();
        Ok(Assembled {
            bytes: made.bytes,
            warnings,
            diagnostics: made.warnings,
            notes: made.notes,
            included: made.included,
        })
    }
}
