//! What is particular to Itanium.

pub mod groups;

use super::check::{Drafts, Traits};
use super::conventions::{Budget, Conventions, Examined};
use super::facts::Access;
use super::registers::{File, Span, named, numbered};
use super::usage::Usage;
use crate::family::Decoded;

const FILES: &[File<&str>] = &numbered(include!(concat!(env!("OUT_DIR"), "/itanium.registers")));
const PREDICATES: Span = named(FILES, "p");
const BRANCH: Span = named(FILES, "b");
/// A frame starts after the static registers.
const STATIC: u64 = 32;

pub struct Itanium;

impl Conventions for Itanium {
    fn files(&self) -> &'static [File<&'static str>] {
        FILES
    }

    fn read_traits(&self, instruction: &Decoded, _: &mut [Access], traits: &mut Traits) {
        traits.groups = groups::Traits::of(instruction);
    }

    /// A program for a CPU is often stripped.
    fn has_unnamed_code(&self) -> bool {
        true
    }

    fn check(&self, Examined { program, .. }: Examined, drafts: &mut Drafts) {
        groups::check(program, drafts);
    }

    fn budgets(&self, Examined { program, .. }: Examined, own: &Usage) -> Vec<Budget> {
        // Without a symbol there is no telling which code a frame is for.
        let frame = own.requested.filter(|_| program.routine.function.is_some());
        Vec::from_iter(frame.map(|declared| Budget {
            file: "r",
            declared,
            needed: |used| used.saturating_sub(STATIC),
            fix: Box::new(|needed| format!("declare at least {needed}")),
            can_raise: false,
        }))
    }
}
