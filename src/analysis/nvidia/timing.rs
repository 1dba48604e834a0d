//! How many cycles SASS instructions need between them, from a spec's `timing` tables.
//!
//! Each pair has two bounds. Fewer cycles than `least` are surely too few, so `check` reports them. `safe`
//! cycles are surely enough, so the scheduler leaves them. A pair that was never seen has bounds far apart.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::facts::Access;
use crate::analysis::nvidia::registers as sass;
use crate::analysis::registers::Span;
use crate::family::{Decoded, Target};
use crate::spec::tables::Role;

/// The longest stall that one instruction can have.
pub const LONGEST_STALL: u8 = 15;
/// The files that have tables, by their names there.
pub const FILES: [(&str, Span); 4] = [
    ("R", sass::GENERAL),
    ("UR", sass::UNIFORM),
    ("P", sass::PREDICATES),
    ("UP", sass::UNIFORM_PREDICATES),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Order {
    ReadAfterWrite,
    WriteAfterWrite,
    WriteAfterRead,
}

impl Order {
    const ALL: [Order; 3] = [Order::ReadAfterWrite, Order::WriteAfterWrite, Order::WriteAfterRead];

    pub fn name(self) -> &'static str {
        ["read", "rewrite", "overwrite"][self as usize]
    }

    /// Of two accesses to one register, unless both only read.
    pub fn of(first_writes: bool, second_writes: bool) -> Option<Order> {
        match (first_writes, second_writes) {
            (true, false) => Some(Order::ReadAfterWrite),
            (true, true) => Some(Order::WriteAfterWrite),
            (false, true) => Some(Order::WriteAfterRead),
            (false, false) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub least: u8,
    pub safe: u8,
}

/// Sorts instructions into the classes that the tables speak of.
#[derive(Default)]
pub struct Classes(FxHashMap<Box<str>, Vec<Member>>);

/// The modifiers that put a mnemonic in a class, and that class.
type Member = (Vec<Box<str>>, Box<str>);

/// What the tables say of one pair of classes.
struct Pair {
    order: Order,
    file: usize,
    classes: [usize; 2],
    least: Option<u8>,
    safe: u8,
}

/// One read or write of some registers, and the class that the tables have for it.
pub struct Use<Class> {
    pub span: Span,
    /// An index into [`FILES`].
    pub file: u8,
    pub writes: bool,
    pub class: Class,
}

impl Classes {
    /// Each row is a class and its members.
    pub fn new<'r>(rows: impl Iterator<Item = &'r str>) -> Classes {
        let mut classes = Classes::default();
        for (class, members) in rows.filter_map(|row| row.split_once(' ')) {
            for mut words in members.split(' ').map(|member| member.split('.').map(Box::from)) {
                let mnemonic = words.next().unwrap_or_default();
                classes.0.entry(mnemonic).or_default().push((words.collect(), class.into()));
            }
        }
        classes
    }

    /// A class whose halves are timed apart ends with a slash.
    pub fn of<'a>(&'a self, instruction: &'a Decoded) -> Cow<'a, str> {
        let mnemonic = instruction.mnemonic().unwrap_or("");
        let mut members = self.0.get(mnemonic).into_iter().flatten();
        match members.find(|(modifiers, _)| modifiers.iter().all(|name| instruction.has(name))) {
            Some((_, class)) => Cow::Borrowed(class),
            None if instruction.tag("kind") == Some("matrix") => {
                // The shape and the type of the sum decide, and whether it is sparse.
                let is_telling = |name: &&str| {
                    name.starts_with(|c: char| c.is_ascii_digit())
                        || ["SP", "F16", "TF32"].contains(name)
                };
                let names =
                    instruction.modifiers().map(|modifier| &*modifier.name).filter(is_telling);
                names.fold(mnemonic.to_owned(), |class, name| class + "." + name).into()
            }
            None => mnemonic.into(),
        }
    }

    /// The uses of an instruction of this class, each with what `name` makes of its own class.
    pub fn uses<T>(
        class: &str,
        instruction: &Decoded,
        accesses: &[Access],
        name: impl Fn(&str) -> T,
    ) -> Vec<Use<T>> {
        let mut uses = Vec::with_capacity(accesses.len());
        let is_matrix = instruction.tag("kind") == Some("matrix");
        // Its result is waited for by an instruction, and not by cycles.
        let is_asynchronous = instruction.tag("warpgroup").is_some();
        let moves_predicates = instruction.tag("moves-predicates").is_some();
        for access in accesses {
            let span = access.span;
            let Some(file) = FILES.iter().position(|(_, file)| file.overlaps(span)) else {
                continue;
            };
            for writes in [false, true] {
                let mut add = |span, class: &str| {
                    uses.push(Use { span, file: file as u8, writes, class: name(class) })
                };
                match access.role {
                    _ if !(if writes { access.writes() } else { access.reads() }) => {}
                    _ if writes && is_asynchronous => {}
                    Role::Guard if instruction.tag("kind") == Some("scalar") => {
                        add(span, "uniform-guard")
                    }
                    Role::Guard if instruction.tag("flow").is_some() => add(span, "branch-guard"),
                    Role::Guard => add(span, "guard"),
                    // What only moves predicates about reads them sooner than what chooses or carries by one.
                    _ if !writes && FILES[file].1 == sass::PREDICATES && moves_predicates => {
                        add(span, "predicates")
                    }
                    _ if is_matrix && !writes && access.operand == Some(3) => add(span, "addend"),
                    _ if is_matrix && !writes => add(span, "factor"),
                    _ if class.ends_with('/') && span.len() == 2 => {
                        add(Span::single(span.start), &format!("{class}low"));
                        add(Span::single(span.start + 1), &format!("{class}high"));
                    }
                    _ => add(span, class.trim_end_matches('/')),
                }
            }
        }
        uses
    }
}

/// The timing of one instruction.
#[derive(Default)]
pub struct Traits {
    /// Each with the index of its class.
    pub uses: Box<[Use<u8>]>,
    /// The shortest stall that ptxas gives it. 0 waits until it has finished.
    pub least_stall: u8,
    /// Whether it may need barriers on this SM.
    pub is_variable: bool,
    /// Whether ptxas never reads its results without one.
    pub needs_barrier: bool,
    /// The most cycles that any later instruction may need after it.
    pub reach: u8,
}

#[derive(Default)]
pub struct Timing {
    classes: Classes,
    /// Each class's index. 0 stands for all that have no entry.
    indices: FxHashMap<Box<str>, u8>,
    /// By order and file, and then by the two classes.
    bounds: Vec<Vec<Bounds>>,
    /// By order and file, and then by the first class: the most that any second class may need.
    reaches: Vec<Vec<u8>>,
    least_stalls: FxHashMap<Box<str>, u8>,
    variable: FxHashSet<Box<str>>,
    fixed: FxHashSet<Box<str>>,
}

/// A cell such as `4`, `4..5`, or `..7` where the least is not known.
pub fn parse_cell(cell: &str) -> Option<(&str, Option<u8>, u8)> {
    let (class, cycles) = cell.split_once('=')?;
    let (least, safe) = cycles.split_once("..").unwrap_or((cycles, cycles));
    Some((class, least.parse().ok(), safe.parse().ok()?))
}

impl Timing {
    pub fn of(target: &Target) -> Timing {
        let tables = target.tables();
        // A chip that shares another's instructions has tables of its own, if it differs in any.
        let own = format!("@{}", target.chip());
        let own =
            if tables.notes("timing").any(|(table, _)| table.ends_with(&own)) { &own } else { "" };
        let rows = |name: &str| -> Vec<&str> {
            let name = format!("{name}{}", if name == "classes" { "" } else { own });
            tables.notes("timing").filter(|(table, _)| *table == name).map(|(_, row)| row).collect()
        };
        let mut timing =
            Timing { classes: Classes::new(rows("classes").into_iter()), ..Timing::default() };
        for (stall, classes) in rows("stalls").iter().filter_map(|row| row.split_once(' ')) {
            let stall = stall.parse().unwrap_or(LONGEST_STALL).min(LONGEST_STALL);
            timing.least_stalls.extend(classes.split(' ').map(|name| (name.into(), stall)));
        }
        timing.variable =
            rows("variable").iter().flat_map(|row| row.split(' ')).map(Into::into).collect();
        let mut cells = Vec::new();
        for order in Order::ALL {
            for (file, (name, _)) in FILES.iter().enumerate() {
                for (first, row) in rows(&format!("{}.{name}", order.name()))
                    .iter()
                    .filter_map(|row| row.split_once(' '))
                {
                    if order == Order::ReadAfterWrite {
                        timing.fixed.extend(first.split('/').next().map(Into::into));
                    }
                    for (second, least, safe) in row.split(' ').filter_map(parse_cell) {
                        let classes = [first, second].map(|class| timing.number(class));
                        cells.push(Pair { order, file, classes, least, safe });
                    }
                }
            }
        }
        timing.fill(&cells);
        timing
    }

    fn number(&mut self, class: &str) -> usize {
        let next = u8::try_from(self.indices.len() + 1).unwrap_or(0);
        (*self.indices.entry(class.into()).or_insert(next)).into()
    }

    /// Works out the bounds of every pair from those that were seen.
    fn fill(&mut self, cells: &[Pair]) {
        let count = self.count();
        let mut is_guard = vec![false; count];
        self.indices
            .iter()
            .for_each(|(name, &at)| is_guard[usize::from(at)] = name.ends_with("guard"));
        let sure = cells.iter().filter(|cell| cell.least.is_some());
        let longest =
            sure.map(|cell| cell.safe).max().unwrap_or(2 * LONGEST_STALL).max(LONGEST_STALL);
        let mut results = vec![Vec::new(); FILES.len()];
        for (order, file) in
            Order::ALL.into_iter().flat_map(|order| (0..FILES.len()).map(move |file| (order, file)))
        {
            let own: Vec<_> =
                cells.iter().filter(|cell| (cell.order, cell.file) == (order, file)).collect();
            if order == Order::ReadAfterWrite {
                // Each reader of a predicate takes it at another stage, so a row says little of one that it lacks.
                let soonest = own.iter().filter_map(|cell| cell.least).min();
                let soonest = soonest.filter(|_| FILES[file].0.ends_with('P')).unwrap_or(u8::MAX);
                let of_class = |first: usize| {
                    let row = own.iter().filter(|cell| cell.classes[0] == first);
                    let sure = row.clone().filter(|cell| cell.least.is_some());
                    let safe = sure
                        .clone()
                        .map(|cell| cell.safe)
                        .max()
                        .or(row.clone().map(|cell| cell.safe).min());
                    let is_data = |cell: &&&Pair| !is_guard[cell.classes[1]];
                    let least =
                        row.filter(is_data).map(|cell| cell.least.unwrap_or(cell.safe)).min();
                    let least = least.filter(|_| sure.clone().any(|cell| is_data(&cell)));
                    Bounds { least: least.unwrap_or(1).min(soonest), safe: safe.unwrap_or(longest) }
                };
                results[file] = (0..count).map(of_class).collect();
            }
            let unseen = |at: usize| {
                let (first, second) = (results[file][at / count], results[file][at % count]);
                match order {
                    Order::ReadAfterWrite if is_guard[at % count] => {
                        Bounds { safe: first.safe.max(LONGEST_STALL), ..first }
                    }
                    Order::ReadAfterWrite => first,
                    // The later result must not overtake the earlier.
                    Order::WriteAfterWrite if at / count == at % count => {
                        Bounds { least: 1, safe: 1 }
                    }
                    Order::WriteAfterWrite => Bounds {
                        least: first.least.saturating_sub(second.safe).max(1),
                        safe: first.safe.saturating_sub(second.least) + 1,
                    },
                    Order::WriteAfterRead => Bounds { least: 1, safe: 1 },
                }
            };
            let mut bounds: Vec<Bounds> = (0..count * count).map(unseen).collect();
            for &&Pair { classes: [first, second], least, safe, .. } in &own {
                let cell = &mut bounds[first * count + second];
                // A gap that was not tight says no more than that the class's own longest is enough.
                let safe = if least.is_some() { safe } else { safe.min(cell.safe) };
                // What only moves a predicate takes it soonest of all, so a long gap that was rare had another cause.
                let is_mover = self.indices.get("predicates") == Some(&(second as u8));
                let least = least.filter(|&least| !is_mover || least == safe || least < cell.least);
                *cell = Bounds { least: least.unwrap_or(cell.least.min(safe)), safe };
            }
            let most = |row: &[Bounds]| row.iter().map(|cell| cell.safe).max().unwrap_or(0);
            self.reaches.push(bounds.chunks(count).map(most).collect());
            self.bounds.push(bounds);
        }
    }

    fn count(&self) -> usize {
        (self.indices.len() + 1).min(256)
    }

    pub fn traits(&self, instruction: &Decoded, accesses: &[Access]) -> Traits {
        let class = self.classes.of(instruction);
        let uses = Classes::uses(&class, instruction, accesses, |class| {
            self.indices.get(class).copied().unwrap_or(0)
        });
        let class = class.trim_end_matches('/');
        let may_set_barrier =
            ["write-barrier", "read-barrier"].iter().any(|tag| instruction.tag(tag).is_some());
        let computes = matches!(instruction.tag("kind"), Some("int" | "float" | "scalar" | "move"));
        let needs_barrier = self.variable.contains(class);
        let is_variable = needs_barrier || may_set_barrier && !self.fixed.contains(class);
        let unseen = if computes || may_set_barrier { 4 } else { LONGEST_STALL };
        Traits {
            least_stall: self.least_stalls.get(class).copied().unwrap_or(unseen),
            is_variable,
            needs_barrier,
            reach: uses
                .iter()
                .filter(|made| !(made.writes && is_variable))
                .map(|made| self.reach(made))
                .max()
                .unwrap_or(0),
            uses: uses.into(),
        }
    }

    /// The cycles from the instruction that makes one use to that which makes another of the same register.
    #[inline]
    pub fn between(&self, order: Order, first: &Use<u8>, second: &Use<u8>) -> Bounds {
        let table = &self.bounds[order as usize * FILES.len() + usize::from(first.file)];
        table[usize::from(first.class) * self.count() + usize::from(second.class)]
    }

    /// No later instruction needs more cycles than this after the use.
    #[inline]
    fn reach(&self, first: &Use<u8>) -> u8 {
        let of = |order: Order| {
            self.reaches[order as usize * FILES.len() + usize::from(first.file)]
                [usize::from(first.class)]
        };
        match first.writes {
            true => of(Order::ReadAfterWrite).max(of(Order::WriteAfterWrite)),
            false => of(Order::WriteAfterRead),
        }
    }
}
