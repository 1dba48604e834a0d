//! Files that hold code objects.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::tools::Tools;
use super::{CodeObject, Error, ErrorKind, archives_of, map_file};
use crate::container::{self, Container, Entry, EntryKind, Replaced, without_final_zeros};

/// What a binary's entries are in.
struct Store<'a> {
    file: Held<'a>,
    /// Each with its name.
    archives: Vec<(String, Bytes)>,
}

enum Held<'a> {
    /// A code object may outlive it, and so takes a copy of its part.
    Lent(&'a [u8]),
    Shared(Bytes),
}

self_cell::self_cell!(
    struct Listed<'a> {
        owner: Store<'a>,
        #[not_covariant]
        dependent: Container,
    }
);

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
pub struct Binary<'a> {
    listed: Listed<'a>,
    tools: Arc<Tools>,
}

impl Store<'_> {
    fn file(&self) -> &[u8] {
        match &self.file {
            Held::Lent(bytes) => bytes,
            Held::Shared(bytes) => bytes,
        }
    }

    fn keep(&self, part: Cow<[u8]>) -> Bytes {
        match (&self.file, part) {
            (Held::Shared(file), Cow::Borrowed(part))
                if file.as_ptr_range().contains(&part.as_ptr()) =>
            {
                file.slice_ref(part)
            }
            (_, part) => part.into_owned().into(),
        }
    }
}

impl<'a> Binary<'a> {
    /// Lists what the file holds, without unpacking it. A file with no machine code is an error that
    /// says what it is.
    pub fn parse(bytes: &'a [u8]) -> Result<Binary<'a>, Error> {
        let binary = Binary::list(Held::Lent(bytes), None)?;
        binary.require_code().map(|()| binary)
    }

    /// The same for the contents of the file at `path`. It also opens the archives near it that a ROCm library may
    /// keep its code in.
    pub fn parse_at(bytes: &'a [u8], path: impl AsRef<Path>) -> Result<Binary<'a>, Error> {
        let binary = Binary::list(Held::Lent(bytes), Some(path.as_ref()))?;
        binary.require_code().map(|()| binary)
    }

    /// One that need hold no machine code, and whose code objects share its bytes.
    pub(crate) fn of(bytes: Bytes, path: Option<&Path>) -> Result<Binary<'a>, Error> {
        Binary::list(Held::Shared(bytes), path)
    }

    fn list(file: Held<'a>, path: Option<&Path>) -> Result<Binary<'a>, Error> {
        let mut store = Store { file, archives: Vec::new() };
        for path in path.map_or(Ok(Vec::new()), |path| archives_of(path, store.file()))? {
            let name = path.display().to_string();
            let bytes = File::open(&path).and_then(|file| map_file(&file));
            let unreadable =
                |cause| Error::new(ErrorKind::File, format!("cannot read {name}: {cause}"));
            let bytes = bytes.map_err(unreadable)?;
            store.archives.push((name, bytes));
        }
        let listed = Listed::try_new(store, |store| {
            let archives = store.archives.iter().map(|(name, bytes)| (&**name, &**bytes));
            Container::with_archives(store.file(), &archives.collect::<Vec<_>>())
        })?;
        Ok(Binary { listed, tools: Arc::default() })
    }

    /// Unpacks the code objects one by one: all, or those for a target such as `gfx90a` or `sm_90`.
    /// A damaged one is an error, and the others follow.
    pub fn code_objects(
        &self,
        target: Option<&str>,
    ) -> impl Iterator<Item = Result<CodeObject, Error>> {
        let entries = self.entries().iter().filter(|entry| entry.may_be_code());
        entries.filter(move |entry| target.is_none_or(|target| entry.is_for(target))).map(|entry| {
            let (_, bytes) = self.unpack(entry).map_err(|error| error.within(entry))?;
            Ok(self.code_object(entry, bytes))
        })
    }

    /// The file with `new` in place of one of its code objects, as `isaloom replace` makes it.
    pub fn replace(&self, old: &CodeObject, new: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.replaced(old.bytes(), new)?.pieces().concat())
    }

    /// What the file is, such as `an x86-64 ELF shared library`.
    pub fn description(&self) -> &str {
        self.listed.with_dependent(|_, file| file.description())
    }

    /// Whether the file is itself a code object.
    pub fn is_bare(&self) -> bool {
        self.listed.with_dependent(|_, file| file.is_bare())
    }

    /// Frees what the analyses and listings of its code have learned.
    pub(crate) fn free_caches(&self) {
        self.tools.clear();
    }

    pub(crate) fn size(&self) -> usize {
        self.listed.borrow_owner().file().len()
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.listed.with_dependent(|_, file| file.entries())
    }

    /// Says what the file holds instead, if it has no machine code.
    pub(crate) fn require_code(&self) -> Result<(), Error> {
        Ok(self.listed.with_dependent(|_, file| file.require_code())?)
    }

    /// Whether it is plain without unpacking an entry that none of its names is `wanted`.
    pub(crate) fn lacks_name(&self, entry: &Entry, wanted: impl Fn(&str) -> bool) -> bool {
        self.listed.with_dependent(|_, file| file.lacks_name(entry, wanted))
    }

    /// What an entry turns out to hold, and its bytes.
    pub(crate) fn unpack(&self, entry: &Entry) -> Result<(EntryKind, Bytes), Error> {
        let mut bytes = self
            .listed
            .with_dependent(|store, file| file.load(entry).map(|part| store.keep(part)))?;
        // A compressed bundle's list does not say which of its entries are bitcode.
        let kind = container::intermediate(&bytes).unwrap_or(entry.kind);
        // PTX is stored with zeros after it, which are no part of the text.
        if kind == EntryKind::Ptx {
            bytes.truncate(without_final_zeros(&bytes).len());
        }
        Ok((kind, bytes))
    }

    /// The code object in what [`unpack`](Self::unpack) gave.
    pub(crate) fn code_object(&self, entry: &Entry, bytes: Bytes) -> CodeObject {
        CodeObject::new(&entry.target, bytes, self.tools.clone())
    }

    /// The changed file in pieces, most of which are the original's.
    pub(crate) fn replaced(&self, old: &[u8], new: &[u8]) -> Result<Replaced<'_>, Error> {
        Ok(self.listed.with_dependent(|_, file| file.replace(old, new))?)
    }
}
