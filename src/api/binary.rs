//! Files: containers, the code objects in them, and the functions in those.

use super::{Error, Instructions};
use crate::assembler::{Layout, Scope, write_source};
use crate::codec::Syntax;
use crate::container::{self, CodeSection, Container, EntryKind, Kernel, demangle};
use crate::family::Target;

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
        let file = Container::parse(bytes).map_err(Error::of)?;
        file.require_code().map_err(Error::of)?;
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
            let bytes = self.0.load(entry).map_err(|error| Error(format!("{entry}: {error}")))?;
            Ok(CodeObject { target: entry.target.clone(), bytes: bytes.into_owned() })
        })
    }

    /// The file with `new` in place of one of its code objects, as `isaloom replace` makes it.
    pub fn replace(&self, old: &CodeObject, new: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.0.replace(old.bytes(), new).map_err(Error::of)?.pieces().concat())
    }
}

/// The code for one target, with its symbols and metadata: a cubin, an AMD code object or a program.
#[derive(Clone)]
pub struct CodeObject {
    target: String,
    bytes: Vec<u8>,
}

impl CodeObject {
    /// Its target's name. It may be one that [`Target::builtin`] does not know.
    pub fn target_name(&self) -> &str {
        &self.target
    }

    /// Its built-in instruction set.
    pub fn target(&self) -> Result<Target, Error> {
        Ok(Target::builtin(&self.target)?)
    }

    /// The object as a file of its own.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn parsed(&self) -> Result<container::CodeObject<'_>, Error> {
        container::CodeObject::parse(&self.bytes).map_err(Error::of)
    }

    /// Its kernels, and what they need to run.
    pub fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        self.parsed()?.kernels().map_err(Error::of)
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
                Err(Error(format!("{count} kernels are called `{}`", name.escape_debug())))
            }
        }
    }

    /// Its functions, kernels included, in the file's order. A section of code that has no function
    /// counts as one, under the section's name.
    pub fn functions(&self) -> Result<Vec<Function>, Error> {
        let target = self.target()?;
        Ok(self
            .parsed()?
            .sections
            .iter()
            .flat_map(|section| Function::all_in(section, &target))
            .collect())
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
        )
        .map_err(Error::of)?;
        String::from_utf8(text).map_err(Error::of)
    }
}

/// A function's code.
#[derive(Clone)]
pub struct Function {
    name: String,
    address: u64,
    /// Its section's index, and its offset there.
    place: (usize, usize),
    code: Vec<u8>,
    target: Target,
}

impl Function {
    fn all_in(section: &CodeSection, target: &Target) -> Vec<Function> {
        let function = |name: &str, range: std::ops::Range<usize>, wave64: bool| Function {
            name: name.into(),
            address: section.address + range.start as u64,
            place: (section.index, range.start),
            code: section.bytes[range].to_vec(),
            target: target.with_wave64(wave64),
        };
        if section.functions.is_empty() {
            return vec![function(&section.name, 0..section.bytes.len(), false)];
        }
        // In a cubin, a kernel's range includes the functions that follow it.
        let next_starts =
            section.functions[1..].iter().map(|next| next.range.start).chain([usize::MAX]);
        let each = section.functions.iter().zip(next_starts);
        each.map(|(found, next)| {
            function(&found.name, found.range.start..found.range.end.min(next), found.wave64)
        })
        .collect()
    }

    pub(super) fn place(&self) -> (usize, usize) {
        self.place
    }

    /// Its symbol, which may be mangled.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The address of its first byte. In a cubin, each kernel starts at 0.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its machine code.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// Whether it is AMD code that runs 64 lanes.
    pub fn is_wave64(&self) -> bool {
        self.target.is_wave64()
    }

    /// Its instruction set, at its own wave size.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Decodes it, at its own wave size.
    pub fn instructions(&self, syntax: Syntax) -> Instructions<'_> {
        self.target.disassemble(&self.code, self.address, syntax)
    }
}
