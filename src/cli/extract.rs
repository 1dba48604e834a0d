//! `extract`: writes each entry of a container to a file of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use bytes::Bytes;

use super::damage::Damage;
use super::input::{map_file, open_binary};
use super::output::{self, Output};
use super::progress;
use super::selection::Selection;
use crate::api::{Binary, Entry, EntryKind};
use crate::display::printable;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom extract libfat.so -o objects
  isaloom extract libfat.so -t gfx942 -o objects")]
pub struct Args {
    /// A fatbin, bundle, library, program, object or archive
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// The folder to write to, which is created if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Overwrite files in the folder that have other contents
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display().to_string();
    let file = open_binary(&args.file)?;
    let mut entries = args.selection.entries(&file).context(name.clone())?;
    entries.retain(|entry| entry.kind != EntryKind::Host);
    if entries.is_empty() {
        file.require_code().context(name.clone())?;
    }
    // One clash stops the whole job, or the folder would mix the entries of two files.
    if std::fs::read_dir(&args.output).is_ok_and(|mut files| files.next().is_some()) {
        let mut parts = entries.iter().filter_map(|entry| args.unpack(&file, entry).ok());
        parts.try_for_each(|(path, contents)| args.require_room(&path, &contents))?;
    }
    output::create_folder(&args.output)?;
    let inputs = std::slice::from_ref(&args.file);
    let mut list = Output::open(None, inputs)?;
    let mut damage = Damage::default();
    let progress = progress::bar(entries.iter().map(|entry| entry.size), true);
    for entry in entries {
        match args.unpack(&file, entry) {
            Ok((path, contents)) => {
                if !holds(&path, &contents) {
                    output::write_file(&path, &contents, inputs)?;
                }
                // The files are the job, so a closed pipe must not end it.
                let _ = progress.suspend(|| {
                    writeln!(list, "{}", printable(&path.to_string_lossy()))
                        .and_then(|()| list.flush())
                });
            }
            Err(cause) => damage.report(&progress, format_args!("{name}: {entry}: {cause}"))?,
        }
        progress.inc(entry.size);
    }
    Ok(damage.status())
}

impl Args {
    /// An entry's file, and what goes in it.
    fn unpack(&self, file: &Binary, entry: &Entry) -> Result<(PathBuf, Bytes)> {
        let (kind, contents) = file.unpack(entry)?;
        Ok((self.output.join(file_name(&self.file, entry, kind)), contents))
    }

    fn require_room(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let reason = if path.is_symlink() {
            "it is a link, and might lead out of the folder"
        } else if path.exists() && !self.force && !holds(path, contents) {
            "it is there with other contents; choose another folder, or pass --force"
        } else {
            return Ok(());
        };
        bail!("cannot write {}: {reason}", path.display())
    }
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    path.is_file() && map_file(path).is_ok_and(|old| *old == *contents)
}

/// `STEM.NUMBER.TARGET.EXTENSION`. The number makes it unique, and no part can name a folder.
fn file_name(input: &Path, entry: &Entry, kind: EntryKind) -> String {
    let safe = |text: &str| -> String {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_+-".contains(c);
        text.chars().take(80).map(|c| if allowed(c) { c } else { '_' }).collect()
    };
    let stem = input.file_name().unwrap_or_default().to_string_lossy();
    let stem = safe(stem.split('.').next().unwrap_or_default().trim_start_matches('-'));
    let extension = match kind {
        EntryKind::Code if entry.target.starts_with("sm_") => "cubin",
        EntryKind::Code if entry.target.starts_with("gfx") => "co",
        EntryKind::Code => "o",
        EntryKind::Ptx => "ptx",
        EntryKind::LtoIr => "ltoir",
        EntryKind::Bitcode => "bc",
        EntryKind::SpirV => "spv",
        EntryKind::Air => "air",
        EntryKind::Host | EntryKind::Other => "bin",
    };
    let parts = [
        stem,
        entry.number.to_string(),
        safe(&format!("{}{}", entry.target, entry.features)),
        extension.into(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}
