//! Compares what an AMD kernel's descriptor, its metadata and its code each say, and holds them to the chip's limits.

use crate::analysis::check::{Draft, Drafts, Figure, Repair};
use crate::analysis::program::Program;
use crate::container::Kernel;
use crate::container::amd::Descriptor;
use crate::family::Target;

const MOST_THREADS: u64 = 1024;

pub fn check(program: &Program, kernel: &Kernel, target: &Target, drafts: &mut Drafts) {
    let Some((descriptor, _)) = &kernel.descriptor else { return };
    check_scratch(program, kernel, descriptor, drafts);
    let &Kernel { shared_memory, descriptor_address, argument_size, .. } = kernel;
    let mut resource = 0;
    let mut add = |kind, message: String, fix: &str| {
        resource = u8::saturating_add(resource, 2);
        drafts.keep(Draft::whole(kind, message, fix), resource, Some(0));
    };
    let most = target.figure("shared-per-block").unwrap_or(u64::MAX);
    if shared_memory > most {
        let message = format!(
            "the kernel asks for {shared_memory} bytes of LDS, and a workgroup can have {most}"
        );
        add("limit", message, "ask for less");
    }
    if !descriptor_address.is_multiple_of(Descriptor::SIZE as u64) {
        let message = format!(
            "the descriptor is at {descriptor_address:#x}, and must be at a multiple of 64"
        );
        add("misaligned", message, "put `.p2align 6` before its label");
    }
    for name in kernel.strays.iter().map(|name| name.escape_debug()) {
        let message = format!("the metadata describes `{name}`, and there is no such descriptor");
        add("metadata", message, "correct its `.symbol`, or take the kernel out of the metadata");
    }
    let Some(stated) = &kernel.stated else {
        if kernel.is_left_out && kernel.strays.is_empty() {
            let message = "the metadata does not describe this kernel";
            add("metadata", message.into(), "add it to `amdhsa.kernels`");
        }
        return;
    };
    // Older compilers leave the descriptor's size of the arguments at 0.
    let arguments =
        Some(descriptor.kernarg_size()).filter(|&size| size != 0).unwrap_or(argument_size);
    let mut mismatches = Vec::new();
    for (key, in_metadata, in_descriptor) in [
        (".group_segment_fixed_size", stated.shared_memory, shared_memory),
        (".private_segment_fixed_size", stated.scratch_memory, kernel.scratch_memory),
        (".wavefront_size", stated.wave_size, kernel.wave_size.into()),
        (".kernarg_segment_size", Some(argument_size), arguments),
    ] {
        if let Some(other) = in_metadata.filter(|&other| other != in_descriptor) {
            let message = format!(
                "`{key}` is {other} in the metadata, and the descriptor has {in_descriptor}"
            );
            // If the metadata has more, it may be the descriptor that was forgotten.
            let repair = (other < in_descriptor && key.ends_with("_segment_fixed_size"))
                .then_some(Repair::Raise(Figure::Metadata(key), in_descriptor));
            mismatches
                .push(Draft { repair, ..Draft::whole("metadata", message, "make the two agree") });
        }
    }
    if let Some(threads) = kernel.max_threads.filter(|&threads| threads > MOST_THREADS) {
        let message = format!(
            "`.max_flat_workgroup_size` is {threads}, and a workgroup can have {MOST_THREADS}"
        );
        add("limit", message, "lower it");
    }
    let mut arguments: Vec<_> = kernel
        .arguments
        .iter()
        .map(|argument| (argument.offset, argument.offset.saturating_add(argument.size)))
        .collect();
    arguments.sort_unstable();
    if let Some((offset, _)) = arguments.iter().find(|(_, end)| *end > argument_size) {
        let message = format!(
            "the argument at {offset} ends past the {argument_size} bytes of all the arguments"
        );
        add("metadata", message, "correct its `.offset`, or `.kernarg_segment_size`");
    }
    if let Some(pair) = arguments.windows(2).find(|pair| pair[0].1 > pair[1].0) {
        let message = format!("the arguments at {} and {} overlap", pair[0].0, pair[1].0);
        add("metadata", message, "correct their `.offset`s");
    }
    for (draft, resource) in mismatches.into_iter().zip((1..).step_by(2)) {
        drafts.keep(draft, resource, Some(0));
    }
}

fn check_scratch(program: &Program, kernel: &Kernel, descriptor: &Descriptor, drafts: &mut Drafts) {
    let Some((consumer, _)) = program.reachable().find(|(_, node)| node.facts.touches_scratch)
    else {
        return;
    };
    let (message, fix) = if kernel.scratch_memory == 0 && !kernel.dynamic_stack {
        (
            "the kernel has no scratch memory",
            "set its private segment's size, in the descriptor and the metadata",
        )
    } else if !descriptor.enables_scratch() {
        ("the descriptor does not enable scratch memory", "enable the private segment there")
    } else {
        return;
    };
    drafts.add(Draft::at("undeclared", consumer, message, fix));
}

/// The runtime works out occupancy from the metadata's counts. `used` gives those of the code, by file.
pub fn check_counts(kernel: &Kernel, used: impl Fn(&str) -> u64, drafts: &mut Drafts) {
    let Some(((descriptor, id), _)) = kernel.descriptor.as_ref().zip(kernel.stated.as_ref()) else {
        return;
    };
    let (vector, accumulators) = (used("v"), used("a"));
    let together = match descriptor.accum_offset(id) {
        Some(_) if accumulators > 0 => vector.next_multiple_of(4) + accumulators,
        _ => vector.max(accumulators),
    };
    let counts = [
        (".vgpr_count", kernel.registers, together),
        (".agpr_count", kernel.accumulation_registers, accumulators),
        (".sgpr_count", kernel.scalar_registers, used("s")),
    ];
    for ((key, stated, needed), resource) in counts.into_iter().zip(0..) {
        if let Some(stated) = stated.filter(|&stated| stated < needed) {
            let draft = Draft::whole(
                "register-count",
                format!("`{key}` is {stated} in the metadata, and the code uses {needed}"),
                format!("raise it to {needed}"),
            );
            drafts.warn(draft.repaired_by(Repair::Follow(Figure::Metadata(key), needed)), resource);
        }
    }
}
