//! The files that a command reads, which its output must leave alone.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use same_file::Handle;

use crate::api::{self, Binary, archives_of};

/// The name of standard input, and of standard output.
pub const STANDARD: &str = "-";

/// Maps a file, or reads a pipe.
pub fn map_file(path: &Path) -> Result<Bytes> {
    let read = |stream: &mut dyn Read| {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).map(|_| bytes.into())
    };
    let open = || {
        if path == Path::new(STANDARD) {
            return read(&mut io::stdin());
        }
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() { api::map_file(&file) } else { read(&mut file) }
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// A container, which need hold no machine code.
pub fn open_binary(path: &Path) -> Result<Binary<'static>> {
    Binary::of(map_file(path)?, Some(path)).context(path.display().to_string())
}

/// What tells a file from all others, under any name or link. `standard` stands for `-`.
/// Only a regular file has one, since a terminal or a device may well be both read and written.
pub fn identity(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    if path == Path::new(STANDARD) {
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|m| m.is_file());
        return standard().ok().filter(is_file);
    }
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

/// The one of `inputs` that is the same file as `output`, or keeps its code there.
pub fn find_among<'a>(output: &Path, inputs: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let output = identity(output, Handle::stdout)?;
    let is_output = |input: &PathBuf| identity(input, Handle::stdin).as_ref() == Some(&output);
    let archives = |input: &Path| {
        let file = input.is_file().then(|| map_file(input).ok()).flatten();
        file.and_then(|file| archives_of(input, &file).ok()).unwrap_or_default()
    };
    inputs.iter().find(|input| is_output(input) || archives(input).iter().any(is_output))
}
