//! Bundles, and the templates that shape them.

use super::slot::spec_word;
use crate::spec::Word;

pub const BUNDLE_LEN: usize = 16;
pub const SLOT_BITS: u32 = 41;
pub(super) const SLOT_MASK: u128 = (1 << SLOT_BITS) - 1;
const TEMPLATE_BITS: u32 = 5;

/// By a template's upper four bits. The lowest bit is the stop at the end.
const NAMES: [&str; 16] = [
    "MII", "MII", "MLX", "-3-", "MMI", "MMI", "MFI", "MMF", "MIB", "MBB", "-a-", "BBB", "MMB",
    "-d-", "MFB", "-f-",
];

/// What runs a slot, numbered as the spec sees it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unit {
    M,
    I,
    F,
    B,
    /// A long instruction, which takes slots 1 and 2.
    X,
    /// A slot of a reserved template, which holds no instruction.
    Reserved,
}

impl Unit {
    pub const ALL: [Unit; 6] = [Unit::M, Unit::I, Unit::F, Unit::B, Unit::X, Unit::Reserved];

    /// The slot after an instruction of this unit in `slot`.
    pub fn after(self, slot: usize) -> usize {
        if self == Unit::X { 3 } else { slot + 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Template(u8);

impl Template {
    /// What goes before a bundle's first slot. The last two bytes are no part of it.
    #[inline(always)]
    pub fn opening(self) -> [u8; 8] {
        self.shape().opening
    }

    #[inline(always)]
    pub fn unit(self, slot: usize) -> Unit {
        self.shape().units[slot]
    }

    #[inline(always)]
    pub fn stops_after(self, slot: usize) -> bool {
        self.shape().stops >> slot & 1 == 1
    }

    #[inline(always)]
    fn shape(self) -> &'static Shape {
        static SHAPES: [Shape; 32] = {
            let (mut all, mut template) = ([Shape::of(0); 32], 0);
            while template < 32 {
                all[template] = Shape::of(template);
                template += 1;
            }
            all
        };
        &SHAPES[usize::from(self.0 % 32)]
    }
}

/// What a template says, ready to be looked up.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Shape {
    opening: [u8; 8],
    units: [Unit; 3],
    /// A bit for each slot that a stop follows.
    stops: u8,
}

impl Shape {
    const fn of(template: usize) -> Shape {
        const fn unit(name: &[u8], slot: usize) -> Unit {
            match (name[0], name[slot]) {
                (b'-', _) => Unit::Reserved,
                (_, b'M') => Unit::M,
                (_, b'I') => Unit::I,
                (_, b'F') => Unit::F,
                (_, b'B') => Unit::B,
                _ => Unit::X,
            }
        }
        let (pair, name) = (template / 2, NAMES[template / 2].as_bytes());
        Shape {
            opening: [b'[', name[0], name[1], name[2], b']', b' ', 0, 0],
            units: [unit(name, 0), unit(name, 1), unit(name, 2)],
            stops: (pair == 5) as u8 | ((pair == 1) as u8) << 1 | (template as u8 & 1) << 2,
        }
    }
}

/// A set of templates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Templates(u32);

impl Templates {
    /// Those with this name, such as `MII`, in any letter case. They differ in their stops.
    pub fn named(name: &str) -> Option<Templates> {
        let pairs = NAMES.iter().enumerate().filter(|(_, known)| known.eq_ignore_ascii_case(name));
        Templates(pairs.map(|(pair, _)| 3 << (2 * pair)).sum()).unless_empty()
    }

    /// All that are not reserved.
    pub fn defined() -> Templates {
        Templates(u32::MAX).keep(|template| template.unit(0) != Unit::Reserved)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Template> {
        let rest = std::iter::successors(Some(self.0), |set| Some(set & set.wrapping_sub(1)));
        rest.take_while(|&set| set != 0).map(|set| Template(set.trailing_zeros() as u8))
    }

    pub(super) fn keep(self, test: impl Fn(Template) -> bool) -> Templates {
        Templates(self.iter().filter(|&template| test(template)).map(|kept| 1 << kept.0).sum())
    }

    pub(super) fn unless_empty(self) -> Option<Templates> {
        (self.0 != 0).then_some(self)
    }
}

#[derive(Clone, Copy)]
pub struct Bundle(u128);

impl Bundle {
    pub(super) fn empty(template: Template) -> Bundle {
        Bundle(template.0.into())
    }

    /// The bundle that `code` starts with, unless it is cut short.
    #[inline(always)]
    pub fn read(code: &[u8]) -> Option<Bundle> {
        code.first_chunk().map(|bytes| Bundle(u128::from_le_bytes(*bytes)))
    }

    pub fn to_bytes(self) -> [u8; BUNDLE_LEN] {
        self.0.to_le_bytes()
    }

    #[inline(always)]
    pub fn template(self) -> Template {
        Template(self.0 as u8 & ((1 << TEMPLATE_BITS) - 1))
    }

    #[must_use]
    pub fn with_final_stop(self) -> Bundle {
        Bundle(self.0 | 1)
    }

    /// The instruction in a slot. A long one has slot 2 as its low half and slot 1 as its high half.
    #[inline(always)]
    pub fn instruction(self, slot: usize) -> u128 {
        match self.template().unit(slot) {
            Unit::X => self.slot(1) << SLOT_BITS | self.slot(2),
            _ => self.slot(slot),
        }
    }

    /// What the spec sees of a slot.
    #[inline(always)]
    pub fn word(self, slot: usize) -> Word {
        spec_word(self.instruction(slot), self.template().unit(slot))
    }

    #[must_use]
    pub fn with_instruction(self, slot: usize, bits: u128) -> Bundle {
        match self.template().unit(slot) {
            Unit::X => self.with_slot(1, bits >> SLOT_BITS).with_slot(2, bits),
            _ => self.with_slot(slot, bits),
        }
    }

    #[inline(always)]
    pub fn slot(self, slot: usize) -> u128 {
        self.0 >> (TEMPLATE_BITS + SLOT_BITS * slot as u32) & SLOT_MASK
    }

    fn with_slot(self, slot: usize, bits: u128) -> Bundle {
        let shift = TEMPLATE_BITS + SLOT_BITS * slot as u32;
        Bundle(self.0 & !(SLOT_MASK << shift) | (bits & SLOT_MASK) << shift)
    }
}
