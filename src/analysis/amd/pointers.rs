//! Names the addresses that AMD code computes from the program counter.

use crate::analysis::Analyzer;
use crate::analysis::remarks::Remark;
use crate::container::{CodeObject, CodeSection, Function, Referent};
use crate::display::{printable, readable};
use crate::spec::Cube;

/// How many words are searched at a time.
const STRETCH: usize = 256;

fn describe(object: &CodeObject, address: u64) -> Option<String> {
    Some(match object.referent(address)? {
        Referent::Symbol(name, 0) => format!("<{}>", readable(name)),
        Referent::Symbol(name, offset) => format!("<{}+{offset:#x}>", readable(name)),
        Referent::Pointer(name) => format!("<address of {}>", readable(name)),
        Referent::Unnamed(section, _) => format!("<{address:#x} in {}>", printable(section)),
    })
}

impl Analyzer<'_> {
    pub(super) fn name_computed_addresses(
        &mut self,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        let (getters, mut remarks) = (self.forms_tagged("gets-pc"), Vec::new());
        for section in object.sections.iter().filter(|_| !object.relocatable) {
            let functions = section.functions.iter().filter(|function| only(function));
            for start in functions.flat_map(|function| candidates(section, function, &getters)) {
                let found = self.pc_relative(section, start);
                remarks.extend(found.and_then(|found| {
                    Some(((section.index, found.adds[0]), describe(object, found.address?)?))
                }));
            }
        }
        remarks
    }

    fn forms_tagged(&self, tag: &str) -> Vec<Cube> {
        let tables = self.target.tables();
        let forms = (0..tables.header.forms).map(|form| tables.rule(form));
        forms
            .filter(|rule| tables.pairs(tables.facts(rule).tags).any(|(name, _)| name == tag))
            .map(|rule| tables.cube(rule.fixed))
            .collect()
    }
}

/// The offsets of the words that look like one of these forms. Some may be parts of other instructions.
fn candidates(
    section: &CodeSection,
    function: &Function,
    forms: &[Cube],
) -> impl Iterator<Item = usize> {
    let words = section.bytes[function.range.clone()].as_chunks::<4>().0;
    forms.iter().flat_map(move |form| {
        let (mask, value) = (form.mask.get(0, 32) as u32, form.value.get(0, 32) as u32);
        let passes = move |word: &[u8; 4]| u32::from_le_bytes(*word) & mask == value;
        // With no early exit, a stretch is tested by vector instructions.
        let stretches = words.chunks(STRETCH).zip((0..).step_by(STRETCH));
        let stretches = stretches.filter(move |(words, _)| {
            words.iter().fold(0, |count, word| count + u32::from(passes(word))) != 0
        });
        let found = stretches
            .flat_map(|(words, first)| words.iter().zip(first..))
            .filter(move |(word, _)| passes(word));
        found.map(|(_, index)| function.range.start + 4 * index)
    })
}
