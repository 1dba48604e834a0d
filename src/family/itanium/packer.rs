//! Packs instructions into a bundle, in order.
//!
//! The template stays open as long as it can: each instruction and stop rules some out, and one is
//! chosen only at the end. Slots that are passed over hold no-ops.

use super::bundle::{Bundle, Template, Templates, Unit};
use super::slot::{Encodings, SlotEncoder};

/// Where an instruction may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Anywhere,
    LastSlot,
    /// With a stop straight after it.
    BeforeStop,
}

#[derive(Clone, Copy)]
pub struct Packer {
    templates: Templates,
    slots: [Encodings; 3],
    /// The first slot that is still free.
    next: usize,
    /// Whether a stop is wanted after the last instruction.
    stop: bool,
}

impl Packer {
    pub fn new(templates: Templates) -> Packer {
        Packer { templates, slots: Default::default(), next: 0, stop: false }
    }

    pub fn is_empty(&self) -> bool {
        self.next == 0
    }

    /// How many slots are taken or passed over.
    pub fn used(&self) -> usize {
        self.next
    }

    pub fn is_full(&self) -> bool {
        self.next == 3
    }

    /// The unit of the next slot, if the templates agree on it.
    pub fn next_unit(&self) -> Option<Unit> {
        let slot = Some(self.next).filter(|_| !self.is_full())?;
        let mut units = self.templates.iter().map(|template| template.unit(slot));
        units.next().filter(|&first| units.all(|unit| unit == first))
    }

    /// Ends the instruction group after the last instruction.
    pub fn stop(&mut self) {
        self.stop = true;
    }

    /// Whether a template has the stop that is wanted, and no other, before `slot`.
    fn stops_agree(&self, template: Template, slot: usize) -> bool {
        let stops = (self.next.saturating_sub(1)..slot).filter(|&at| template.stops_after(at));
        stops.count() == usize::from(self.stop)
    }

    /// Puts an instruction in the first slot that can take it, and returns that slot.
    pub fn place(&mut self, encodings: &Encodings, position: Position) -> Option<usize> {
        (self.next..3).find(|&slot| self.try_slot(slot, encodings, position))
    }

    fn try_slot(&mut self, slot: usize, encodings: &Encodings, position: Position) -> bool {
        let suits = |template: Template| {
            let unit = template.unit(slot);
            let well_placed = match position {
                Position::Anywhere => true,
                Position::LastSlot => unit.after(slot) == 3,
                Position::BeforeStop => template.stops_after(unit.after(slot) - 1),
            };
            let starts_here = unit != Unit::X || slot == 1;
            encodings.on(unit).is_some()
                && starts_here
                && well_placed
                && self.stops_agree(template, slot)
        };
        let suitable = self.templates.keep(suits);
        let is_long = |template: Template| template.unit(slot) == Unit::X;
        // What has a short form too, such as a bare `nop`, takes one slot if it can.
        let short = suitable.keep(|template| !is_long(template)).unless_empty();
        let Some(templates) = short.or(suitable.unless_empty()) else { return false };
        self.templates = templates;
        self.slots[slot] = *encodings;
        self.next = if short.is_some() { slot + 1 } else { 3 };
        self.stop = position == Position::BeforeStop;
        true
    }

    /// Why [`Packer::place`] found no slot.
    pub fn refusal(&self, encodings: &Encodings, position: Position) -> String {
        let units: Vec<_> = encodings.units().map(|unit| format!("{unit:?}")).collect();
        let without_stop = Packer { stop: false, ..*self }.place(encodings, position);
        match without_stop {
            _ if self.is_full() => "the bundle is full".into(),
            Some(_) => "the bundle's template has no stop before this instruction".into(),
            None if position == Position::LastSlot => {
                "this must stand in the last slot, as a B slot".into()
            }
            None => format!("the bundle has no {} slot left for this", units.join(" or ")),
        }
    }

    /// Chooses the template. A last stop goes at the end, where no no-op can follow it.
    pub fn finish(&self, encoder: &mut SlotEncoder) -> Bundle {
        let agreeing = self.templates.keep(|template| self.stops_agree(template, 3));
        let at_end = agreeing.keep(|template| template.stops_after(2) == self.stop);
        let mut choices = at_end.iter().chain(agreeing.iter()).chain(self.templates.iter());
        let template = choices.next().expect("a packer never rules out its last template");
        let (mut bundle, mut slot) = (Bundle::empty(template), 0);
        while slot < 3 {
            let unit = template.unit(slot);
            let bits = self.slots[slot].on(unit).unwrap_or_else(|| encoder.filler(unit));
            bundle = bundle.with_instruction(slot, bits);
            slot = unit.after(slot);
        }
        bundle
    }
}
