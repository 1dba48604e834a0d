//! Decides whether Itanium code can move: only in an unlinked file that hides no offsets.

use object::elf::{ET_REL, SHT_IA_64_UNWIND};

use super::file::File;

pub fn fix_unless_movable(file: &mut File) {
    // These two are named because they are how code takes its own address and jumps by a table.
    let hides_offsets = |text: &str| {
        let target = text.trim_end_matches(';').rsplit([' ', '=']).next().unwrap_or("");
        let is_jump = text.contains("br.") && !text.contains("br.ret") && !text.contains("br.call");
        target == "ip" || (is_jump && target.starts_with('b'))
    };
    let mut code = file.parts.iter().filter_map(|part| part.code.as_ref());
    let reason = if file.header.is_none_or(|header| header.kind != u64::from(ET_REL)) {
        "linked Itanium code and data hold addresses that cannot be told from other numbers"
    } else if file.parts.iter().any(|part| part.header.is(SHT_IA_64_UNWIND) && part.header.size > 0)
    {
        "the unwind tables count the slots of this code"
    } else if code.any(|code| (0..code.lines.len()).any(|line| hides_offsets(code.text(line)))) {
        "the code computes addresses within itself"
    } else {
        return;
    };
    file.fix_layout(reason.to_owned());
}
