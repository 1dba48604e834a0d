//! Keeps what gets faster as it is used, so that the objects and functions of one file share what it has learned.

use std::sync::Mutex;

use crate::analysis::Analyzer;
use crate::codec::Syntax;
use crate::family::Target;
use crate::listing::Lister;
use crate::threads::lock;

self_cell::self_cell!(
    struct KeptAnalyzer {
        owner: Target,
        #[not_covariant]
        dependent: Analyzer,
    }
);

self_cell::self_cell!(
    /// With its syntax and its count of threads.
    struct KeptLister {
        owner: (Target, Syntax, usize),
        #[not_covariant]
        dependent: Lister,
    }
);

/// A tool is out of its list while a thread uses it.
#[derive(Default)]
pub struct Tools {
    analyzers: Mutex<Vec<KeptAnalyzer>>,
    listers: Mutex<Vec<KeptLister>>,
}

fn is_same(one: &Target, other: &Target) -> bool {
    one.name() == other.name() && one.is_wave64() == other.is_wave64() && one.is_same_isa(other)
}

impl Tools {
    pub fn clear(&self) {
        lock(&self.analyzers).clear();
        lock(&self.listers).clear();
    }

    pub fn analyse<T>(&self, target: &Target, work: impl FnOnce(&mut Analyzer) -> T) -> T {
        let mut idle = lock(&self.analyzers);
        // A fat file has many targets, so those that wait their turn keep only a little.
        idle.retain(|kept| {
            kept.with_dependent(|own, tool| is_same(own, target) || !tool.is_heavy())
        });
        let found = idle.iter().rposition(|kept| is_same(kept.borrow_owner(), target));
        let found = found.map(|at| idle.remove(at));
        drop(idle);
        let mut kept =
            found.unwrap_or_else(|| KeptAnalyzer::new(target.clone(), |own| Analyzer::new(own)));
        let result = kept.with_dependent_mut(|_, analyzer| work(analyzer));
        lock(&self.analyzers).push(kept);
        result
    }

    pub fn list<T>(
        &self,
        target: &Target,
        syntax: Syntax,
        jobs: usize,
        work: impl FnOnce(&mut Lister) -> T,
    ) -> T {
        let fits = |kept: &mut KeptLister| {
            let (own, own_syntax, own_jobs) = kept.borrow_owner();
            (*own_syntax, *own_jobs) == (syntax, jobs) && is_same(own, target)
        };
        let found = lock(&self.listers).extract_if(.., fits).next();
        let mut kept = found.unwrap_or_else(|| {
            KeptLister::new((target.clone(), syntax, jobs), |own| Lister::new(&own.0, syntax, jobs))
        });
        let result = kept.with_dependent_mut(|_, lister| work(lister));
        lock(&self.listers).push(kept);
        result
    }
}
