//! Checks that no kernel uses more registers than it declares.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::elf::STT_FUNC;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Assembler;
use super::diagnostic::{Origin, Outcome, Problem};
use super::fixup::Fixup;
use super::section::{Section, SectionId};
use super::value::{Base, Value};
use crate::codec::{Syntax, Text};
use crate::family::{Disassembler, Family};

/// The register files that kernels declare, as the specs name them.
const FILES: [&str; 4] = ["v", "s", "a", "R"];

/// What one kernel declares.
pub struct Budget {
    pub entry: Value,
    pub limits: Vec<Limit>,
}

pub struct Limit {
    pub file: &'static str,
    /// The directive that states it.
    pub field: &'static str,
    pub declared: u64,
    /// How many of those are not for this file.
    pub reserved: u64,
    pub origin: Origin,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// By file: one more than the highest register, and the offset of its first use.
    highest: [(u32, usize); FILES.len()],
    /// By file: the same, counting only the first register of each operand.
    named: [u32; FILES.len()],
    /// The most registers that the code asks for while it runs.
    requested: u64,
    calls: bool,
}

fn file_index(file: &str) -> Option<usize> {
    FILES.iter().position(|known| known.eq_ignore_ascii_case(file))
}

impl Usage {
    pub fn count(&self, file: &str) -> u32 {
        file_index(file).map_or(0, |file| self.highest[file].0)
    }

    fn add(&mut self, other: &Usage, offset: usize) {
        for (own, &(count, _)) in self.highest.iter_mut().zip(&other.highest) {
            if count > own.0 {
                *own = (count, offset);
            }
        }
        self.named = std::array::from_fn(|file| self.named[file].max(other.named[file]));
        self.requested = self.requested.max(other.requested);
        self.calls |= other.calls;
    }
}

pub struct Scanner<'t> {
    disassembler: Disassembler<'t>,
    text: Text,
    /// By the bytes of an instruction, since code repeats itself.
    known: FxHashMap<Box<[u8]>, Usage>,
}

impl Scanner<'_> {
    pub fn usage(&mut self, section: &Section, range: Range<usize>) -> Usage {
        let (code, mut offset, mut total) =
            (&section.bytes[..range.end], range.start, Usage::default());
        while offset < code.len() {
            self.text.clear();
            let bytes =
                &code[offset..][..self.disassembler.print(code, offset, 0, &mut self.text).len];
            match self.known.get(bytes) {
                Some(usage) => total.add(usage, offset),
                None => {
                    let usage = self.of_instruction(bytes);
                    total.add(&usage, offset);
                    self.known.insert(bytes.into(), usage);
                }
            }
            offset += bytes.len();
        }
        total
    }

    fn of_instruction(&mut self, bytes: &[u8]) -> Usage {
        let instruction = self.disassembler.decoded(bytes, 0, 0);
        let mut usage =
            Usage { calls: instruction.tag("flow") == Some("call"), ..Usage::default() };
        for register in instruction.reads().chain(instruction.writes()) {
            if let Some((file, first)) = file_index(&register.file).zip(register.first) {
                usage.highest[file].0 = usage.highest[file].0.max(first + register.count);
                usage.named[file] = usage.named[file].max(first + 1);
            }
        }
        // With this one, a warp takes registers that others of its block have given up.
        if instruction.tag("sets-register-count").is_some() {
            usage.requested = instruction.immediate().map_or(255, i64::cast_unsigned);
        }
        usage
    }
}

type Spot = (SectionId, usize);

