//! What a GPU would hide stops a run, with its place.

use isaloom::{Assembler, Fault, Input, Launch, RunError, Target};

use super::{compiled, objects};

/// Runs a kernel of 64 threads, in which `R0` is four times the thread's number and `R2` points to 64 words.
fn run(body: &str, adjust: impl FnOnce(&mut Launch)) -> Result<(), RunError> {
    let source = format!(
        ".kernel k\n.param words, 8\n.shared tile, 256\nS2R R0, SR_TID.X\nIMAD.SHL.U32 R0, R0, 4, RZ
        LDC.64 R2, c[0x0][words]\nULDC.64 UR4, c[0x0][0x208]\n{body}\nEXIT\n.end_kernel"
    );
    let assembler = Assembler::new().target(Target::builtin("sm_90a").unwrap());
    let cubin = assembler.assemble("k.s", source).unwrap_or_else(|error| panic!("{error}"));
    let mut launch = Launch::new([1, 1, 1], [64, 1, 1]);
    launch.max_steps = 10_000;
    adjust(&mut launch);
    let words = &mut [0u32; 64];
    objects(&cubin.bytes)[0].run("k", &launch, &mut [Input::array("words", words)]).map(drop)
}

#[track_caller]
fn fault(body: &str, message: &str) -> Fault {
    match run(body, |_| {}) {
        Err(RunError::Fault(fault)) if fault.message.contains(message) => *fault,
        other => panic!("wanted `{message}`, got {other:?}"),
    }
}

#[test]
fn an_access_outside_its_array_or_off_its_alignment() {
    let load = "IADD3 R2, R2, R0, RZ\nLDG.E R4, desc[UR4][R2.64+#]";
    run(&load.replace('#', "0"), |_| {}).unwrap();
    let past = fault(&load.replace('#', "4"), "words");
    assert!(past.thread == [63, 0, 0] && past.at.text.contains("LDG"), "{past}");
    fault(&load.replace('#', "2"), "aligned");
}

#[test]
fn shared_memory_that_is_unwritten_or_raced_for() {
    fault("LDS R4, [R0+tile]", "nothing");
    run("LDS R4, [R0+tile]", |launch| launch.allow_unwritten = true).unwrap();
    let swap = "STS [R0+tile], R0\n#\nLOP3.LUT R5, R0, 0x80, RZ, 0x3c, !PT\nLDS R4, [R5+tile]";
    run(&swap.replace('#', "BAR.SYNC.DEFER_BLOCKING 0x0"), |_| {}).unwrap();
    let first = "STS [R0+tile], RZ\nBAR.SYNC.DEFER_BLOCKING 0x0\n";
    let race = fault(&format!("{first}{}", swap.replace('#', "NOP")), "race");
    assert!(race.other.is_some(), "{race}");
}

#[test]
fn a_run_that_cannot_end() {
    fault("again: BRA `(again)", "10000");
    let apart = "ISETP.LT.AND P0, PT, R0, 128, PT\n@P0 BRA `(other)\nBAR.SYNC.DEFER_BLOCKING 0x0
        EXIT\nother: BAR.SYNC.DEFER_BLOCKING 0x1";
    fault(apart, "barrier");
}

#[test]
fn an_instruction_that_is_not_modelled_is_named() {
    assert!(fault("UTMACMDFLUSH", "not modelled").at.text.contains("UTMACMDFLUSH"));
}

#[test]
fn wrong_arguments_and_huge_launches_are_refused() {
    let is_refused = |ran: Result<_, _>| matches!(ran, Err(RunError::Refused(_)));
    assert!(is_refused(run("", |launch| launch.grid = [u32::MAX; 3])));
    assert!(is_refused(run("", |launch| launch.block = [1025, 1, 1])));
    assert!(is_refused(run("", |launch| launch.shared = 1 << 40)));
    for object in compiled() {
        let launch = Launch::new([1, 1, 1], [1, 1, 1]);
        for mut inputs in [vec![], vec![Input::value(1u32)]] {
            assert!(is_refused(object.run("collatz", &launch, &mut inputs).map(drop)));
        }
    }
}
