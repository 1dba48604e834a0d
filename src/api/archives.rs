//! The files that a binary names, such as the archives that a library keeps its code in.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use memmap2::Mmap;
use wildmatch::WildMatch;

use super::Error;
use crate::container::ArchiveReference;

/// The contents of a regular file, read only as far as they are used.
pub fn map_file(file: &File) -> io::Result<Bytes> {
    // SAFETY: the map is only read, and our own output replaces files by renaming.
    unsafe { Mmap::map(file) }.map(Bytes::from_owner)
}

/// The archives that the file at `path` refers to.
pub fn archives_of(path: &Path, file: &[u8]) -> Result<Vec<PathBuf>, Error> {
    let reference = ArchiveReference::of(file)?;
    let Some(ArchiveReference { archives, .. }) = reference else { return Ok(Vec::new()) };
    // The loader starts from the library's real place, and libraries are mostly named through links.
    let real = path.canonicalize().unwrap_or_default();
    let folder = real.parent().unwrap_or(&real);
    let mut paths: Vec<PathBuf> =
        archives.iter().flat_map(|pattern| matching(folder, pattern)).collect();
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The archives that a library's search path stands for. The path comes from the binary, so only regular files count.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    for part in Path::new(pattern).iter().filter_map(|part| part.to_str()) {
        if !part.contains(ArchiveReference::ANY_TARGET) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let wanted = WildMatch::new(&part.replace(ArchiveReference::ANY_TARGET, "*"));
        let listed = found.iter().filter_map(|path| fs::read_dir(path).ok()).flatten().flatten();
        found = listed
            .filter(|item| wanted.matches(&item.file_name().to_string_lossy()))
            .map(|item| item.path())
            .collect();
    }
    found
        .into_iter()
        .filter(|path| path.is_file())
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}
