//! What the fuzzers in `fuzz/` check: one function for each target, which panics on a fault.
//!
//! They are here because they reach below the public API, and so that the tests replay the cases
//! in `fuzz/cases`.

mod containers;
mod engine;
mod programs;

pub use containers::{attributes, bundle, container, descriptor, fatbin, kpack, metadata};
#[cfg(test)]
pub(crate) use engine::compare_listings;
pub use engine::{assembler, codec, hex, instruction, kernel, source, spec};
pub use programs::{emulator, npy, repairs, semantics};

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    type Check = fn(&[u8]);

    macro_rules! targets {
        ($($name:ident)*) => { [$((stringify!($name), super::$name as Check)),*] };
    }

    #[test]
    fn kept_cases_pass() {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/cases");
        let targets = targets!(attributes bundle container descriptor fatbin metadata);
        let targets = [
            targets,
            targets!(assembler codec hex instruction source spec),
            targets!(emulator kernel kpack npy repairs semantics),
        ]
        .concat();
        for folder in fs::read_dir(cases).unwrap().map(|folder| folder.unwrap().path()) {
            let (_, check) =
                targets.iter().find(|(name, _)| folder.ends_with(name)).expect("a target's name");
            for case in fs::read_dir(folder).unwrap().map(|case| case.unwrap().path()) {
                println!("{}", case.display());
                check(&fs::read(case).unwrap());
            }
        }
    }
}
