//! The registers and barriers that a function needs, with those of the functions that it calls.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::amd::idioms::PcRelative;
use super::facts::Flow;
use super::program::Program;
use super::{Analyzer, Routine};
use crate::container::{CodeObject, Referent};

/// A function, by its section's index and its offset there.
type Site = (usize, usize);

/// One more than the highest number of something, and the instruction that first has that.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub count: u64,
    pub node: usize,
}

impl Peak {
    fn raise(&mut self, count: u64, node: usize) {
        if count > self.count {
            *self = Peak { count, node };
        }
    }
}

#[derive(Clone, Default)]
pub struct Usage {
    /// For each register file.
    pub registers: Vec<Peak>,
    pub barriers: Peak,
    /// The most registers that the code asks for while it runs.
    pub requested: Option<u64>,
    /// The functions that it names, if it makes a call, each with the instruction that does.
    callees: Vec<(Site, usize)>,
}

impl Usage {
    pub fn of(program: &Program) -> Usage {
        Usage::of_nodes(program, &program.graph.live, program.first_call_out())
    }

    /// Counts the instructions that cannot run too.
    pub fn of_all(program: &Program) -> Usage {
        let all = 0..program.nodes.len();
        Usage::of_nodes(
            program,
            std::slice::from_ref(&all),
            all.clone().find(|&node| program.calls_out(node)),
        )
    }

    fn of_nodes(program: &Program, runs: &[Range<usize>], first_call: Option<usize>) -> Usage {
        let files = program.files.all();
        let mut usage = Usage { registers: vec![Peak::default(); files.len()], ..Usage::default() };
        let mut is_counted = vec![false; program.nodes.shared.len()];
        let ids = runs.iter().flat_map(|run| run.clone().zip(&program.nodes.ids[run.clone()]));
        let firsts = ids.filter(|&(_, &id)| !std::mem::replace(&mut is_counted[id as usize], true));
        firsts.for_each(|(index, _)| {
            let facts = program.nodes.facts(index);
            for access in &facts.accesses {
                let file = usize::from(access.file);
                usage.registers[file]
                    .raise((access.span.end - files[file].span.start).into(), index);
            }
            if let Some(barrier) = facts.traits.sass.named_barrier {
                usage.barriers.raise(u64::from(barrier) + 1, index);
            }
            if facts.traits.sets_register_count {
                usage.requested =
                    usage.requested.max(Some(facts.immediate.map_or(u64::MAX, i64::cast_unsigned)));
            }
        });
        if let Some((object, call)) = program.routine.object.zip(first_call) {
            usage.callees = named_functions(program, object, call);
        }
        usage
    }
}

/// Taking a function's address looks the same as calling it, and so counts too.
fn named_functions(program: &Program, object: &CodeObject, call: usize) -> Vec<(Site, usize)> {
    let routine = program.routine;
    let relocations = routine.relocations().iter();
    let relocated = relocations.filter_map(|found| object.function_named(&found.symbol.name));
    let mut found: Vec<(Site, usize)> = relocated.map(|site| (site, call)).collect();
    for (index, node) in program.reachable() {
        let counted = || PcRelative::at(routine, &program.nodes, index)?.address;
        let called = (node.facts.flow == Flow::Call).then(|| program.nodes.target(index)).flatten();
        let Some(address) = called.or_else(counted) else { continue };
        if let Some(Referent::Symbol(name, 0) | Referent::Pointer(name)) =
            object.referent(address).filter(|_| routine.section.address != 0)
        {
            found.extend(object.function_named(name).map(|site| (site, index)));
        }
    }
    found.extend(routine.section.callees.iter().map(|&section| ((section, 0), call)));
    found
}

fn routine_at<'a>(object: &'a CodeObject<'a>, (index, start): Site) -> Option<Routine<'a>> {
    let at = object.sections.binary_search_by_key(&index, |section| section.index).ok()?;
    let section = &object.sections[at];
    let at = section.functions.binary_search_by_key(&start, |own| own.range.start).ok()?;
    let (function, range) = (Some(&section.functions[at]), section.functions[at].range.clone());
    Some(Routine { object: Some(object), section, function, range })
}

impl Analyzer<'_> {
    /// What the functions need that a function may reach by calls, each with its name and the first call.
    pub(super) fn usage_of_callees(
        &mut self,
        routine: &Routine,
        own: &Usage,
    ) -> Vec<(String, usize, Arc<Usage>)> {
        let Some(object) = routine.object else { return Vec::new() };
        let mut seen = FxHashSet::from_iter([(routine.section.index, routine.range.start)]);
        let (mut work, mut found) = (own.callees.clone(), Vec::new());
        while let Some((site, call)) = work.pop() {
            let Some(callee) = routine_at(object, site) else { continue };
            if callee.is_kernel() || !seen.insert(site) {
                continue;
            }
            let code = &callee.section.bytes[callee.range.clone()];
            let key = FxBuildHasher.hash_one((object.bytes.len(), site, code));
            if !self.callees.contains_key(&key) {
                let usage = Arc::new(Usage::of(&self.program(&callee)));
                self.callees.insert(key, usage);
            }
            let usage = self.callees[&key].clone();
            work.extend(usage.callees.iter().map(|&(site, _)| (site, call)));
            found.push((callee.name().into(), call, usage));
        }
        found
    }
}
