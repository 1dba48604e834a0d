//! Decides whether Itanium code can move: only in an unlinked file that hides no offsets.

use object::elf::{ET_REL, SHT_IA_64_UNWIND};

use super::details::Sifter;
use super::file::File;
use crate::codec::Syntax;
use crate::family::{Decoded, Disassembler, Target};

/// Code takes its own address from `ip`, and jumps by a table through a register.
fn hides_offsets(instruction: &Decoded) -> bool {
    let jumps = matches!(instruction.tag("flow"), Some("jump" | "branch"))
        && instruction.branch().is_none();
    jumps || instruction.operands().any(|operand| operand.name() == Some("ip"))
}

pub fn fix_unless_movable(file: &mut File, target: &Target) {
    let (disassembler, sifter) =
        (&mut Disassembler::new(target, Syntax::Exact), &mut Sifter::new(hides_offsets));
    let reason = if file.header.is_none_or(|header| header.kind != u64::from(ET_REL)) {
        "linked Itanium code and data hold addresses that cannot be told from other numbers"
    } else if file.parts.iter().any(|part| part.header.is(SHT_IA_64_UNWIND) && part.header.size > 0)
    {
        "the unwind tables count the slots of this code"
    } else if file
        .code_sections()
        .into_iter()
        .any(|index| !file.sift(index, disassembler, sifter).is_empty())
    {
        "the code computes addresses within itself"
    } else {
        return;
    };
    file.fix_layout(reason.to_owned());
}
