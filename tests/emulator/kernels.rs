//! Compiled kernels give what the same sums give in Rust.

use isaloom::{Input, Launch, Target};

use super::{assert_interprets, assert_multiplies, compiled, launch};
use crate::common::{Folder, sample};

fn random<T>(count: usize, mut make: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(9);
    (0..count).map(|_| make(&mut random)).collect()
}

fn collatz_steps(first: u64) -> u32 {
    let next = |&n: &u64| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(first), next).count() as u32 - 1
}

#[test]
fn shared_tiles_and_barriers() {
    compiled().iter().for_each(|object| assert_multiplies(object, None));
}

#[test]
fn calls_tables_and_divergence() {
    for object in compiled() {
        assert_interprets(&object);
        let mut steps = [0u32; 100];
        launch(&object, "collatz", [2, 50], &mut [Input::array("steps", &mut steps)]);
        assert!(steps.into_iter().eq((1..=100).map(collatz_steps)), "{}", object.target_name());
    }
}

#[test]
fn shuffles_and_atomics() {
    let mut numbers = random(512, |random| random.i32(-999..999));
    let mut text = random(3000, |random| random.u8(..));
    for object in compiled() {
        let (mut total, mut bins) = ([0i32], [0u32; 256]);
        let inputs = &mut [Input::array("x", &mut numbers), Input::array("total", &mut total)];
        launch(&object, "reduce", [4, 128], inputs);
        assert_eq!(total[0], numbers.iter().sum::<i32>(), "{}", object.target_name());
        let (from, to) = (Input::array("text", &mut text), Input::array("bins", &mut bins));
        launch(&object, "histogram", [3, 256], &mut [Input::value(3000), from, to]);
        let count = |byte| text.iter().filter(|&&own| own == byte).count() as u32;
        assert!(bins.into_iter().eq((0..=255).map(count)), "{}", object.target_name());
    }
}

#[test]
fn division_and_roots_are_exact() {
    let doubles = random(64, |random| (random.f64() - 0.5) * 10f64.powi(random.i32(-30..30)));
    let singles: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();
    for object in compiled() {
        let (mut x, mut y) = (singles.clone(), doubles.clone());
        let inputs = &mut [Input::array("x", &mut x), Input::array("y", &mut y)];
        launch(&object, "divide", [1, 64], inputs);
        let name = object.target_name();
        assert!(x.into_iter().eq(singles.iter().map(|v| v.abs().sqrt() / (v - 0.3))), "{name}");
        assert!(y.into_iter().eq(doubles.iter().map(|v| v.abs().sqrt() / (v + 0.7))), "{name}");
    }
}

#[test]
fn arrays_in_scratch_memory() {
    let unsorted = random(40 * 30, |random| random.i16(..));
    let mut sorted = unsorted.clone();
    sorted.chunks_mut(30).for_each(<[i16]>::sort_unstable);
    for object in compiled() {
        let mut lists = unsorted.clone();
        let inputs = &mut [Input::value(30), Input::array("lists", &mut lists)];
        launch(&object, "sort_each", [1, 40], inputs);
        assert!(lists == sorted, "{}", object.target_name());
    }
}

#[test]
fn the_agx_sample_counts_its_steps() {
    let mut numbers: Vec<u32> = (1..=32).collect();
    let (target, launch) = (Target::builtin("g13").unwrap(), Launch::new([1, 1, 1], [32, 1, 1]));
    let inputs = &mut [Input::array("numbers", &mut numbers)];
    target.run(&sample("collatz.g13.bin"), &launch, inputs, &mut []).unwrap();
    assert!(numbers.into_iter().eq((1..=32).map(collatz_steps)));
}

#[test]
fn the_command_writes_only_what_changed_and_traces_a_thread() {
    let folder = Folder::with(&["kernels.fatbin", "a.npy", "b.npy", "c.npy"]);
    let line = "run kernels.fatbin -t sm_90a -k saxpy --grid 1 --block 64 i32:64 f32:2 a.npy c.npy";
    let trace = folder.ok(&format!("{line} -o out --trace 3"));
    let sum = trace.lines().find(|line| line.contains("FFMA")).unwrap();
    assert!(sum.contains(&format!("{:#x}", 6f32.to_bits())), "{sum}");
    assert!(!folder.path("out/a.npy").exists());
    assert_eq!(folder.read("out/c.npy")[128 + 4 * 3..][..4], 6f32.to_le_bytes());
    let profile = folder.ok(&format!("{line} --profile --format json"));
    let first: serde_json::Value = serde_json::from_str(profile.lines().next().unwrap()).unwrap();
    assert_eq!((&first["runs"], &first["lanes"]), (&2.into(), &64.into()));
}

#[test]
fn a_spec_of_one_s_own_can_have_semantics() {
    let page = std::fs::read_to_string("docs/semantics.md").unwrap();
    let spec = page.split("```isa\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = Folder::new();
    folder.write("toy.isa", spec);
    folder.write("toy.s", "inc r1\nadd r1, r1\nadd r1, r1\nhalt");
    folder.ok("asm --raw --spec toy.isa toy.s -o toy.bin");
    let trace = folder.ok("run --raw --spec toy.isa toy.bin --trace 0");
    assert!(trace.lines().nth(2).unwrap().ends_with("r1=0x4"), "{trace}");
}
