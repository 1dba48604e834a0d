//! `asm`: source to a loadable file, or to bare code.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use bytes::Bytes;

use super::input::map_file;
use super::options::{TargetArgs, parse_address};
use super::output::{report, write_file};
use super::progress;
use crate::api::{Assembler, Binary, Hooks};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom asm kernel.s -o kernel.co
  isaloom asm -t gfx942 --raw -I include --defsym TILE=64 loop.s -o loop.bin")]
pub struct Args {
    /// The source, or `-` for standard input
    source: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    /// Write bare code, without a container
    #[arg(long)]
    raw: bool,
    /// Write an object for a linker, as llvm-mc and GNU as do
    #[arg(short = 'c', conflicts_with = "raw")]
    relocatable: bool,
    /// The address of the bare code
    #[arg(long, requires = "raw", value_name = "ADDR", value_parser = parse_address)]
    base: Option<u64>,
    /// Search this folder for `.include` and `.incbin`
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a symbol before the first line
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    defsym: Vec<String>,
    /// Make every finding of `check` an error, in hand-written code and unedited functions too
    #[arg(long)]
    check: bool,
    /// Repair each finding that can be repaired, and say what was done
    #[arg(long)]
    fix: bool,
    /// Let findings of this kind pass, or `all`
    #[arg(long, value_name = "KIND")]
    allow: Vec<String>,
}

fn assignment(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.to_owned()).ok_or("expected NAME=VALUE")
}

impl Args {
    fn assembler(&self) -> Result<Assembler> {
        let mut assembler = self.include.iter().fold(Assembler::new(), Assembler::include);
        assembler = self.defsym.iter().cloned().fold(assembler, Assembler::assign);
        assembler = self.allow.iter().try_fold(assembler, |all, kind| all.allow(kind))?;
        assembler = if self.fix { assembler.fix() } else { assembler };
        assembler = if self.check { assembler.check() } else { assembler };
        assembler = if self.relocatable { assembler.relocatable() } else { assembler };
        assembler = if self.raw { assembler.raw(self.base.unwrap_or(0)) } else { assembler };
        let (id, spec) = (self.target.target.as_deref(), &self.target.spec);
        Ok(match id.map(|id| (id, id.split_once(':'))) {
            Some((id, Some((name, _)))) => assembler.features(id)?.target(self.target.named(name)?),
            Some((name, None)) => assembler.target(self.target.named(name)?),
            // A spec with several targets waits for the source to name one.
            None if !spec.is_given() || spec.targets()?.added().count() != 1 => assembler,
            None => assembler.target(self.target.required()?),
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    // The assembler can then borrow it, and the process ends with the command.
    let source: &[u8] = Box::leak(Box::new(map_file(&args.source)?));
    let bar = progress::bar([source.len() as u64], true);
    let progress = |done: usize| bar.set_position(done as u64);
    let find_target = |name: &str| args.target.named(name).map_err(|error| format!("{error:#}"));
    let hooks = Hooks {
        find_target: Some(&find_target),
        progress: (!bar.is_hidden()).then_some(&progress),
        is_last: true,
        ..Hooks::default()
    };
    let assembled = args.assembler()?.assemble_with(&args.source, source.into(), hooks)?;
    bar.finish_and_clear();
    for warning in &assembled.warnings {
        report("warning", warning);
    }
    for note in &assembled.notes {
        report("note", note);
    }
    let mut inputs = args.target.inputs(&[&args.source]);
    inputs.extend(assembled.included);
    let bytes = Bytes::from(assembled.bytes);
    require_no_fat_file(&args.output, &bytes)?;
    write_file(&args.output, &bytes, &inputs)?;
    Ok(ExitCode::SUCCESS)
}

/// A source describes one code object, so written over the file that holds it, it would lose the rest.
fn require_no_fat_file(path: &Path, new: &Bytes) -> Result<()> {
    let is_fat = |bytes: &Bytes| {
        Binary::of(bytes.clone(), None)
            .is_ok_and(|file| !file.is_bare() && !file.entries().is_empty())
    };
    if path.is_file() && map_file(path).is_ok_and(|old| is_fat(&old)) && !is_fat(new) {
        bail!(
            "cannot write {}: it is a container, and one code object would replace all of it; \
             write that to another file, and put it in with `isaloom replace`",
            path.display()
        );
    }
    Ok(())
}
