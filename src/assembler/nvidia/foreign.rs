//! Tells the sources of other SASS tools, so that each gets one message and not one for every line.

/// What gives a file away stands among its first lines.
const HEAD_LINES: usize = 300;

const CUASM: &str = "this is a .cuasm file of CuAssembler; run `isaloom dis --format source` on its cubin, and \
    carry the edited lines over, control codes included";
const MAXAS: &str = "this is a source for maxas or TuringAs; put the code between `.kernel NAME` and `.end_kernel`, \
    name registers with `NAME = R4`, and leave the control codes out (sm_62 and older cannot be assembled)";
const LISTING: &str = "this is a listing from nvdisasm or cuobjdump, which lacks part of the cubin; run `isaloom dis \
    --format source` on the cubin, or pass --raw to assemble the code alone";

/// Whether a line starts with a control code such as `--:-:1:Y:6`.
fn has_maxas_control(line: &str) -> bool {
    matches!(line.as_bytes(), [_, _, b':', _, b':', _, b':', b'-' | b'Y' | b'y', b':', ..])
}

/// What to do about a text, if it is one of those. A listing's code may be assembled as bare code.
pub fn advice(text: &str, is_raw: bool) -> Option<&'static str> {
    let lines = || text.lines().take(HEAD_LINES).map(str::trim_ascii_start);
    let has =
        |starts: &[&str]| lines().any(|line| starts.iter().any(|start| line.starts_with(start)));
    if has(&[".__elf_", ".__section_"]) {
        Some(CUASM)
    } else if has(&["<REGISTER_MAPPING>", "<CONSTANT_MAPPING>", "<SCHEDULE_BLOCK>"])
        || lines().any(has_maxas_control)
    {
        Some(MAXAS)
    } else {
        (!is_raw && has(&[".elftype", ".headerflags"])).then_some(LISTING)
    }
}
