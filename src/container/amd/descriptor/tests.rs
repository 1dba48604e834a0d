use super::*;

fn build(target: &str, text: &str) -> Result<Descriptor, DirectiveError> {
    let pairs = text.split(", ").filter_map(|pair| pair.split_once(' '));
    let directives: Vec<_> =
        pairs.map(|(name, value)| (format!(".amdhsa_{name}"), value.parse().unwrap())).collect();
    Descriptor::build(&TargetId::parse(target).unwrap(), &directives)
}

/// The words from offset 44 on, from `llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=TARGET -filetype=obj`.
#[test]
fn directives_mean_what_they_do_to_llvm() {
    let cases = [
        ("gfx900", "next_free_vgpr 5, next_free_sgpr 11", [0x0, 0xac0081, 0x80, 0x0]),
        (
            "gfx900",
            "next_free_vgpr 0, next_free_sgpr 12, reserve_flat_scratch 0, user_sgpr_private_segment_buffer 1, ieee_mode 0",
            [0x0, 0x2c0040, 0x88, 0x1],
        ),
        (
            "gfx90a",
            "next_free_vgpr 300, next_free_sgpr 102, accum_offset 128, tg_split 1, user_sgpr_kernarg_segment_ptr 1, user_sgpr_kernarg_preload_length 3",
            [0x1001f, 0xac0365, 0x8a, 0x30008],
        ),
        (
            "gfx942",
            "next_free_vgpr 9, next_free_sgpr 3, accum_offset 12, reserve_vcc 0, enable_private_segment 1, user_sgpr_count 7",
            [0x2, 0xac0041, 0x8f, 0x0],
        ),
        (
            "gfx1030",
            "next_free_vgpr 33, next_free_sgpr 40, uses_dynamic_stack 1",
            [0x0, 0xe0ac0004, 0x80, 0xc00],
        ),
        (
            "gfx1100",
            "next_free_vgpr 256, next_free_sgpr 0, inst_pref_size 9, workgroup_processor_mode 0",
            [0x90, 0xc0ac001f, 0x80, 0x400],
        ),
        (
            "gfx1201",
            "next_free_vgpr 17, next_free_sgpr 9, inst_pref_size 200, round_robin_scheduling 1",
            [0xc80, 0xe02c0002, 0x80, 0x400],
        ),
    ];
    for (target, text, expected) in cases {
        let descriptor = build(target, text).unwrap();
        let words = [RSRC3, RSRC1, RSRC2, PROPERTIES].map(|word| descriptor.get(bits(word, 0, 32)));
        assert_eq!(words, expected, "{target}: {text}");
        let directives = descriptor.directives(&TargetId::parse(target).unwrap());
        assert!(directives.iter().all(|(name, _)| !name.contains("raw")), "{directives:?}");
    }
}

#[test]
fn any_descriptor_comes_back_from_its_directives() {
    let mut random = fastrand::Rng::with_seed(2);
    for name in ["gfx900", "gfx900:xnack-", "gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let target = TargetId::parse(name).unwrap();
        for _ in 0..500 {
            let mut descriptor = Descriptor(std::array::from_fn(|_| random.u8(..)));
            descriptor.0[Descriptor::ENTRY_OFFSET_AT..][..8].fill(0);
            assert_eq!(
                Descriptor::build(&target, &descriptor.directives(&target)),
                Ok(descriptor),
                "{name}"
            );
        }
    }
}

#[test]
fn a_mistake_names_its_directive() {
    let cases = [
        ("gfx900", "next_free_vgpr 4", None, ".amdhsa_next_free_sgpr is required"),
        ("gfx900", "next_free_sgpr 1, next_free_vgpr 257", Some(1), "at most 256"),
        ("gfx900", "next_free_sgpr 103, next_free_vgpr 1", Some(0), "at most 102"),
        ("gfx900", "ieee_mode 2", Some(0), "takes 0 to 1, not 2"),
        ("gfx900", "ieee_mode 1, ieee_mode 1", Some(1), "given twice"),
        ("gfx900", "iee_mode 1", Some(0), "did you mean .amdhsa_ieee_mode?"),
        ("gfx900", "raw_bits_16 1", Some(0), "only the bits 0x0"),
        ("gfx1201", "ieee_mode 1", Some(0), "gfx1201 has no .amdhsa_ieee_mode"),
        ("gfx942", "next_free_vgpr 9, next_free_sgpr 1, accum_offset 16", Some(2), "from 4 to 12"),
        (
            "gfx1100",
            "user_sgpr_count 1, user_sgpr_queue_ptr 1, next_free_vgpr 1, next_free_sgpr 1",
            Some(0),
            "the 2 user SGPRs",
        ),
    ];
    for (target, text, index, message) in cases {
        let error = build(target, text).unwrap_err();
        assert!(error.index == index && error.message.contains(message), "{text}: {error:?}");
    }
}
