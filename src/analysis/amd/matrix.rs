//! CDNA: the wait states after a matrix instruction. The numbers are those of LLVM's GCNHazardRecognizer.

use super::pipeline::{Class, Unit};
use super::wait_states::{Chip, Pair, is_source, traits};
use crate::analysis::facts::Access;
use crate::analysis::registers::Span;

impl Pair<'_> {
    /// CDNA1 has its results in AGPRs alone, which only two moves can reach.
    pub(super) fn on_cdna1(&mut self, result: Span) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        let addend = self.consumer.reads().find(|access| second.is_addend(access));
        let addend = addend.map(|access| access.operand);
        let [as_addend, as_factor] = match (first.unit, first.class) {
            (Unit::Matrix, _) => [if second.addend == Some(result) { 0 } else { 2 }, 4],
            (_, Class::AccWrite) => [1, 3],
            _ => return,
        };
        match second.class {
            _ if second.unit == Unit::Matrix => {
                self.on(result, as_addend, "read as the addend", |access| {
                    is_source(access) && Some(access.operand) == addend
                });
                self.on(result, as_factor, "read as a factor", |access| {
                    is_source(access) && Some(access.operand) != addend
                });
            }
            Class::AccRead if first.unit == Unit::Matrix => {
                self.on(result, first.passes + 2, "read", is_source)
            }
            Class::AccRead => self.on(result, 3, "read", is_source),
            Class::AccWrite if first.unit == Unit::Matrix => {
                self.on(result, first.passes - 1, "overwritten", Access::writes)
            }
            _ => {}
        }
    }

    /// When a matrix result can be read as a factor, or by a vector instruction.
    fn matrix_latency(&self) -> u8 {
        let first = traits(self.producer);
        match first.class {
            Class::Dgemm if first.passes == 4 => 6,
            Class::Sgemm if self.chip >= Chip::Cdna3 => first.passes + 2,
            Class::Xdl if self.chip == Chip::Cdna4 && first.passes > 2 => first.passes + 4,
            _ => first.passes + 3,
        }
    }

    pub(super) fn after_matrix_result(&mut self, result: Span) {
        let (first, latency) = (traits(self.producer), self.matrix_latency());
        let is_double = first.class == Class::Dgemm;
        let to_read = match traits(self.consumer).unit {
            Unit::Memory | Unit::Share if is_double && first.passes == 4 => 9,
            Unit::Memory | Unit::Share if is_double => 18,
            _ => latency,
        };
        self.on(result, to_read, "read", Access::reads);
        let to_write = if is_double { latency.min(11) } else { latency };
        self.on(result, to_write, "overwritten", Access::writes);
    }

    pub(super) fn between_matrices(&mut self, result: Span) {
        let (first, second) = (traits(self.producer), traits(self.consumer));
        let is_factor = |access: &Access| access.reads() && !second.is_addend(access);
        self.on(result, self.matrix_latency(), "read as a factor", is_factor);
        let (passes, is_cdna2) = (first.passes, self.chip == Chip::Cdna2);
        let states = match (first.class, second.class) {
            // The very same registers are forwarded, except by the shortest instructions.
            (Class::Dgemm, Class::Dgemm) if second.addend == Some(result) => {
                if passes == 4 && second.passes == 4 { 4 } else { 0 }
            }
            _ if second.addend == Some(result) => 2 * u8::from(passes == 2 && !is_cdna2),
            (Class::Dgemm, Class::Xdl) => 0,
            (Class::Dgemm, Class::Sgemm) if is_cdna2 => 0,
            (Class::Dgemm, _) => passes + u8::from(passes > 4),
            (_, class) if is_cdna2 => passes + u8::from(class == Class::Dgemm),
            (Class::Sgemm, Class::Xdl) => 0,
            (Class::Sgemm, _) => passes,
            (_, class) => {
                passes
                    + 1
                    + u8::from(self.chip == Chip::Cdna4 && (passes > 2 || class == Class::Xdl))
            }
        };
        let is_addend = |access: &Access| access.reads() && second.is_addend(access);
        self.on(result, states, "read as the addend", is_addend);
    }
}
