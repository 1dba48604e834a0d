//! Kernels that a program has rewritten still give their results.

use isaloom::{Binary, CodeObject, Control, Function, Syntax};

use super::{assert_interprets, assert_multiplies, compiled, objects};
use crate::common::sample;

fn function(object: &CodeObject, name: &str) -> Function {
    object.functions().unwrap().into_iter().find(|function| function.name() == name).unwrap()
}

#[test]
fn a_free_register_may_be_overwritten_anywhere() {
    for object in compiled() {
        let (kernel, mut editor) = (function(&object, "sgemm"), object.edit().unwrap());
        editor.fix();
        let is_sass = object.target_name().starts_with("sm_");
        for address in kernel.instructions(Syntax::Exact).step_by(5).map(|found| found.address) {
            let file = if is_sass { "R" } else { "v" };
            let Ok(free) = editor.free_registers(&kernel, address, file, 1) else { continue };
            let line =
                if is_sass { format!("MOV R{free}, -1") } else { format!("v_mov_b32 v{free}, -1") };
            editor.insert(&kernel, address, &line).unwrap();
        }
        let edited = editor.save().unwrap_or_else(|error| panic!("{error}")).bytes;
        let edited = &objects(&edited)[0];
        assert!(function(edited, "sgemm").code().len() > kernel.code().len() + 50);
        assert_multiplies(edited, None);
        assert_interprets(edited);
    }
}

#[test]
fn an_added_parameter_gets_the_last_argument() {
    for object in compiled().iter().filter(|own| ["sm_90a", "gfx942"].contains(&own.target_name()))
    {
        let (kernel, mut editor) = (function(object, "sgemm"), object.edit().unwrap());
        editor.fix();
        let counter = editor.add_parameter(&kernel, "counter", 8).unwrap();
        let mut reserve = |file, count| editor.reserve_registers(&kernel, file, count).unwrap();
        let lines = if object.target_name() == "sm_90a" {
            let (at, one) = (reserve("R", 2), reserve("R", 1));
            format!(
                "LDC.64 R{at}, {counter}\nMOV R{one}, 1\nATOMG.E.ADD.STRONG.GPU PT, RZ, [R{at}], R{one}"
            )
        } else {
            let (s, v) = (reserve("s", 2), reserve("v", 2));
            format!(
                "s_load_dwordx2 s[{s}:{s}+1], {counter}\nv_mov_b32 v{v}, 0\nv_mov_b32 v[{v}+1], 1
                global_atomic_add v{v}, v[{v}+1], s[{s}:{s}+1]"
            )
        };
        editor.insert(&kernel, kernel.address(), &lines).unwrap();
        let edited = editor.save().unwrap_or_else(|error| panic!("{error}")).bytes;
        let mut threads = [0];
        assert_multiplies(&objects(&edited)[0], Some(&mut threads));
        assert_eq!(threads, [80 * 80]);
    }
}

#[test]
fn a_wrong_edit_is_refused_and_a_right_one_goes_back_into_its_file() {
    let file = sample("kernels.fatbin");
    let object = &objects(&file)[1];
    let kernel = function(object, "sgemm");
    let waits =
        |found: &isaloom::Instruction| found.text.contains("[B--2") && found.text.contains("STS");
    let store = kernel.instructions(Syntax::Exact).find(waits).unwrap().address;
    let with_waits = |wait| {
        let mut editor = object.edit().unwrap();
        let control = Control { stall: 9, yields: true, write: None, read: None, wait };
        editor.set_control(&kernel, store, control).unwrap();
        editor.save()
    };
    assert!(with_waits(0).unwrap_err().to_string().contains("missing-wait"));
    let new = with_waits(0b100).unwrap().bytes;
    let replaced = objects(&Binary::parse(&file).unwrap().replace(object, &new).unwrap());
    assert!(replaced[1].bytes() == new && new != object.bytes());
    assert_multiplies(&replaced[1], None);
    let mut editor = object.edit().unwrap();
    assert!(editor.insert(&kernel, store + 1, "NOP").is_err());
    assert!(editor.insert(&kernel, store, "BRA 0x40").is_err());
}