impl<'a> Assembler<'a> {
    pub(super) fn register_scanner(&self) -> Outcome<Scanner<'a>> {
        let disassembler = Disassembler::new(self.machine()?.target(), Syntax::Vendor);
        Ok(Scanner { disassembler, text: Text::default(), known: FxHashMap::default() })
    }

    fn code_spot(&self, value: Value) -> Option<Spot> {
        let Base::Section(id) = value.base else { return None };
        let offset = usize::try_from(value.offset).ok()?;
        (self.sections[id].is_code() && offset < self.sections[id].bytes.len())
            .then_some((id, offset))
    }

    pub(super) fn check_budgets(&mut self) {
        let budgets = std::mem::take(&mut self.budgets);
        let Some(mut scanner) = self.register_scanner().ok().filter(|_| !budgets.is_empty()) else {
            return;
        };
        let typed = self.symbols.iter().filter(|(_, symbol)| symbol.attributes.kind == STT_FUNC);
        let typed = typed.filter_map(|(id, _)| self.symbol_value(id, 0).ok());
        let mut starts: BTreeSet<Spot> = typed
            .chain(self.function_starts.iter().copied())
            .filter_map(|value| self.code_spot(value))
            .collect();
        let entries: FxHashSet<Spot> =
            budgets.iter().filter_map(|budget| self.code_spot(budget.entry)).collect();
        if self.family == Family::Nvidia {
            for budget in &budgets {
                if self.code_spot(budget.entry).is_some_and(|entry| !starts.contains(&entry)) {
                    let message =
                        "a function must start its section: nothing can come before its label";
                    self.report(Problem::from(&budget.limits[0].origin, message));
                }
            }
            // The local functions in a section share its registers.
            starts.clear();
        }
        starts.extend(&entries);
        let usage: BTreeMap<Spot, Usage> = (starts.iter())
            .map(|&(id, start)| {
                let next = starts.range((id, start + 1)..=(id, usize::MAX)).next();
                let end = next.map_or(self.sections[id].bytes.len(), |&(_, end)| end);
                ((id, start), scanner.usage(&self.sections[id], start..end))
            })
            .collect();
        let callees = self.callees(&usage, &entries);
        for budget in &budgets {
            let Some(entry) = self.code_spot(budget.entry) else { continue };
            let (mut pending, mut seen) = (vec![entry], FxHashSet::from_iter([entry]));
            while let Some(function) = pending.pop() {
                let called = callees.get(&function).into_iter().flatten().copied();
                pending.extend(called.filter(|&callee| seen.insert(callee)));
                for limit in &budget.limits {
                    let Some(excess) =
                        self.excess(&mut scanner, function.0, &usage[&function], limit)
                    else {
                        continue;
                    };
                    if function == entry && self.is_beyond_doubt(&usage[&function], limit) {
                        self.report(Problem::from(&limit.origin, excess));
                    } else if function == entry {
                        self.warn(&limit.origin, &excess);
                    } else {
                        // Taking a function's address looks the same as calling it.
                        self.warn(
                            &limit.origin,
                            &format!("in a function that this kernel may call, {excess}"),
                        );
                    }
                }
            }
        }
    }

    /// For each function that makes calls, the functions that its code names.
    fn callees(
        &self,
        usage: &BTreeMap<Spot, Usage>,
        entries: &FxHashSet<Spot>,
    ) -> FxHashMap<Spot, Vec<Spot>> {
        let mut callees: FxHashMap<Spot, Vec<Spot>> = FxHashMap::default();
        for fixup @ Fixup { section, offset, .. } in &self.fixups {
            let caller = usage.range((*section, 0)..=(*section, *offset)).next_back();
            let Some((&caller, _)) = caller.filter(|(_, usage)| usage.calls) else { continue };
            let named = fixup.operands().into_iter().flat_map(|operand| operand.expr.symbols());
            let spots = named.filter_map(|id| self.code_spot(self.symbol_value(id, 0).ok()?));
            callees
                .entry(caller)
                .or_default()
                .extend(spots.filter(|spot| usage.contains_key(spot) && !entries.contains(spot)));
        }
        callees
    }

    /// SASS text does not show how wide an operand is, and the specs have only learned it. So the
    /// tail of an operand that reaches just into the reserved registers is not proof of a fault.
    fn is_beyond_doubt(&self, usage: &Usage, limit: &Limit) -> bool {
        let named = file_index(limit.file).map_or(0, |file| usage.named[file]);
        self.family != Family::Nvidia
            || u64::from(named) + limit.reserved > limit.declared
            || u64::from(usage.count(limit.file)) > limit.declared
    }

    /// What to say if `usage` is over the limit.
    fn excess(
        &self,
        scanner: &mut Scanner,
        id: SectionId,
        usage: &Usage,
        limit: &Limit,
    ) -> Option<String> {
        let (count, offset) = usage.highest[file_index(limit.file)?];
        let needed = u64::from(count) + limit.reserved;
        // The largest count that SASS can declare stands for all the registers.
        let needed = if self.family == Family::Nvidia { needed.min(255) } else { needed };
        if count == 0 || needed <= limit.declared.max(usage.requested) {
            return None;
        }
        let section = &self.sections[id];
        let instruction = scanner.disassembler.inspect(&section.bytes, offset, section.address);
        Some(format!(
            "`{}` at {:#x} uses register {}{}: raise `{}` to at least {needed}",
            instruction.text,
            instruction.address,
            limit.file,
            count - 1,
            limit.field,
        ))
    }
}
