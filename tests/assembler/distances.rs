//! Distances from the program counter follow an edit.

use isaloom::{Input, Launch};

use super::{assemble, sample, source_of};
use crate::emulator::objects;

#[track_caller]
fn assert_sums_primes(file: &[u8]) {
    let (object, mut sums) = (&objects(file)[0], [0i32; 2]);
    let mut inputs = [Input::array("x", &mut sums), Input::value(2)];
    object.run("sum_primes", &Launch::new([1, 1, 1], [2, 1, 1]), &mut inputs).unwrap();
    assert_eq!(sums, [100 + 2 * 3 + 3 * 5, 100 + 3 * 3 + 5 * 5]);
    assert_eq!(object.check().unwrap(), []);
}

#[test]
fn calls_tables_and_long_jumps_follow_inserted_code() {
    for name in ["far.gfx942.co", "far.gfx1250.co"] {
        let source = source_of(&sample(name));
        // This moves each function, the data after them, and both ends of each long jump.
        let filler = "\n.rept 600\ns_nop 0\n.endr\n";
        let edited =
            ["global_load", "s_cbranch", "s_endpgm"].iter().fold(source, |text, mnemonic| {
                text.replace(&format!("\n\t{mnemonic}"), &format!("{filler}\t{mnemonic}"))
            });
        assert_sums_primes(&assemble(&edited).built());
    }
}

#[test]
fn symbols_in_long_literals_assemble() {
    assert_sums_primes(&assemble(str::from_utf8(&sample("far.gfx1250.s")).unwrap()).built());
}
