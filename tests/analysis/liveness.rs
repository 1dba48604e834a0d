//! The live column of random SASS, against a search of every way that the code can run.

use std::collections::HashSet;

use super::{Folder, records};

const REGISTERS: [usize; 3] = [4, 5, 16];
/// Of the kernel, then of a function that it calls, then of one that both call.
const LENGTHS: [usize; 3] = [14, 7, 5];

#[derive(Clone, Copy)]
enum Action {
    Write(usize),
    Read(usize),
    SetPredicate(usize),
    Jump(usize),
    Call(usize),
    Return,
    Exit,
}

struct Instruction {
    /// A predicate, and the value that it must have.
    guard: Option<(usize, bool)>,
    action: Action,
}

fn program(random: &mut fastrand::Rng) -> Vec<Instruction> {
    let mut code = Vec::new();
    for (function, length) in LENGTHS.into_iter().enumerate() {
        let (start, end) = (code.len(), code.len() + length);
        for _ in 1..length {
            let register = REGISTERS[random.usize(..3)];
            let action = match random.usize(..12) {
                0..4 => Action::Write(register),
                4..7 => Action::Read(register),
                7 => Action::SetPredicate(random.usize(..2)),
                8 | 9 => Action::Jump(start + random.usize(..length)),
                10 if function == 0 => Action::Call(end),
                _ if function < 2 => Action::Call(LENGTHS[0] + LENGTHS[1]),
                _ => Action::Exit,
            };
            let guard = (random.usize(..4) > 0).then(|| (random.usize(..2), random.bool()));
            code.push(Instruction { guard, action });
        }
        let action = if function == 0 { Action::Exit } else { Action::Return };
        code.push(Instruction { guard: None, action });
    }
    code
}

fn source(code: &[Instruction]) -> String {
    let line = |(at, Instruction { guard, action }): (usize, &Instruction)| {
        let guard = guard.map(|(p, value)| format!("@{}P{p} ", if value { "" } else { "!" }));
        let text = match action {
            Action::Write(register) => format!("MOV R{register}, 0x1"),
            Action::Read(register) => format!("MOV R3, R{register}"),
            Action::SetPredicate(p) => format!("ISETP.NE.AND P{p}, PT, R2, RZ, PT"),
            Action::Jump(to) => format!("BRA at{to}"),
            Action::Call(to) => format!("CALL.REL.NOINC at{to}"),
            Action::Return => "RET.REL.NODEC R8 0x0".into(),
            Action::Exit => "EXIT".into(),
        };
        format!("at{at}:\n{}{text} ;\n", guard.unwrap_or_default())
    };
    code.iter().enumerate().map(line).collect()
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Thread {
    at: usize,
    predicates: [bool; 2],
    returns: Vec<usize>,
}

impl Thread {
    fn action(&self, code: &[Instruction]) -> Option<Action> {
        let Instruction { guard, action } = code[self.at];
        guard.is_none_or(|(p, value)| self.predicates[p] == value).then_some(action)
    }

    fn successors(&self, code: &[Instruction]) -> Vec<Thread> {
        let mut next = Thread { at: self.at + 1, ..self.clone() };
        match self.action(code) {
            Some(Action::SetPredicate(p)) => {
                let mut flipped = next.clone();
                flipped.predicates[p] ^= true;
                return vec![next, flipped];
            }
            Some(Action::Jump(to)) => next.at = to,
            Some(Action::Call(to)) => next.returns.push(std::mem::replace(&mut next.at, to)),
            Some(Action::Return) => next.at = next.returns.pop().unwrap(),
            Some(Action::Exit) => return Vec::new(),
            Some(Action::Read(_) | Action::Write(_)) | None => {}
        }
        vec![next]
    }
}

/// The states that those lead to, with no write to `kept` on the way.
fn reached(code: &[Instruction], mut work: Vec<Thread>, kept: Option<usize>) -> HashSet<Thread> {
    let mut seen = HashSet::new();
    while let Some(thread) = work.pop() {
        let ends = matches!(thread.action(code), Some(Action::Write(r)) if Some(r) == kept);
        if !ends && seen.insert(thread.clone()) {
            work.extend(thread.successors(code));
        }
    }
    seen
}

fn lists(runs: &[serde_json::Value], register: usize) -> bool {
    runs.iter().filter_map(|run| run.as_str()?.strip_prefix('R')).any(|run| {
        let (first, last) = run.split_once("-R").unwrap_or((run, run));
        (first.parse().unwrap()..=last.parse().unwrap()).contains(&register)
    })
}

#[test]
fn a_value_that_some_run_reads_is_live() {
    let (folder, mut random, mut free) = (Folder::new(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..100 {
        let code = program(&mut random);
        let source = source(&code);
        folder.assemble("sm_90a", "code", &source);
        let listing = records(&folder.ok("dis --live --raw -t sm_90a code --format json"));
        let starts = [[false, false], [false, true], [true, false], [true, true]]
            .map(|predicates| Thread { at: 0, predicates, returns: Vec::new() });
        for thread in reached(&code, starts.into(), None) {
            let live = listing[thread.at]["live"].as_array().unwrap();
            for register in REGISTERS.into_iter().filter(|&register| !lists(live, register)) {
                let later = reached(&code, vec![thread.clone()], Some(register));
                let reads =
                    |t: &Thread| matches!(t.action(&code), Some(Action::Read(r)) if r == register);
                assert!(!later.iter().any(reads), "R{register} at {}:\n{source}", thread.at);
                free += 1;
            }
        }
    }
    assert!(free > 1000, "only {free} registers were called free");
}

#[test]
fn every_register_file_of_a_spec_is_followed() {
    let folder = Folder::new();
    let spec = |bits: &str| {
        format!(
            "framing plain granule=2\ntarget toy
class X(n) = \"x{{dec n}}\" reg=x(n)
class Carry = \"carry\" reg=carry
form \"set {{X {bits} write}}\" len=2 15:14=0 ignore=13:0 writes=Carry
form \"use {{X {bits} read}}\" len=2 15:14=1 ignore=13:0 reads=Carry
"
        )
    };
    folder.write("toy.isa", spec("3:0").replace("13:0", "13:4"));
    folder.write("code", [3, 0, 5, 0, 3, 0x40]);
    let listing = folder.ok("dis --spec toy.isa --raw --live code");
    assert!(listing.contains("live   2 x3 x5 carry"), "{listing}");
    folder.write("toy.isa", spec("13:0").replace(" ignore=13:0", ""));
    folder.run("dis --spec toy.isa --raw --live code").fails(1, "past the limit of 832");
}
