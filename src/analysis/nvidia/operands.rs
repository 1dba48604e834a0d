//! SASS: operands that are misaligned, or that name what the kernel does not have.

use super::traits::Constant;
use crate::analysis::check::{Draft, Drafts};
use crate::analysis::nvidia::registers as sass;
use crate::analysis::program::Program;
use crate::analysis::registers::{Set, Span};

pub fn check_alignment(program: &Program, drafts: &mut Drafts) {
    for (consumer, node) in program.reachable().filter(|(_, node)| node.facts.runs()) {
        for access in node.facts.accesses.iter().filter(|access| access.span.len() > 1) {
            let Some(file) =
                [sass::GENERAL, sass::UNIFORM].into_iter().find(|file| file.overlaps(access.span))
            else {
                continue;
            };
            // An instruction that takes a list of uniform registers asks only for an even one.
            let step = if access.span.len() == 2
                || node.facts.traits.sass.is_masked
                || file == sass::UNIFORM && !access.writes()
            {
                2
            } else {
                4
            };
            if (access.span.start - file.start) % step != 0 {
                let message = format!(
                    "{} must start at a multiple of {step}",
                    program.files.name(access.span)
                );
                drafts.add(Draft::at("misaligned", consumer, message, "choose other registers"));
            }
        }
        if let Some(Constant { offset: Some(offset), width, .. }) = node.facts.traits.sass.constant
            && offset % i64::from(width) != 0
        {
            let message = format!("a constant of {width} bytes can't be at {offset:#x}");
            let fix = format!("use an offset that is a multiple of {width}");
            drafts.keep(Draft::at("misaligned", consumer, message, fix), 1, Some(0));
        }
    }
}

/// A kernel's banks are known once it is linked.
pub fn check_constants(program: &Program, drafts: &mut Drafts) {
    let routine = program.routine;
    let Some(object) = routine.object.filter(|_| routine.is_kernel()) else { return };
    let sizes = object.bank_sizes(routine.section);
    for (consumer, node) in program.reachable() {
        let Some(Constant { bank, offset, width }) = node.facts.traits.sass.constant else {
            continue;
        };
        if object.relocatable && bank != 0
            || routine.is_relocated(program.framing.relocation_offsets(node.offset, 16))
        {
            continue;
        }
        let end = offset.map_or(0, |offset| offset + i64::from(width));
        let (message, fix) = match sizes.iter().find(|(number, _)| *number == bank) {
            None => {
                (format!("the kernel has no constant bank {bank:#x}"), "read a bank that it has")
            }
            // The compiler may load the last parameter with what follows it.
            Some(&(_, size)) if end > size.next_multiple_of(width.into()).cast_signed() => {
                let what = if bank == 0 {
                    "the kernel's parameters".into()
                } else {
                    format!("constant bank {bank:#x}")
                };
                (format!("this reads past the end of {what}, at {size:#x}"), "read within it")
            }
            Some(_) => continue,
        };
        drafts.add(Draft::at("undeclared", consumer, message, fix));
    }
}

/// A kernel starts with nothing in its registers.
pub fn check_written(program: &Program, drafts: &mut Drafts) {
    if !program.is_closed() || program.reachable().any(|(_, node)| !node.facts.known) {
        return;
    }
    let mut written = Set::of_all(program.reachable().flat_map(|(_, node)| node.facts.writes()));
    for (consumer, node) in program.reachable().filter(|(_, node)| node.facts.runs()) {
        // The compiler leaves a part of a wide operand undefined where that does not matter.
        let unwritten =
            node.facts.reads().map(|access| access.span).find(|&span| !written.overlaps(span));
        if let Some(span) = unwritten.filter(|span: &Span| !span.overlaps(sass::CONVERGENCE)) {
            let message = format!(
                "{} is read, and nothing in the kernel writes it",
                program.files.name(span)
            );
            let fix = "write it first, or read another register";
            drafts.add(Draft::at("never-written", consumer, message, fix));
            written.insert(span);
        }
    }
}
