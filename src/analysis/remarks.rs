//! What a listing says beside an instruction that its text does not: that it is a spill, or what an address names.
//!
//! Only the few instructions concerned are decoded, so that a listing keeps its speed.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::facts::Depth;
use super::program::Node;
use super::registers::amd;
use super::{Analyzer, Routine};
use crate::container::{CodeObject, CodeSection, Function, Referent, demangle, printable};
use crate::family::Family;
use crate::spec::Cube;

/// By the section's index and the instruction's offset.
pub type Remark = ((usize, usize), String);

/// A cubin marks its spills. On AMD they are the scratch accesses at fixed places, in a kernel that reports spills.
pub(super) fn is_spill(routine: &Routine, node: &Node, has_spills: bool) -> bool {
    let vectors = || node.facts.reads().filter(|access| access.span.overlaps(amd::VECTOR)).count();
    routine.section.spills.binary_search(&(node.offset as u64)).is_ok()
        || has_spills
            && node.facts.touches_scratch
            && vectors() == usize::from(node.facts.is("store"))
}

fn named(name: &str) -> String {
    printable(demangle(name).as_deref().unwrap_or(name)).into_owned()
}

fn describe(object: &CodeObject, address: u64) -> Option<String> {
    Some(match object.referent(address)? {
        Referent::Symbol(name, 0) => format!("<{}>", named(name)),
        Referent::Symbol(name, offset) => format!("<{}+{offset:#x}>", named(name)),
        Referent::Pointer(name) => format!("<address of {}>", named(name)),
        Referent::Unnamed(section, _) => format!("<{address:#x} in {}>", printable(section)),
    })
}

impl Analyzer<'_> {
    /// In order, for the functions that `only` accepts.
    pub fn remarks(
        &mut self,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
    ) -> Vec<Remark> {
        let functions = || object.sections.iter().flat_map(|section| &section.functions);
        let kernels = functions()
            .any(|function| function.has_scratch)
            .then(|| object.kernels().ok())
            .flatten()
            .unwrap_or_default();
        let spilling: FxHashSet<&str> = kernels
            .iter()
            .filter(|kernel| kernel.spilled_registers > Some(0))
            .map(|kernel| &*kernel.name)
            .collect();
        let pc_getters = if self.target.family() == Family::Amd {
            self.forms_tagged("gets-pc")
        } else {
            Vec::new()
        };
        let mut remarks = Vec::new();
        for section in &object.sections {
            let part = |range: Range<usize>, function| Routine {
                object: Some(object),
                section,
                function,
                range: range.start..range.end.min(section.bytes.len()),
            };
            for &offset in &section.spills {
                self.mark_spills(
                    &part(offset as usize..offset as usize + 16, None),
                    false,
                    &mut remarks,
                );
            }
            for function in section.functions.iter().filter(|function| only(function)) {
                if function.has_scratch && spilling.contains(&*function.name) {
                    self.mark_spills(
                        &part(function.range.clone(), Some(function)),
                        true,
                        &mut remarks,
                    );
                }
                for start in
                    candidates(section, function, &pc_getters).filter(|_| !object.relocatable)
                {
                    let found = self.pc_relative(section, start);
                    remarks.extend(found.and_then(|found| {
                        Some(((section.index, found.adds[0]), describe(object, found.address?)?))
                    }));
                }
            }
        }
        if self.target.family() == Family::Nvidia {
            self.name_pointers(object, only, &mut remarks);
        }
        remarks.sort();
        remarks
    }

    fn mark_spills(&mut self, routine: &Routine, has_spills: bool, remarks: &mut Vec<Remark>) {
        let nodes = self.nodes(routine, Depth::Outline);
        let spills = nodes.iter().filter(|node| is_spill(routine, node, has_spills));
        // A cubin also marks moves between the two register files, and says which way those go.
        let word = |node: &Node| {
            [("store", "spill"), ("load", "refill")]
                .into_iter()
                .find(|(kind, _)| node.facts.is(kind))
        };
        remarks.extend(
            spills.filter_map(|node| {
                Some(((routine.section.index, node.offset), word(node)?.1.into()))
            }),
        );
    }

    /// A linked cubin loads the address of a function or a table from a constant bank.
    fn name_pointers(
        &mut self,
        object: &CodeObject,
        only: &dyn Fn(&Function) -> bool,
        remarks: &mut Vec<Remark>,
    ) {
        /// The low bit and the width of a constant's bank, in every instruction that has one.
        const BANK: (u32, u32) = (54, 5);
        let pointers = object.bank_pointers();
        let banks = pointers.iter().fold(0u32, |banks, ((bank, _), _)| banks | 1 << (bank % 32));
        let functions = object
            .sections
            .iter()
            .filter(|_| banks != 0)
            .filter(|section| section.functions.iter().any(only));
        for section in functions {
            let words = section.bytes.as_chunks::<16>().0.iter().zip((0..).step_by(16));
            let may_load = |bytes: &[u8; 16]| {
                banks >> (u128::from_le_bytes(*bytes) >> BANK.0 & ((1 << BANK.1) - 1)) & 1 == 1
            };
            for (_, offset) in words.filter(|(bytes, _)| may_load(bytes)) {
                self.printer.decode(section.bytes, offset, 0, &mut self.decoded);
                let constants = self
                    .decoded
                    .operands()
                    .filter(|operand| operand.name() == Some("c") && operand.registers.is_empty());
                let mut places = constants.filter_map(|operand| {
                    Some((
                        operand.terms.get(1)?.number()? as u8,
                        operand.terms.last()?.number().unwrap_or(0) as u64,
                    ))
                });
                let found = places.find_map(|place| {
                    pointers.binary_search_by_key(&place, |(place, _)| *place).ok()
                });
                remarks.extend(found.map(|at| {
                    ((section.index, offset), format!("<address of {}>", named(&pointers[at].1)))
                }));
            }
        }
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
        let found = words
            .iter()
            .enumerate()
            .filter(move |(_, word)| u32::from_le_bytes(**word) & mask == value);
        found.map(|(index, _)| function.range.start + 4 * index)
    })
}
