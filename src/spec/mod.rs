//! The spec compiler: `.isa` text in, flat tables out.
//!
//! The stages are [`lexer`], [`outline`], [`select`] (one target's rules), [`lower`] (arguments filled
//! in, rules checked) and [`emit`]. The build script runs the same code for the built-in targets, so
//! this module uses nothing else in the crate.

mod ast;
mod attributes;
mod dispatch;
mod emit;
mod error;
mod families;
pub mod glossary;
mod ir;
mod lexer;
mod lower;
mod mnemonics;
mod number;
mod outline;
mod overlap;
mod parser;
mod pattern;
mod scope;
mod select;
pub mod semantics;
mod skeleton;
pub mod tables;
mod tested;
mod text;
mod word;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use error::{SpecError, rendered, suggest};
use outline::Outline;
pub use text::text_of;
pub use word::{Cube, MAX_LEN, Word, low_mask};

/// One `.isa` file.
#[derive(Clone, Debug)]
pub struct Source {
    /// What errors call the file.
    pub name: String,
    /// The file's content.
    pub text: String,
}

impl Source {
    /// Reads a spec: one file, or the `.isa` files of a folder in name order.
    pub fn read_all(path: &Path) -> io::Result<Vec<Source>> {
        let named = |path: &Path, error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))
        };
        let paths = Source::paths(path).map_err(|error| named(path, error))?;
        let read = |path: &Path| {
            let text = text_of(fs::read(path)?.into(), "a spec");
            let text = text.map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))?;
            Ok(Source { name: path.display().to_string(), text: text.replace("\r\n", "\n") })
        };
        paths.iter().map(|path| read(path).map_err(|error| named(path, error))).collect()
    }

    /// The files that [`Source::read_all`] reads.
    pub(crate) fn paths(path: &Path) -> io::Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "isa"));
        paths.sort();
        Ok(paths)
    }
}

/// A spec that has been read far enough to know its targets.
pub struct Spec<'a> {
    sources: &'a [Source],
    outline: Outline,
}

impl<'a> Spec<'a> {
    pub fn read(sources: &'a [Source]) -> Result<Spec<'a>, SpecError> {
        let mut errors = Vec::new();
        let files =
            sources.iter().enumerate().map(|(index, source)| lexer::lex(index, &source.text));
        let files =
            files.collect::<Result<_, _>>().map_err(|error| SpecError::new(&[error], sources))?;
        let outline = Outline::read(files, &mut errors);
        if errors.is_empty() {
            Ok(Spec { sources, outline })
        } else {
            Err(SpecError::new(&errors, sources))
        }
    }

    /// Each target's names, its own first.
    pub fn targets(&self) -> &[Vec<String>] {
        &self.outline.targets
    }

    /// The blob of one of [`Spec::targets`], for [`tables::Tables::view`].
    pub fn compile(&self, target: usize) -> Result<Vec<u64>, SpecError> {
        let mut errors = Vec::new();
        let selection = select::select(&self.outline, target, &mut errors);
        let program = if errors.is_empty() {
            lower::lower(&selection, self.outline.granule)
        } else {
            Err(errors)
        };
        let program = program.map_err(|mut errors| {
            if let [_, _, ..] = self.targets() {
                errors.iter_mut().for_each(|error| {
                    error.message += &format!(" (on {})", self.targets()[target][0])
                });
            }
            SpecError::new(&errors, self.sources)
        })?;
        Ok(emit::emit(&program, &self.outline, &selection))
    }
}
