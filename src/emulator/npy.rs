//! NumPy's `.npy` files, as far as a kernel needs them: where the data is, and the size of its elements.

const MAGIC: &[u8] = b"\x93NUMPY";

/// A file, which is written back with the header that it came with.
pub struct Array {
    pub file: Vec<u8>,
    start: usize,
    /// Such as `<f4`. It is empty for an array of structs.
    pub kind: String,
    pub shape: Vec<u64>,
    /// What an element's address is a multiple of.
    pub alignment: usize,
    pub is_column_major: bool,
}

/// What follows a key in the header, which is a Python dictionary.
fn after<'h>(header: &'h str, key: &str) -> Option<&'h str> {
    header
        .rsplit_once(key)?
        .1
        .trim_start_matches(['\'', '"', ' '])
        .strip_prefix(':')
        .map(str::trim_start)
}

impl Array {
    pub fn parse(file: Vec<u8>) -> Result<Array, String> {
        let (prefix, len) = match file.strip_prefix(MAGIC) {
            Some(&[1, _, a, b, ..]) => (10, u16::from_le_bytes([a, b]).into()),
            Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err("it is not a .npy file of version 1 to 3".into()),
        };
        let Some(header) = file.get(prefix..prefix + len).map(String::from_utf8_lossy) else {
            return Err("its header is cut".into());
        };
        let sides = after(&header, "shape")
            .and_then(|rest| rest.strip_prefix('(')?.split_once(')'))
            .map(|(sides, _)| sides);
        let sides =
            sides.map(|sides| sides.split(',').map(str::trim).filter(|side| !side.is_empty()));
        let shape: Option<Vec<u64>> =
            sides.and_then(|sides| sides.map(|side| side.parse().ok()).collect());
        let Some((shape, kinds)) = shape.zip(after(&header, "descr")) else {
            return Err("its header has no `shape` or no `descr`".into());
        };
        if kinds.contains("'>") {
            return Err("its numbers are big-endian, and a GPU's are not".into());
        }
        if kinds.contains("|O") {
            return Err("it holds Python objects, and not numbers".into());
        }
        let kind = kinds
            .strip_prefix(['\'', '"'])
            .and_then(|rest| rest.split(['\'', '"']).next())
            .unwrap_or("")
            .to_owned();
        let size = kind
            .get(2..)
            .and_then(|size| size.parse::<usize>().ok())
            .filter(|_| kind.contains(['b', 'i', 'u', 'f', 'c', 'V']));
        let (start, count) =
            (prefix + len, shape.iter().try_fold(1u64, |all, &side| all.checked_mul(side)));
        if let Some(size) = size {
            let wanted = count.and_then(|count| count.checked_mul(size as u64)).unwrap_or(u64::MAX);
            let found = file.len() - start;
            if wanted != found as u64 {
                return Err(format!(
                    "its header promises {wanted} bytes of data, and it has {found}"
                ));
            }
        }
        let alignment = if kind.contains('V') {
            1
        } else {
            size.map_or(1, |size| size >> u8::from(kind.contains('c')))
        };
        let is_column_major =
            after(&header, "fortran_order").is_some_and(|rest| rest.starts_with("True"));
        Ok(Array { file, start, kind, shape, alignment, is_column_major })
    }

    pub fn data(&mut self) -> &mut [u8] {
        &mut self.file[self.start..]
    }
}
