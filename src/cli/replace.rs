//! `replace`: puts an edited code object back in the file that it came from.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::input::{STANDARD, find_among, map_file, open_binary};
use super::output::{self, Output};
use super::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  isaloom replace libfat.so old.cubin new.cubin -o patched.so")]
pub struct Args {
    /// A fatbin, bundle, library, program, object or archive
    file: PathBuf,
    /// The code object to take out, as `extract` wrote it
    old: PathBuf,
    /// The code object to put in its place
    new: PathBuf,
    /// The file to write, which may be FILE itself
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.file.display().to_string();
    let file = open_binary(&args.file)?;
    let (old, new) = (map_file(&args.old)?, map_file(&args.new)?);
    let spinner = progress::spinner("replacing", file.size() as u64, true);
    let replaced = file.replaced(&old, &new).with_context(|| {
        format!("cannot replace {} by {} in {name}", args.old.display(), args.new.display())
    })?;
    spinner.finish_and_clear();

    let cannot_write = || format!("cannot write {}", args.output.display());
    let is_new = !args.output.exists();
    // OLD is FILE too where that is a bare code object.
    let in_place = args.output != Path::new(STANDARD)
        && find_among(&args.output, std::slice::from_ref(&args.file)).is_some();
    let inputs = [args.file.clone(), args.old.clone(), args.new.clone()];
    let mut out = Output::open(Some(&args.output), if in_place { &[] } else { &inputs })?;
    for piece in replaced.pieces() {
        out.write_all(piece).with_context(cannot_write)?;
    }
    out.finish()?;
    if is_new && args.output.is_file() {
        keep_runnable(&args).with_context(cannot_write)?;
    }
    for entry in &replaced.entries {
        output::report("note", format_args!("replaced {entry}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// The copy of a program is a program.
#[cfg(unix)]
fn keep_runnable(args: &Args) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let runnable = fs::metadata(&args.file).map_or(0, |found| found.permissions().mode() & 0o111);
    let mode = fs::metadata(&args.output)?.permissions().mode();
    fs::set_permissions(&args.output, fs::Permissions::from_mode(mode | runnable & mode >> 2))
}

#[cfg(not(unix))]
fn keep_runnable(_: &Args) -> std::io::Result<()> {
    Ok(())
}
