//! The pieces of code that are analysed one at a time.

use std::borrow::Cow;
use std::ops::Range;

use super::conventions;
use crate::container::{CodeObject, CodeSection, Function, Relocation};
use crate::family::Family;

/// A function with the local functions inside it, or code that no symbol names.
#[derive(Clone)]
pub struct Routine<'a> {
    /// Nothing for bare code.
    pub object: Option<&'a CodeObject<'a>>,
    pub section: &'a CodeSection<'a>,
    pub function: Option<&'a Function<'a>>,
    /// Offsets in the section.
    pub range: Range<usize>,
}

impl<'a> Routine<'a> {
    /// The routines in these sections, in order and without overlap. `only` chooses among the functions.
    pub fn all(
        object: Option<&'a CodeObject<'a>>,
        sections: &'a [CodeSection<'a>],
        family: Family,
        only: Option<&dyn Fn(&Function) -> bool>,
    ) -> Vec<Self> {
        let mut routines = Vec::new();
        for section in sections {
            let has_unnamed = only.is_none()
                && (section.functions.is_empty() || conventions::of(family).has_unnamed_code());
            let unnamed = |range: Range<usize>| {
                let is_wanted = has_unnamed && !range.is_empty();
                is_wanted.then_some(Routine { object, section, function: None, range })
            };
            let mut end = 0;
            for function in &section.functions {
                if function.range.start >= end && only.is_none_or(|only| only(function)) {
                    routines.extend(unnamed(end..function.range.start));
                    let range = function.range.clone();
                    routines.push(Routine { object, section, function: Some(function), range });
                    end = function.range.end;
                }
            }
            routines.extend(unnamed(end..section.bytes.len()));
        }
        routines
    }

    pub fn is_kernel(&self) -> bool {
        self.function.is_some_and(|function| function.is_kernel)
    }

    /// Whether it lies inside its section's first function, as a cubin's local functions do.
    pub fn is_local(&self) -> bool {
        let outer = self.section.functions.first().map(|function| &function.range);
        outer.is_some_and(|outer| outer.start < self.range.start && self.range.start < outer.end)
    }

    /// The section up to the routine's end, so that no instruction is decoded past that.
    pub fn code(&self) -> &'a [u8] {
        &self.section.bytes[..self.range.end]
    }

    pub fn relocations(&self) -> &'a [Relocation<'a>] {
        self.section.relocations_in(self.range.start as u64..self.range.end as u64)
    }

    pub fn is_relocated(&self, offsets: Range<u64>) -> bool {
        !self.section.relocations_in(offsets).is_empty()
    }

    pub fn address_of(&self, offset: usize) -> u64 {
        self.section.address + offset as u64
    }

    /// The function's name, or else a name for the place.
    pub fn name(&self) -> Cow<'a, str> {
        match (self.function, &*self.section.name, self.range.start) {
            (Some(function), ..) => Cow::Borrowed(&function.name),
            (None, "", _) => "code".into(),
            (None, section, 0) => section.into(),
            (None, section, start) => format!("{section}+{start:#x}").into(),
        }
    }
}
