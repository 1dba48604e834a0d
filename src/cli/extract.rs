//! `extract`: writes each entry of a container to a file of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::damage::Damage;
use super::output::{self, Output};
use super::progress;
use super::selection::Selection;
use crate::container::{self, Container, Entry, EntryKind, printable, without_final_zeros};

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
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display().to_string();
    let bytes = output::map_file(&args.file)?;
    let file = Container::parse(&bytes).context(name.clone())?;
    let mut entries = args.selection.entries(&file).context(name.clone())?;
    entries.retain(|entry| entry.kind != EntryKind::Host);
    if entries.is_empty() {
        file.require_code().context(name.clone())?;
    }
    std::fs::create_dir_all(&args.output)
        .with_context(|| format!("cannot create {}", args.output.display()))?;
    let mut list = Output::open(None)?;
    let mut damage = Damage::default();
    let progress = progress::bar(entries.iter().map(|entry| entry.size), true);
    for entry in entries {
        match file.load(entry) {
            Ok(contents) => {
                let kind = container::intermediate(&contents).unwrap_or(entry.kind);
                let path = args.output.join(file_name(&args.file, entry, kind));
                if path.is_symlink() {
                    bail!(
                        "cannot write {}: it is a link, and might lead out of the folder",
                        path.display()
                    );
                }
                // PTX is stored with zeros after it, which are no part of the text.
                let text = (kind == EntryKind::Ptx).then(|| without_final_zeros(&contents));
                output::write_file(&path, text.unwrap_or(&contents))?;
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
