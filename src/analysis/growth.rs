//! Tests that the work on a function that never waits grows no faster than its size.

use std::cell::Cell;
use std::path::Path;

use super::{Analyzer, Routine};
use crate::assembler::{Options, assemble};
use crate::container::CodeSection;
use crate::family::Target;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

/// The analyses that may walk a block more than once call this each time.
pub fn count_step() {
    STEPS.set(STEPS.get() + 1);
}

/// How a family spells what the functions are made of. `#` stands for a label, and `%` for a digit up to 5.
struct Spelling {
    target: &'static str,
    /// It reads a register that is live only by way of the branches back.
    start: &'static str,
    load: &'static str,
    branch: &'static str,
    use_and_end: &'static str,
}

const SPELLINGS: [Spelling; 4] = [
    Spelling {
        target: "sm_90a",
        start: "at0:\nMOV R0, R4 ;",
        load: "[B------:R-:W%:-:S01] LDS R1%, [R2] ;",
        branch: "[B------:R-:W-:-:S05] @P0 BRA # ;",
        use_and_end: "[B------:R-:W-:-:S01] MOV R0, R15 ;\nEXIT ;",
    },
    Spelling {
        target: "gfx942",
        start: "at0:\nv_mov_b32 v2, v4",
        load: "global_load_dword v1%, v[0:1], off",
        branch: "s_cbranch_scc0 #",
        use_and_end: "v_mov_b32 v0, v15\ns_endpgm",
    },
    Spelling {
        target: "g13",
        start: "at0:\nmov r0, r4",
        load: "device_load 0, i32, x, r1%, u0_u1, r2, unsigned",
        branch: "jmp_exec_any #",
        use_and_end: "mov r0, r15\nstop",
    },
    Spelling {
        target: "ia64",
        start: ".explicit\nat0:\nmov r8 = r4",
        load: "ld8 r1% = [r2]",
        branch: "(p6) br.cond.dptk #",
        use_and_end: "mov r8 = r15\nbr.ret.sptk b0 ;;",
    },
];

/// Picks the label to branch to, from a load's number and the number of loads.
type Shape = fn(usize, usize) -> usize;

/// The steps of `check` and `stats` on loads that each have a label before them and a branch after.
fn steps(spelling: &Spelling, shape: Shape, loads: usize) -> usize {
    let part = |at: usize| {
        let load = spelling.load.replace('%', &(at % 6).to_string());
        let branch = spelling.branch.replace('#', &format!("at{}", shape(at, loads)));
        format!("{load}\n{branch}\nat{}:\n", at + 1)
    };
    let parts: String = (0..loads).map(part).collect();
    let source = format!("{}\n{parts}{}", spelling.start, spelling.use_and_end);
    let target = Target::builtin(spelling.target).unwrap();
    let mut options =
        Options { target: Some(target.clone()), raw_base: Some(0), ..Options::default() };
    options.checks.allow("all").unwrap();
    let code = assemble(Path::new("test.s"), source.into_bytes().into(), &options).unwrap().bytes;
    let sections = [CodeSection::new("".into(), 0, 0, 0, &code).unwrap()];
    let routine = &Routine::all(None, &sections, target.family(), None)[0];
    let mut analyzer = Analyzer::new(&target);
    STEPS.set(0);
    let last = analyzer.check(routine, None).pop().unwrap();
    assert!(last.message.contains("15"), "{last:?}");
    analyzer.stats(routine, None);
    STEPS.get()
}

#[track_caller]
fn assert_linear(shape: Shape) {
    for spelling in &SPELLINGS {
        let [short, long] = [300, 1800].map(|loads| steps(spelling, shape, loads));
        assert!(long < 8 * short, "{}: {short} steps, then {long}", spelling.target);
    }
}

#[test]
fn branches_past_loads() {
    assert_linear(|at, loads| loads.min(at + 2));
}

#[test]
fn loops_that_overlap() {
    assert_linear(|at, _| at.saturating_sub(1));
}

#[test]
fn loops_that_nest() {
    assert_linear(|at, loads| if at < loads / 2 { at + 1 } else { loads - 1 - at });
}
