//! A file of machine code, with the archives that a library keeps its code in.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wildmatch::WildMatch;

use super::input::{Input, map_file};
use crate::container::{self, ArchiveReference, Container};

pub struct Binary {
    file: Input,
    archives: Vec<(String, Input)>,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Binary> {
        let file = map_file(path)?;
        let paths = archives_of(path, &file)?;
        let open = |path: &PathBuf| Ok((path.display().to_string(), map_file(path)?));
        Ok(Binary { file, archives: paths.iter().map(open).collect::<Result<_>>()? })
    }

    pub fn container(&self) -> container::Result<Container<'_>> {
        let archives: Vec<(&str, &[u8])> =
            self.archives.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
        Container::with_archives(&self.file, &archives)
    }
}

impl Deref for Binary {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.file
    }
}

/// The archives that the file at `path` refers to.
pub fn archives_of(path: &Path, file: &[u8]) -> Result<Vec<PathBuf>> {
    let reference = ArchiveReference::of(file).with_context(|| path.display().to_string())?;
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
