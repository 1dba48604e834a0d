//! Which of a file's source is written, and with what changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{self, Write};

use object::elf::{SHF_INFO_LINK, STT_FUNC};
use sha2::{Digest, Sha256};

use super::file::File;
use crate::container::amd::Descriptor;
use crate::family::Family;
use crate::family::nvidia::Control;

/// A whole section with its header, or the lines between two offsets of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fragment {
    pub part: usize,
    pub range: Option<(u64, u64)>,
}

impl fmt::Display for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.part)?;
        self.range.iter().try_for_each(|(start, end)| write!(f, ", {start:#x}, {end:#x}"))
    }
}

/// What a program changes at one instruction.
#[derive(Clone, Default)]
pub struct Edit {
    /// Lines that come before it, and that branches to it reach.
    pub before: String,
    pub instead: Option<String>,
    pub control: Option<Control>,
    /// Whether other lines name its place.
    pub is_labelled: bool,
}

pub enum Scope<'s> {
    /// With these edits, by section and offset.
    Whole(&'s BTreeMap<(usize, u64), Edit>),
    /// The functions with these names, and the path of the file that has the rest.
    Only(&'s dyn Fn(&str) -> bool, &'s str),
    Without(BTreeSet<Fragment>),
}

impl Scope<'_> {
    pub const UNEDITED: Scope<'static> = Scope::Whole(&BTreeMap::new());
}

/// What tells a code object from any other.
pub fn digest(object: &[u8]) -> String {
    hex::encode(Sha256::digest(object))
}

/// All that belongs to the chosen functions alone.
pub fn fragments_of(file: &File, is_chosen: &dyn Fn(&str) -> bool) -> BTreeSet<Fragment> {
    let mut fragments = BTreeSet::new();
    for symbol in file.symbols.values().flatten() {
        let (name, Some((part, start))) = (String::from_utf8_lossy(symbol.name), symbol.home)
        else {
            continue;
        };
        let is_function =
            symbol.entry.kind == u64::from(STT_FUNC) && file.parts[part].code.is_some();
        if let Some(kernel) =
            name.strip_suffix(".kd").filter(|_| file.parts[part].items.contains_key(&start))
        {
            let range = Some((start, start + Descriptor::SIZE as u64));
            fragments.extend(is_chosen(kernel).then_some(Fragment { part, range }));
        } else if is_function && file.family == Family::Nvidia && is_chosen(&name) {
            let is_attached = |&other: &usize| {
                let (other, header) = (&file.parts[other], file.parts[other].header);
                header.info == part as u64
                    && !other.name_starts_with(".nv.merc")
                    && (header.has(SHF_INFO_LINK) || other.name_starts_with(".nv."))
                    && !other.name_starts_with(".nv.capmerc")
            };
            let parts = (0..file.parts.len()).filter(is_attached).chain([part]);
            fragments.extend(parts.map(|part| Fragment { part, range: None }));
        } else if is_function && is_chosen(&name) {
            // A function without a size reaches to the next.
            let later = file
                .symbols
                .values()
                .flatten()
                .filter(|other| other.entry.kind == u64::from(STT_FUNC));
            let next = later
                .filter_map(|other| other.home)
                .filter(|&(own, at)| own == part && at > start)
                .min();
            let next = next.map_or(file.parts[part].header.size, |(_, at)| at);
            let end = if symbol.entry.size == 0 {
                next
            } else {
                next.min(start.saturating_add(symbol.entry.size))
            };
            fragments.insert(Fragment { part, range: Some((start, end)) });
        }
    }
    fragments
}

/// Passes on either the text of some fragments, or all the rest.
pub struct Sieve<W> {
    pub out: W,
    fragments: BTreeSet<Fragment>,
    keeps_inside: bool,
    open: Option<Fragment>,
}

impl<W: Write> Sieve<W> {
    pub fn new(out: W, fragments: BTreeSet<Fragment>, keeps_inside: bool) -> Self {
        Sieve { out, fragments, keeps_inside, open: None }
    }

    /// Says that the text for an offset of a part comes next, or without an offset, the part's header.
    pub fn reach(&mut self, part: usize, offset: Option<u64>) -> io::Result<()> {
        if self.fragments.is_empty() {
            return Ok(());
        }
        let has_ended = |open: &Fragment| {
            open.part != part || open.range.zip(offset).is_some_and(|((_, end), at)| at >= end)
        };
        if self.open.take_if(|open| has_ended(open)).is_some() && self.keeps_inside {
            writeln!(self.out, ".end_fragment")?;
        }
        let first = Fragment { part, range: offset.map(|start| (start, 0)) };
        let starts_here =
            |next: &&Fragment| next.part == part && next.range.map(|range| range.0) == offset;
        if let Some(&next) =
            self.fragments.range(first..).next().filter(starts_here).filter(|_| self.open.is_none())
        {
            self.open = Some(next);
            writeln!(
                self.out,
                "\n{} {next}",
                if self.keeps_inside { ".fragment" } else { ".use_fragment" }
            )?;
        }
        Ok(())
    }
}

impl<W: Write> Write for Sieve<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.open.is_some() == self.keeps_inside {
            self.out.write(bytes)
        } else {
            Ok(bytes.len())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
