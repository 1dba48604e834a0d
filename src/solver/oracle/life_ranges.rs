//! Gets registers read and written from nvdisasm's life ranges, which it prints only for a cubin.

use std::fmt::Write;

use super::Reading;
use super::nvdisasm::instruction;
use crate::solver::word::{PROBE_CONTROL, Word};

/// The analysis slows down on longer functions.
pub const BATCH: usize = 5000;
/// `EXIT`. The analysis needs the function to end.
const END: Word = 0x794d | 7 << 87 | PROBE_CONTROL;

/// The least cubin that nvdisasm analyses: one kernel, named `k`, made of `words`.
pub fn cubin(architecture: &str, words: &[Word]) -> Vec<u8> {
    const NAMES: &[u8] = b"\0.shstrtab\0.symtab\0.text.k\0k\0";
    let (names_at, symbols_at, code_at) = (64, 128, 256);
    let code_size = (words.len() as u64 + 1) * 16;
    let sm: u64 = architecture.trim_end_matches(['a', 'f']).parse().unwrap_or_default();
    // The nvdisasm that knows Volta has the older ABI for it.
    let (abi, flags) = if sm < 75 {
        ([0x33, 7], sm << 16 | 0x500 | sm)
    } else {
        ([0x41, 8], 0x600_0004 | sm << 8)
    };
    let mut file = [&b"\x7fELF\x02\x01\x01"[..], &abi, &[0; 7]].concat();
    let put = |file: &mut Vec<u8>, sizes: &[usize], values: &[u64]| {
        sizes
            .iter()
            .zip(values)
            .for_each(|(&size, value)| file.extend(&value.to_le_bytes()[..size]));
    };
    let header = [
        2,
        190,
        if sm < 75 { 129 } else { 1 },
        0,
        0,
        code_at + code_size,
        flags,
        64,
        56,
        0,
        64,
        4,
        1,
    ];
    put(&mut file, &[2, 2, 4, 8, 8, 8, 4, 2, 2, 2, 2, 2, 2], &header);
    file.extend(NAMES);
    file.resize(symbols_at as usize + 24, 0);
    put(&mut file, &[4, 1, 1, 2, 8, 8], &[27, 0x12, 0x10, 3, 0, code_size]);
    file.resize(code_at as usize, 0);
    file.extend(words.iter().chain([&END]).flat_map(|word| word.to_le_bytes()));
    for section in [
        [0; 10],
        [1, 3, 0, 0, names_at, NAMES.len() as u64, 0, 0, 1, 0],
        [11, 2, 0, 0, symbols_at, 48, 1, 1, 8, 24],
        [19, 1, 6, 0, code_at, code_size, 2, 1, 128, 0],
    ] {
        put(&mut file, &[4, 4, 8, 8, 8, 8, 4, 4, 8, 8], &section);
    }
    file
}

/// Reads the chart beside a listing of `count` words. Its heading names the register files, and
/// has each register's number written downwards.
pub fn read(listing: &str, count: usize) -> Vec<Option<Reading>> {
    let mut answers = vec![None; count];
    let mut files: Vec<&str> = Vec::new();
    let mut numbers: Vec<Option<u32>> = Vec::new();
    let mut heading = true;
    for (line, chart) in listing.lines().filter_map(|line| Some((line, line.split_once("// |")?.1)))
    {
        if files.is_empty() {
            for title in chart.split_inclusive('|') {
                let file = [("UGPR", "UR"), ("UPRED", "UP"), ("GPR", "R"), ("PRED", "P")]
                    .into_iter()
                    .find(|(name, _)| title.contains(name));
                files.extend(std::iter::repeat_n(file.map_or("", |(_, file)| file), title.len()));
            }
            numbers.resize(files.len(), None);
        } else if heading {
            for (number, digit) in numbers.iter_mut().zip(chart.chars()) {
                *number =
                    digit.to_digit(10).map(|digit| number.unwrap_or(0) * 10 + digit).or(*number);
            }
            heading = !chart.contains('#');
        } else if let Some((address, _)) = instruction(line)
            && let Some(answer) = answers.get_mut(address as usize / 16)
        {
            let mut text = String::new();
            for ((mark, file), number) in chart.bytes().zip(&files).zip(&numbers) {
                for (access, marks) in [('r', b"vx"), ('w', b"^x")] {
                    if let Some(number) = number.filter(|_| marks.contains(&mark)) {
                        let _ = write!(text, "{access}{file}{number} ");
                    }
                }
            }
            *answer = Some(Reading { address, text: text.trim_end().into() });
        }
    }
    answers
}
