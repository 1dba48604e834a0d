//! `run`, and what it shows of edited and hand-written kernels.

mod editor;
mod kernels;
mod mistakes;

use isaloom::{Binary, CodeObject, Input, Launch};

use crate::common::sample;

pub fn objects(file: &[u8]) -> Vec<CodeObject> {
    Binary::parse(file).unwrap().code_objects(None).map(Result::unwrap).collect()
}

/// `tests/samples/run/kernels.cu`, for three SMs and two AMD targets.
pub fn compiled() -> Vec<CodeObject> {
    ["kernels.fatbin", "kernels.ccob"].iter().flat_map(|name| objects(&sample(name))).collect()
}

#[track_caller]
pub fn launch(object: &CodeObject, kernel: &str, [grid, block]: [u32; 2], inputs: &mut [Input]) {
    let ran = object.run(kernel, &Launch::new([grid, 1, 1], [block, 1, 1]), inputs);
    ran.unwrap_or_else(|error| panic!("{kernel} for {}: {error}", object.target_name()));
}

/// Runs `sgemm` on two matrices of whole numbers, with `more` after its arguments, and checks the product.
#[track_caller]
pub fn assert_multiplies(object: &CodeObject, more: Option<&mut [u32]>) {
    const N: usize = 80;
    let matrix = |period| (0..N * N).map(|at| (at % period) as f32 - 2.0).collect::<Vec<_>>();
    let (mut a, mut b, mut c) = (matrix(7), matrix(11), matrix(1));
    let product = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum();
    let wanted: Vec<f32> = (0..N * N).map(product).collect();
    let mut inputs = vec![Input::value(N as u32)];
    inputs.extend([("a", &mut a), ("b", &mut b), ("c", &mut c)].map(|(n, m)| Input::array(n, m)));
    inputs.extend(more.map(|more| Input::array("more", more)));
    let ran = object.run("sgemm", &Launch::new([5, 5, 1], [16, 16, 1]), &mut inputs);
    ran.unwrap_or_else(|error| panic!("{}: {error}", object.target_name()));
    assert!(c == wanted, "{}", object.target_name());
}

/// Runs `interpret`, which has calls, a constant table and threads that part, and checks its results.
#[track_caller]
pub fn assert_interprets(object: &CodeObject) {
    const STEPS: usize = 20;
    let mut random = fastrand::Rng::with_seed(3);
    let mut program: Vec<u8> = (0..STEPS + 96).map(|_| random.u8(..)).collect();
    let mut values: Vec<u32> = (0..96).map(|_| random.u32(..)).collect();
    let stir = |v: u32, by: u32| {
        (v ^ v >> 15).wrapping_mul([2, 3, 5, 7, 11, 13, 17, 19][by as usize & 7]).wrapping_add(by)
    };
    let result = |(thread, &first): (usize, &u32)| {
        let (mut v, mut i) = (first, 0);
        while (i as usize) < STEPS {
            match program[i as usize + thread] % 9 {
                0 => v = v.wrapping_add(12345),
                1 => v = stir(v, i),
                2 => v ^= v << 5,
                3 => v = v / 7 + i,
                4 => v = !v,
                5 => v = stir(i, v),
                6 => v = v.wrapping_mul(0x9e37_79b9),
                7 => i += v & 1,
                _ if v % 64 == 0 => return first,
                _ => {}
            }
            i += 1;
        }
        v
    };
    let wanted: Vec<u32> = values.iter().enumerate().map(result).collect();
    let (program, x) = (Input::array("program", &mut program), Input::array("x", &mut values));
    launch(object, "interpret", [1, 96], &mut [Input::value(STEPS as u32), program, x]);
    assert_eq!(values, wanted, "{}", object.target_name());
}
