//! The options that mean the same in every command.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use wildmatch::WildMatch;

use crate::display::demangle;
use crate::{CodeObject, Function, Source, Syntax, Target, Targets};

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The instruction set, such as sm_90a or gfx942
    #[arg(short, long)]
    pub target: Option<String>,
    #[command(flatten)]
    pub spec: SpecArgs,
    /// Take bare RDNA code as wave64
    #[arg(long)]
    pub wave64: bool,
}

impl TargetArgs {
    /// The target that the options name.
    pub fn required(&self) -> Result<Target> {
        if self.target.is_none() && !self.spec.is_given() {
            bail!(super::Usage(
                "name the instruction set with `-t TARGET`; `isaloom targets` lists them".into()
            ));
        }
        self.load(self.target.as_deref())
    }

    /// The target that a file names, from `--spec` if that has it.
    pub fn named(&self, name: &str) -> Result<Target> {
        self.load(Some(name))
    }

    /// All that a command reads: these files, and those of `--spec`.
    pub fn inputs(&self, files: &[&Path]) -> Vec<PathBuf> {
        files.iter().map(PathBuf::from).chain(self.spec.files()).collect()
    }

    fn load(&self, name: Option<&str>) -> Result<Target> {
        let targets = self.spec.targets()?;
        let target = name.map_or_else(|| targets.only_added(), |name| targets.find(name))?;
        Ok(target.with_wave64(self.wave64))
    }
}

#[derive(clap::Args)]
pub struct SpecArgs {
    /// Add the targets of this .isa file, or folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    spec: Vec<PathBuf>,
}

impl SpecArgs {
    pub fn is_given(&self) -> bool {
        !self.spec.is_empty()
    }

    pub fn targets(&self) -> Result<Targets> {
        let mut targets = Targets::default();
        for path in &self.spec {
            targets.add(Source::read_all(path)?)?;
        }
        Ok(targets)
    }

    /// The files that it stands for. Reading the spec reports a folder that cannot be listed.
    pub fn files(&self) -> Vec<PathBuf> {
        self.spec.iter().filter_map(|path| Source::paths(path).ok()).flatten().collect()
    }
}

#[derive(clap::Args)]
pub struct SyntaxArgs {
    /// How to spell instructions
    #[arg(long, value_enum, default_value = "exact")]
    syntax: SyntaxName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SyntaxName {
    /// The vendor's text, plus what that text loses
    Exact,
    /// The reference tool's text and layout
    Vendor,
}

impl SyntaxArgs {
    pub fn get(&self) -> Syntax {
        match self.syntax {
            SyntaxName::Exact => Syntax::Exact,
            SyntaxName::Vendor => Syntax::Vendor,
        }
    }
}

#[derive(clap::Args)]
pub struct JobsArgs {
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl JobsArgs {
    pub fn get(&self) -> usize {
        self.jobs.map_or_else(crate::threads::available, NonZeroUsize::get)
    }
}

#[derive(clap::Args, Default)]
pub struct KernelArgs {
    /// Only functions whose name, mangled or not, contains this, or matches it if it has * or ?
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Vec<String>,
}

impl KernelArgs {
    pub fn is_given(&self) -> bool {
        !self.kernel.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        let fits = |name: &str| {
            self.kernel.iter().any(|pattern| match pattern.contains(['*', '?']) {
                true => WildMatch::new(pattern).matches(name),
                false => name.contains(pattern),
            })
        };
        !self.is_given() || fits(name) || demangle(name).is_some_and(|readable| fits(&readable))
    }

    /// The routines of an object that it selects.
    pub fn routines(&self, object: &CodeObject) -> Result<Vec<Function>> {
        Ok(object.routines(self.is_given().then_some(&|name| self.matches(name)))?)
    }

    /// Whether a pattern is this very name, mangled or up to its parameters.
    pub fn names_exactly(&self, name: &str) -> bool {
        let readable = demangle(name).unwrap_or_default();
        let names = [name, &readable, readable.split('(').next().unwrap_or("")];
        self.kernel.iter().any(|pattern| names.contains(&pattern.as_str()))
    }

    /// For when nothing was selected: an error if that is the pattern's doing.
    pub fn require_match(&self, file: &Path) -> Result<()> {
        if self.is_given() {
            bail!(
                "{}: no function matches `{}`; `isaloom info` lists the kernels",
                file.display(),
                self.kernel.join("` or `")
            );
        }
        Ok(())
    }
}

/// An address: hex with `0x`, or decimal.
pub fn parse_address(text: &str) -> Result<u64, std::num::ParseIntError> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    }
}
