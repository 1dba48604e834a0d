//! The distinct instructions in files and folders of real code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::cli::options::TargetArgs;
use crate::cli::{input, output};
use crate::codec::{Syntax, Text};
use crate::container::{CodeObject, Container, EntryKind};
use crate::family::{Disassembler, Family, Target};
use crate::spec::MAX_LEN;

#[derive(Default)]
pub struct Found {
    pub by_target: BTreeMap<String, (Target, BTreeSet<Vec<u8>>)>,
    /// Whether every code object could be read.
    pub complete: bool,
    /// Targets without a spec, each reported once.
    skipped: BTreeSet<String>,
}

pub fn instructions(paths: &[PathBuf], options: &TargetArgs) -> Result<Found> {
    let mut found = Found { complete: true, ..Found::default() };
    let mut pending: Vec<(PathBuf, bool)> = paths.iter().map(|path| (path.clone(), true)).collect();
    while let Some((path, named)) = pending.pop() {
        // Links are followed only when named, so a folder can't lead back to itself.
        if !named && path.is_symlink() {
        } else if path.is_dir() {
            let context = || format!("cannot read {}", path.display());
            for entry in fs::read_dir(&path).with_context(context)? {
                pending.push((entry.with_context(context)?.path(), false));
            }
        } else if named || path.is_file() {
            let bytes = input::map_file(&path)?;
            match Container::parse(&bytes) {
                Ok(file) => found.add_file(&path, &file, options),
                Err(error) if named => return Err(error).context(path.display().to_string()),
                // A folder also holds files that are no binaries.
                Err(_) => {}
            }
        }
    }
    if found.by_target.is_empty() {
        bail!("found no code for {}", options.target.as_deref().unwrap_or("a known target"));
    }
    Ok(found)
}

impl Found {
    fn add_file(&mut self, path: &Path, file: &Container, options: &TargetArgs) {
        let wanted = options.target.as_deref();
        for entry in file.entries().iter().filter(|entry| entry.kind == EntryKind::Code) {
            let name = &entry.target;
            if wanted.is_some_and(|wanted| !entry.is_for(wanted)) || self.skipped.contains(name) {
                continue;
            }
            if !self.by_target.contains_key(name) {
                match options.named(name) {
                    Ok(target) => {
                        drop(self.by_target.insert(name.clone(), (target, BTreeSet::new())))
                    }
                    Err(error) => {
                        output::report("warning", format_args!("skipping {name}: {error:#}"));
                        self.skipped.insert(name.clone());
                    }
                }
            }
            let Some((target, words)) = self.by_target.get_mut(name) else { continue };
            let added = file.load(entry).and_then(|bytes| {
                let object = CodeObject::parse(&bytes)?;
                object.sections.iter().for_each(|section| split(target, section.bytes, words));
                Ok(())
            });
            if let Err(error) = added {
                output::report("error", format_args!("{}: {entry}: {error}", path.display()));
                self.complete = false;
            }
        }
    }
}

/// Adds the code's instructions to `words`. Where we know none, the tool gets enough for any.
fn split(target: &Target, code: &[u8], words: &mut BTreeSet<Vec<u8>>) {
    let (mut disassembler, mut text) = (Disassembler::new(target, Syntax::Vendor), Text::default());
    let mut offset = 0;
    while offset < code.len() {
        let (len, step) = if target.family() == Family::Amd {
            text.clear();
            let step = disassembler.print(code, offset, 0, &mut text);
            (if step.known { step.len } else { MAX_LEN }, step.len)
        } else {
            (16, 16)
        };
        let word = &code[offset..code.len().min(offset + len)];
        if !words.contains(word) {
            words.insert(word.to_vec());
        }
        offset += step;
    }
}
