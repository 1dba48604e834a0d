//! Files: containers, the code objects in them, and the functions in those.

use bstr::ByteVec;

use super::{Error, ErrorKind, Function};
use crate::analysis::Analyzer;
use crate::assembler::{Layout, Scope, write_source};
use crate::codec::Syntax;
use crate::container::{self, Container, EntryKind, Kernel, demangle};
use crate::family::Target;
use crate::listing::{Lister, Options, Subject};

/// Any file that holds machine code: a code object, a fatbin or bundle, or a host library.
///
/// ```
/// use isaloom::{Binary, Syntax};
///
/// let file = std::fs::read("tests/samples/saxpy.gfx942.co")?;
/// for object in Binary::parse(&file)?.code_objects(None) {
///     let functions = object?.functions()?;
///     let saxpy = functions.iter().find(|function| function.name() == "saxpy").unwrap();
///     assert_eq!(saxpy.instructions(Syntax::Exact).last().unwrap().text, "s_endpgm");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Binary<'a>(Container<'a>);

impl<'a> Binary<'a> {
    /// Lists what the file holds, without unpacking it. A file with no machine code is an error that
    /// says what it is.
    pub fn parse(bytes: &'a [u8]) -> Result<Binary<'a>, Error> {
        let file = Container::parse(bytes)?;
        file.require_code()?;
        Ok(Binary(file))
    }

    /// Unpacks the code objects one by one: all, or those for a target such as `gfx90a` or `sm_90`.
    /// A damaged one is an error, and the others follow.
    pub fn code_objects(
        &self,
        target: Option<&str>,
    ) -> impl Iterator<Item = Result<CodeObject, Error>> {
        let entries = self
            .0
            .entries()
            .iter()
            .filter(|entry| entry.kind == EntryKind::Code || entry.damage.is_some());
        entries.filter(move |entry| target.is_none_or(|target| entry.is_for(target))).map(|entry| {
            let bytes = self
                .0
                .load(entry)
                .map_err(|error| Error::new(ErrorKind::File, format!("{entry}: {error}")))?;
            Ok(CodeObject { target: entry.target.clone(), bytes: bytes.into_owned(), chosen: None })
        })
    }

    /// The file with `new` in place of one of its code objects, as `isaloom replace` makes it.
    pub fn replace(&self, old: &CodeObject, new: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.0.replace(old.bytes(), new)?.pieces().concat())
    }
}

/// The code for one target, with its symbols and metadata: a cubin, an AMD code object or a program.
#[derive(Clone)]
pub struct CodeObject {
    target: String,
    bytes: Vec<u8>,
    /// Used in place of the built-in target.
    chosen: Option<Target>,
}

impl CodeObject {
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

    pub(super) fn parsed(&self) -> Result<container::CodeObject<'_>, Error> {
        Ok(container::CodeObject::parse(&self.bytes)?)
    }

    /// Its kernels, and what they need to run.
    pub fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        Ok(self.parsed()?.kernels()?)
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

    /// Its functions, kernels included, in the file's order. A section of code that has no function
    /// counts as one, under the section's name.
    pub fn functions(&self) -> Result<Vec<Function>, Error> {
        Function::all_in(self.bytes.clone(), None, &self.target()?)
    }

    /// Its listing, as `isaloom dis` prints it.
    pub fn listing(&self, syntax: Syntax) -> Result<String, Error> {
        let (target, parsed, mut text) = (self.target()?, self.parsed()?, Vec::new());
        let remarks =
            (syntax == Syntax::Exact).then(|| Analyzer::new(&target).remarks(&parsed, &|_| true));
        let subject = Subject {
            title: "code object".into(),
            format: Some(parsed.format),
            sections: &parsed.sections,
            symbols: &parsed.symbols,
            remarks: &remarks.unwrap_or_default(),
        };
        Lister::new(&target, syntax, 1)
            .write(&subject, Options::default(), &mut text)
            .map_err(Error::request)?;
        Ok(text.into_string_lossy())
    }

    /// The source that an [`Assembler`](crate::Assembler) turns back into these very bytes.
    pub fn source(&self) -> Result<String, Error> {
        let mut text = Vec::new();
        write_source(
            &self.bytes,
            &self.target()?,
            Layout::of(&self.parsed()?),
            Scope::UNEDITED,
            &mut text,
        )?;
        Ok(text.into_string_lossy())
    }
}
