//! How many waves and blocks of a kernel fit on the chip at once, and what keeps out more.
//!
//! A *unit* is an SM, a CU or a workgroup processor. The chips' figures are in the specs.

use serde::Serialize;

use crate::container::Kernel;
use crate::family::Target;

/// The block that is assumed for a kernel that says nothing of its own.
const USUAL_BLOCK: u64 = 256;

/// How many waves and blocks of a kernel run at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// For each SIMD, or each of an SM's four schedulers.
    pub waves: u64,
    /// What the chip has room for.
    pub most_waves: u64,
    /// For each SM, CU or workgroup processor.
    pub blocks: u64,
    /// The size of block that this is for.
    pub threads: u64,
    /// `shared memory`, `registers`, `scalar registers`, `barriers`, `blocks` or `waves`.
    pub limit: &'static str,
    /// How many fewer of each it would take to fit more, where that can be done.
    #[serde(serialize_with = "super::stats::as_map")]
    pub to_raise: Vec<(&'static str, u64)>,
}

#[derive(Clone, Copy)]
struct Demand {
    threads: u64,
    shared: u64,
    registers: u64,
    scalars: u64,
    barriers: u64,
}

struct Unit {
    simds: u64,
    waves: u64,
    lanes: u64,
    blocks: u64,
    barriers: Option<u64>,
    /// Each with its granule.
    registers: (u64, u64),
    shared: (u64, u64),
    /// The most SGPRs with which 10, 9 and 8 waves fit.
    scalar_steps: Vec<u64>,
    /// AMD's compiler counts waves on a SIMD even where they make up no whole block.
    counts_waves: bool,
}

impl Unit {
    fn of(target: &Target, kernel: &Kernel) -> Option<Unit> {
        let (figure, lanes) = (
            |name| target.figure(name).filter(|&figure| figure > 0),
            u64::from(kernel.wave_size).max(1),
        );
        let directives = kernel
            .descriptor
            .map(|(descriptor, id)| descriptor.directives(&id))
            .unwrap_or_default();
        let halves =
            1 + u64::from(directives.contains(&(".amdhsa_workgroup_processor_mode".into(), 0)));
        let wider = (lanes / figure("lanes").unwrap_or(32)).max(1);
        Some(Unit {
            simds: figure("simds")?.div_ceil(halves),
            waves: figure("waves")?,
            lanes,
            blocks: figure("blocks-per-unit")? / halves,
            barriers: figure("barriers-per-unit"),
            registers: (figure("registers")? / wider, figure("register-granule")?.div_ceil(wider)),
            shared: (figure("shared-per-unit")? / halves, figure("shared-granule")?),
            scalar_steps: target
                .property("scalar-waves")
                .unwrap_or("")
                .split('/')
                .filter_map(|step| step.parse().ok())
                .collect(),
            counts_waves: target.property("counts-waves").is_some(),
        })
    }

