//! What is particular to Apple's AGX.

use super::check::{Drafts, Traits, counters};
use super::conventions::{Conventions, Examined};
use super::facts::Access;
use super::registers::{File, numbered};
use crate::family::Decoded;

const FILES: &[File<&str>] = &numbered(include!(concat!(env!("OUT_DIR"), "/agx.registers")));

pub struct Agx;

impl Conventions for Agx {
    fn files(&self) -> &'static [File<&'static str>] {
        FILES
    }

    fn read_traits(&self, instruction: &Decoded, _: &mut [Access], traits: &mut Traits) {
        traits.counters = counters::Traits::of(instruction);
    }

    fn check(&self, Examined { program, .. }: Examined, drafts: &mut Drafts) {
        counters::check(program, None, drafts);
    }
}
