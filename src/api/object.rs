//! The code for one target, and what its file says of it.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use bstr::ByteVec;
use bytes::Bytes;
use serde::Serialize;

use super::tools::Tools;
use super::{Error, Filter};
use crate::analysis::Subject;
use crate::assembler::{Layout, Scope, write_source};
use crate::container::{self, Kernel};
use crate::display::demangle;
use crate::family::Target;

self_cell::self_cell!(
    /// A code object's sections and symbols, read once for all who use them.
    pub(super) struct Contents {
        owner: Bytes,
        #[covariant]
        dependent: Subject,
    }
);

/// The code for one target, with its symbols and metadata: a cubin, an AMD code object or a program.
#[derive(Clone)]
pub struct CodeObject {
    target: String,
    bytes: Bytes,
    /// Where it starts, if it is bare code.
    address: Option<u64>,
    /// Used in place of the built-in target.
    chosen: Option<Target>,
    contents: OnceLock<Result<Arc<Contents>, Error>>,
    pub(super) tools: Arc<Tools>,
}

/// What `info` says of a code object beside its kernels.
#[derive(Serialize)]
pub struct Outline {
    pub format: String,
    pub relocatable: bool,
    pub sections: Vec<Section>,
    pub functions: usize,
}

#[derive(Serialize)]
pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: usize,
}

impl Target {
    /// Takes bare code that starts at `address` as a code object with one section and no symbols.
    pub fn bare_code(&self, code: Vec<u8>, address: u64) -> Result<CodeObject, Error> {
        CodeObject::bare(self, code.into(), address)
    }
}

impl CodeObject {
    pub(super) fn new(target: &str, bytes: Bytes, tools: Arc<Tools>) -> CodeObject {
        let (target, contents) = (target.into(), OnceLock::new());
        CodeObject { target, bytes, address: None, chosen: None, contents, tools }
    }

    pub(crate) fn bare(target: &Target, code: Bytes, address: u64) -> Result<CodeObject, Error> {
        let mut object = CodeObject::new(target.name(), code, Arc::default());
        (object.address, object.chosen) = (Some(address), Some(target.clone()));
        object.require_readable().map(|()| object)
    }

    /// Another build of it.
    #[cfg(feature = "playground")]
    pub(crate) fn rebuilt(&self, bytes: Vec<u8>) -> CodeObject {
        CodeObject { bytes: bytes.into(), contents: OnceLock::new(), ..self.clone() }
    }

    /// Its target's name. It may be one that [`Target::builtin`] does not know.
    pub fn target_name(&self) -> &str {
        &self.target
    }

    /// Its instruction set: the built-in one, unless another has been chosen.
    pub fn target(&self) -> Result<Target, Error> {
        Ok(self.chosen.clone().map_or_else(|| Target::builtin(&self.target), Ok)?)
    }

    /// Reads it with a target of your own spec.
    #[must_use]
    pub fn with_target(self, target: Target) -> CodeObject {
        CodeObject { chosen: Some(target), ..self }
    }

    /// The object as a file of its own.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn contents(&self) -> Result<&Arc<Contents>, Error> {
        let read = || {
            let bare = self.address.map(|address| [(address, 0..self.bytes.len())]);
            let bare = bare.as_ref().map(|bare| &bare[..]);
            Ok(Arc::new(Contents::try_new(self.bytes.clone(), |all| {
                Subject::read_code(all, bare)
            })?))
        };
        self.contents.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub(super) fn subject(&self) -> Result<&Subject<'_>, Error> {
        Ok(self.contents()?.borrow_dependent())
    }

    pub(crate) fn require_readable(&self) -> Result<(), Error> {
        self.contents().map(drop)
    }

    /// Says so if its functions must do without what it declares of its kernels.
    pub(crate) fn require_metadata(&self) -> Result<(), Error> {
        Ok(self.subject()?.kernels().map(drop)?)
    }

    pub(crate) fn has_symbol(&self, wanted: Filter) -> Result<bool, Error> {
        let mut symbols = self.subject()?.object().into_iter().flat_map(|object| &object.symbols);
        Ok(symbols.any(|symbol| wanted(&symbol.name)))
    }

    pub(crate) fn outline(&self) -> Result<Outline, Error> {
        let subject = self.subject()?;
        let sections = subject.sections().iter().map(|section| Section {
            name: section.name.to_string(),
            address: section.address,
            size: section.bytes.len(),
        });
        Ok(Outline {
            format: subject.object().map_or("bare code".into(), |file| file.format.to_string()),
            relocatable: subject.object().is_some_and(|file| file.relocatable),
            sections: sections.collect(),
            functions: subject.sections().iter().map(|section| section.functions.len()).sum(),
        })
    }

    /// Its kernels, and what they need to run.
    pub fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        Ok(self.subject()?.object().map_or(Ok(Vec::new()), container::CodeObject::kernels)?)
    }

    /// The kernel with this symbol, or with this name before its parameters.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let is_named =
            |own: &str| demangle(own).is_some_and(|own| own.split('(').next() == Some(name));
        let (mut exact, mut others): (Vec<_>, Vec<_>) =
            self.kernels()?.into_iter().partition(|kernel| kernel.name == name);
        others.retain(|kernel| is_named(&kernel.name));
        match (exact.pop(), others.len()) {
            (Some(kernel), _) => Ok(kernel),
            (None, 1) => Ok(others.remove(0)),
            (None, count) => {
                Err(Error::request(format!("{count} kernels are called `{}`", name.escape_debug())))
            }
        }
    }

    /// The source that an [`Assembler`](crate::Assembler) turns back into these very bytes.
    pub fn source(&self) -> Result<String, Error> {
        let mut text = Vec::new();
        self.write_source(None, &mut text)?;
        Ok(text.into_string_lossy())
    }

    /// Writes its source, or that of `only` some functions, with the path of the file that has the rest. Returns how
    /// many bytes of code are no known instruction.
    pub(crate) fn write_source(
        &self,
        only: Option<(Filter, &str)>,
        out: &mut dyn Write,
    ) -> Result<usize, Error> {
        let scope = only.map_or(Scope::UNEDITED, |(names, path)| Scope::Only(names, path));
        self.write_scope(scope, out)
    }

    pub(super) fn write_scope(&self, scope: Scope, out: &mut dyn Write) -> Result<usize, Error> {
        let bare = Layout::Raw { base: self.address.unwrap_or(0) };
        let layout = self.subject()?.object().map_or(bare, Layout::of);
        if matches!(scope, Scope::Only(..)) && !matches!(layout, Layout::Elf) {
            return Err(Error::request(
                "only the source of an ELF file can hold some functions alone",
            ));
        }
        Ok(write_source(&self.bytes, &self.target()?, layout, scope, out)?)
    }
}
