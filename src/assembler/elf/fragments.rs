//! A source that holds only some kernels. The rest is written anew from the original, with their lines in place.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::assembler::control::{Block, Brackets};
use crate::assembler::cursor::Cursor;
use crate::assembler::diagnostic::{Frame, Origin, Outcome, Problem};
use crate::assembler::source::{Fragment, Layout, Scope, digest, write_source};
use crate::assembler::{Assembler, Format};
use crate::container::{CodeObject, Container, EntryKind};

const FRAGMENT: Brackets =
    Brackets { opens: |name| name == ".fragment", closers: &[".end_fragment"], dividers: &[] };

/// The lines of each, and its `.fragment`.
pub type Fragments = FxHashMap<Fragment, (Range<usize>, Origin)>;

impl Assembler<'_> {
    /// `SECTION [, START, END]`
    fn fragment(&mut self, operands: &mut Cursor) -> Outcome<Fragment> {
        let (part, mut range) = (self.count(operands)? as usize, None);
        if let Some(start) = self.optional_count(operands)? {
            operands.expect(',')?;
            range = Some((start, self.count(operands)?));
        }
        Ok(Fragment { part, range })
    }

    pub(super) fn keep_fragment(&mut self, operands: &mut Cursor, block: &mut Block) -> Outcome {
        let (fragment, origin) = (self.fragment(operands)?, self.input.origin());
        let body = self.skip(block, &FRAGMENT)?.body;
        match self.description.fragments.insert(fragment, (body, origin)) {
            Some(_) => Err(Problem::new("another fragment has this place")),
            None => Ok(()),
        }
    }

    pub(super) fn use_fragment(&mut self, operands: &mut Cursor) -> Outcome {
        let fragment = self.fragment(operands)?;
        let kept = self.description.fragments.remove(&fragment);
        let (body, origin) = kept.ok_or_else(|| Problem::new("no `.fragment` has this place"))?;
        self.run(&origin.frame, body)
    }

    /// Refuses a fragment that has not found its place.
    pub(in crate::assembler) fn check_fragments(&self) -> Outcome {
        let unused = self.description.fragments.values().min_by_key(|(body, _)| body.start);
        unused.map_or(Ok(()), |(_, origin)| {
            Err(Problem::from(
                origin,
                "no `.rest_of` after this names a file that has such a place",
            ))
        })
    }

    /// `.rest_of "FILE", "SHA256"`. The hash is that of the code object, which may be one of many in the file.
    pub(super) fn rest_of(&mut self, operands: &mut Cursor) -> Outcome {
        if self.format != Format::Object {
            return Err(Problem::new("a source describes one file, and not with --raw"));
        }
        // The two files may have been moved together.
        let stated = Cursor::new(operands.rest()).text()?;
        let name = Path::new(&stated).file_name().unwrap_or_default().to_string_lossy();
        let place = operands.rest();
        let mut original = self
            .open_named(&operands.text()?, place)
            .or_else(|problem| self.open_named(&name, place).or(Err(problem)))?;
        operands.expect(',')?;
        let (hash, bytes) = (operands.text()?, original.bytes()?);
        let fail = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("{}: {cause}", original.path.display())).fatal()
        };
        let (file, target) =
            (Container::parse(&bytes).map_err(|cause| fail(&cause))?, self.machine()?.target());
        let entries = file
            .entries()
            .iter()
            .filter(|entry| entry.kind == EntryKind::Code && entry.is_for(target.chip()));
        let found =
            entries.filter_map(|entry| file.load(entry).ok()).find(|object| digest(object) == hash);
        let object = found.ok_or_else(|| {
            fail(&"it no longer holds the code that this source came from; run `dis` again")
        })?;
        let layout = Layout::of(&CodeObject::parse(&object).map_err(|cause| fail(&cause))?);
        let (scope, mut text) =
            (Scope::Without(self.description.fragments.keys().copied().collect()), Vec::new());
        write_source(&object, target, layout, scope, &mut text).map_err(|cause| fail(&cause))?;
        let content = String::from_utf8_lossy(&text).into_owned();
        let path = format!("the rest of {}", original.path.display());
        let frame = Frame::of_file(path.into(), content.into(), None);
        self.run(&frame, 0..frame.text.content.len())
    }
}
