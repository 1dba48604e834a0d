//! Source to bytes.

use std::path::{Path, PathBuf};

use super::Error;
use crate::assembler::{Checks, Options, assemble};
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
    /// What the scheduler and the repairs changed, a line for each.
    pub notes: Vec<String>,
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

    /// Defines a symbol before the first line.
    pub fn define(mut self, name: &str, value: i64) -> Assembler {
        self.definitions.push(format!("{name}={value}"));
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
        self.checks.allow(kind).map_err(Error::of)?;
        Ok(self)
    }

    /// Assembles `source`. `path` names it in messages, and `.include` looks beside it.
    pub fn assemble(
        &self,
        path: impl AsRef<Path>,
        source: impl AsRef<[u8]>,
    ) -> Result<Assembled, Error> {
        let Assembler { target, raw_base, relocatable, include, definitions, checks } =
            self.clone();
        let options = Options {
            target,
            raw_base,
            relocatable,
            include,
            definitions,
            checks,
            ..Options::default()
        };
        let source = source.as_ref().to_vec().into();
        let made = assemble(path.as_ref(), source, &options).map_err(Error::of)?;
        Ok(Assembled { bytes: made.bytes, warnings: made.warnings, notes: made.notes })
    }
}