    /// The waves of a unit that each resource has room for.
    fn room(&self, demand: Demand) -> [(&'static str, u64); 6] {
        let in_block = demand.threads.div_ceil(self.lanes).max(1);
        let fit = |(all, granule): (u64, u64), each: u64| {
            all / each.max(1).checked_next_multiple_of(granule).unwrap_or(u64::MAX)
        };
        let whole =
            |waves: u64| if self.counts_waves { waves } else { waves / in_block * in_block };
        let scalar_waves = 10
            - self.scalar_steps.iter().filter(|&&most| demand.scalars > most).count().min(10)
                as u64;
        let unlimited = |is_so: bool, blocks: u64| {
            if is_so { u64::MAX } else { blocks.saturating_mul(in_block) }
        };
        [
            ("waves", self.waves * self.simds / in_block * in_block),
            ("blocks", unlimited(self.counts_waves && in_block == 1, self.blocks)),
            ("shared memory", unlimited(demand.shared == 0, fit(self.shared, demand.shared))),
            ("registers", whole(fit(self.registers, demand.registers) * self.simds)),
            (
                "scalar registers",
                if self.scalar_steps.is_empty() { u64::MAX } else { scalar_waves * self.simds },
            ),
            (
                "barriers",
                unlimited(
                    self.barriers.is_none() || demand.barriers == 0,
                    self.barriers.unwrap_or(0) / demand.barriers.max(1),
                ),
            ),
        ]
    }

    fn fitting(&self, demand: Demand) -> (&'static str, u64) {
        self.room(demand).into_iter().min_by_key(|&(_, waves)| waves).unwrap_or_default()
    }

    /// The figure that is reported, which more room need not raise at once.
    fn score(&self, waves: u64) -> u64 {
        if self.counts_waves { waves.div_ceil(self.simds) } else { waves }
    }

    /// What each resource that keeps more waves out must fall by. Nothing if one of those can't be changed.
    fn to_raise(&self, demand: Demand, used_registers: u64) -> Option<Vec<(&'static str, u64)>> {
        let now = self.score(self.fitting(demand).1);
        let is_tight = |name, demand| {
            self.room(demand).iter().any(|&(own, waves)| own == name && self.score(waves) <= now)
        };
        let tight = self.room(demand).into_iter().filter(|&(_, waves)| self.score(waves) <= now);
        // The room that a resource has depends on no other, so all may be set at once.
        let with = |each| Demand { shared: each, registers: each, scalars: each, ..demand };
        let less = |(name, _): (&'static str, u64)| {
            let (amount, (most, granule), used) = match name {
                "shared memory" => (demand.shared, self.shared, demand.shared),
                "registers" => (demand.registers, self.registers, used_registers),
                "scalar registers" => (demand.scalars, (128, 1), demand.scalars),
                _ => return None,
            };
            let mut amounts = (1..=amount.min(most) / granule).rev().map(|steps| steps * granule);
            let enough = amounts.find(|&lower| !is_tight(name, with(lower)))?;
            Some((name, used.saturating_sub(enough)))
        };
        let all: Option<Vec<_>> = tight.map(less).collect();
        Some(all?.into_iter().filter(|&(_, less)| less > 0).collect())
    }
}

impl Kernel {
    /// Its occupancy with blocks of `threads`, and `shared` bytes of dynamic shared memory. Without `threads`, the
    /// kernel's own bounds decide. Nothing if the target's spec lacks the figures.
    pub fn occupancy(
        &self,
        target: &Target,
        threads: Option<u64>,
        shared: u64,
    ) -> Option<Occupancy> {
        let unit = Unit::of(target, self)?;
        let reserved = target.figure("shared-reserved").unwrap_or(0);
        let fixed = match target.property("shared-has-reserve") {
            Some(_) => self.shared_memory.max(reserved),
            None => self.shared_memory.saturating_add(reserved),
        };
        let granted =
            self.descriptor.map(|(descriptor, id)| descriptor.vgprs(&id)).or(self.registers)?;
        let demand = |threads| Demand {
            threads,
            shared: fixed.saturating_add(shared),
            registers: granted,
            scalars: self.scalar_registers.unwrap_or(0),
            barriers: self.barriers.unwrap_or(0),
        };
        let most = self.max_threads.unwrap_or(USUAL_BLOCK).clamp(1, 1024);
        // As clang does, an AMD kernel counts with the best size of block that it allows.
        let sizes = (1..=most.div_ceil(unit.lanes)).map(|waves| most.min(waves * unit.lanes));
        let best = || sizes.max_by_key(|&threads| unit.score(unit.fitting(demand(threads)).1));
        let is_free = threads.is_none() && self.required_block.is_none() && unit.counts_waves;
        let demand = demand(is_free.then(best).flatten().or(threads).unwrap_or(most));
        let (limit, waves) = unit.fitting(demand);
        Some(Occupancy {
            waves: waves.div_ceil(unit.simds),
            most_waves: unit.waves,
            blocks: waves / demand.threads.div_ceil(unit.lanes).max(1),
            threads: demand.threads,
            limit,
            to_raise: unit.to_raise(demand, self.registers.unwrap_or(granted)).unwrap_or_default(),
        })
    }
}
