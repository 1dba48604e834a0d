//! Finds a cubin's names without its section table, which is at the far end of a compressed stream.
//!
//! NVIDIA's tools put `.shstrtab`, `.strtab` and `.symtab` right after the ELF header. So the names
//! are the text from there to the first control character, which is in the first real symbol.

use bstr::ByteSlice;

use crate::container::compression::Stream;

const HEADER_SIZE: usize = 64;
const FIRST_NAMES: &[u8] = b"\0.shstrtab\0.strtab\0.symtab\0";
const NULL_SYMBOL: &[u8] = &[0; 24];
/// As much as zstd decompresses at a time.
const STEP: u64 = 128 << 10;
const MOST_READ: u64 = 16 << 20;

/// The string tables of the cubin in `stream`. Nothing if it is laid out another way.
pub fn string_tables(mut stream: Stream) -> Option<Vec<u8>> {
    let (mut bytes, size) = (Vec::new(), stream.claimed);
    while stream.position() < size.min(MOST_READ) {
        let unseen = bytes.len().max(HEADER_SIZE);
        stream.append(STEP.min(size - stream.position()), &mut bytes).ok()?;
        bytes.get(HEADER_SIZE..)?.strip_prefix(FIRST_NAMES)?;
        if let Some(len) = bytes[unseen..].iter().position(|byte| (1..b' ').contains(byte)) {
            let end = unseen + len;
            let last_symbols = &bytes[end - 2 * NULL_SYMBOL.len()..end];
            return last_symbols.contains_str(NULL_SYMBOL).then(|| bytes[HEADER_SIZE..end].into());
        }
    }
    None
}
