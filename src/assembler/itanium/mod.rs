//! Itanium's bundles and object files.

use super::Assembler;
use super::cursor::Cursor;
use super::diagnostic::{Outcome, Problem};

/// The slots of the open bundle.
#[derive(Default)]
pub struct Bundler {
    slots: Vec<String>,
}

impl Assembler<'_> {
    /// Gathers slots from one template, such as `[MII]`, up to the next.
    pub(super) fn itanium_statement(&mut self, text: &str) -> Outcome {
        if text.starts_with('[') {
            self.close_bundle()?;
        }
        self.bundler.slots.push(text.trim_start_matches(['|', ' ']).to_owned());
        Ok(())
    }

    pub(super) fn itanium_directive(
        &mut self,
        _name: &str,
        _operands: &mut Cursor,
    ) -> Outcome<bool> {
        Ok(false)
    }

    pub(super) fn close_bundle(&mut self) -> Outcome {
        if self.bundler.slots.is_empty() {
            return Ok(());
        }
        let bundle = std::mem::take(&mut self.bundler.slots).join(" | ");
        self.instruction(&bundle)
    }

    pub(super) fn itanium_object(&mut self) -> Outcome<Vec<u8>> {
        Err(Problem::new("Itanium objects are not supported; pass --raw"))
    }
}
