//! Registers and barriers that a kernel was not given, in its own code or in a function that it calls.

use std::sync::Arc;

use super::{Draft, Drafts, Figure, Repair};
use crate::analysis::amd::kernel::check_counts;
use crate::analysis::conventions::{Budget, Examined};
use crate::analysis::registers::Span;
use crate::analysis::usage::{Peak, Usage};

pub struct Counts<'a> {
    pub examined: Examined<'a>,
    pub own: &'a Usage,
    /// Each with its name, and the call that leads to it.
    pub callees: &'a [(String, usize, Arc<Usage>)],
}

impl Counts<'_> {
    /// The most of something that is used, and the callee that does, unless the function itself uses as much.
    fn peak(&self, of: impl Fn(&Usage) -> Peak) -> (Peak, Option<&str>) {
        let called = self
            .callees
            .iter()
            .map(|(name, call, usage)| (Peak { node: *call, ..of(usage) }, Some(name.as_str())));
        called.chain([(of(self.own), None)]).max_by_key(|(peak, _)| peak.count).unwrap_or_default()
    }

    fn registers(&self, name: &str) -> (Peak, Option<&str>) {
        let file = self.examined.program.files.all().iter().position(|file| &*file.name == name);
        self.peak(|usage| file.map(|file| usage.registers[file]).unwrap_or_default())
    }

    pub fn check(&self, drafts: &mut Drafts) {
        let Examined { program, kernel, .. } = self.examined;
        for (resource, budget) in (0..).zip(program.conventions.budgets(self.examined, self.own)) {
            let Budget { file: name, declared: count, .. } = budget;
            let (Peak { count: used, node }, callee) = self.registers(name);
            let needed = (budget.needed)(used);
            let Some(file) = program.files.named(name).filter(|_| used > 0 && needed > count)
            else {
                continue;
            };
            let highest = program.files.name(Span::single(file.span.start + used as u16 - 1));
            let (subject, repair) = match callee {
                Some(callee) => (
                    format!("{highest}, which `{}` uses,", callee.escape_debug()),
                    Repair::Follow as fn(_, _) -> _,
                ),
                None => (highest, Repair::Raise as fn(_, _) -> _),
            };
            let message = format!("{subject} is beyond the {count} registers that are declared");
            let draft = Draft::at("register-count", node, message, (budget.fix)(needed));
            let repair = budget.can_raise.then(|| repair(Figure::Registers(name), needed));
            drafts.keep(Draft { repair, ..draft }, resource, Some(0));
        }
        let Some(kernel) = kernel else { return };
        let (Peak { count: needed, node }, _) = self.peak(|usage| usage.barriers);
        if let Some(count) = kernel.barriers.filter(|&count| count < needed) {
            let message = format!("barrier {} is beyond the {count} that are declared", needed - 1);
            let draft =
                Draft::at("barrier-count", node, message, format!("declare at least {needed}"));
            drafts.add(draft.repaired_by(Repair::Follow(Figure::Barriers, needed)));
        }
        check_counts(kernel, |name| self.registers(name).0.count, drafts);
    }
}
