//! Properties that hold for every built-in target.

use std::ops::Range;

use super::{Disassembler, Encoder, Family, Target, nvidia};
use crate::codec::{Examples, Found, Parser, Printer, RECALL_ROOM, Syntax, Text, Trace};
use crate::fuzzing::compare_listings;
use crate::spec::tables::flag;
use crate::spec::{Cube, MAX_LEN, Word, low_mask};

fn for_each_target(check: impl Fn(&Target) + Sync) {
    let targets: Vec<Target> =
        Target::builtin_names().map(|names| Target::builtin(names[0]).unwrap()).collect();
    assert!(!targets.is_empty());
    std::thread::scope(|scope| {
        targets.iter().for_each(|target| drop(scope.spawn(|| check(target))))
    });
}

/// A plain and two varied words of each form. A form that no word reaches fails here.
fn cases(target: &Target) -> Vec<Word> {
    let tables = target.tables();
    let control = nvidia::Control { stall: 1, yields: false, write: None, read: None, wait: 0 };
    let given = if target.family() == Family::Nvidia { control.cube() } else { target.context() };
    let mut examples = Examples::new(tables, 1);
    let mut words = Vec::new();
    for form in (0..tables.header.forms)
        .filter(|&form| tables.rule(form).is(flag::PRINTED) && !tables.rule(form).is(flag::INVALID))
    {
        let plain = examples.plain(form, given);
        words.push(plain.unwrap_or_else(|| panic!("{}: form {form} has no case", target.name())));
        words.extend((0..2).filter_map(|_| examples.varied(form, given)));
    }
    words
}

#[test]
fn every_form_has_cases_that_print_as_traced_and_assemble_back() {
    for_each_target(|target| {
        let tables = target.tables();
        let mut printers =
            [Syntax::Exact, Syntax::Vendor].map(|syntax| (syntax, Printer::new(tables, syntax)));
        let (mut parser, mut trace, mut text) =
            (Parser::new(tables), Trace::default(), Text::default());
        let mut random = fastrand::Rng::with_seed(2);
        for case in cases(target) {
            // The neighbours reach ignored bits and the edges of rules.
            for word in [case, case ^ Word::single(random.u32(..128)) & !tables.header.given] {
                for (syntax, printer) in &mut printers {
                    text.clear();
                    let printed =
                        printer.print(&word, MAX_LEN, 0x4000, &mut text).map(|printed| printed.len);
                    let traced = trace.run(&tables, &word, 0x4000, *syntax);
                    let place = format!("{} {word:x?} `{}`", target.name(), trace.text.as_str());
                    assert_eq!(printed, traced, "{place}");
                    let Some(len) = printed else { continue };
                    let annotation = text
                        .as_str()
                        .strip_prefix(trace.text.as_str())
                        .unwrap_or_else(|| panic!("{place}: {}", text.as_str()));
                    assert!(
                        annotation.is_empty()
                            || (*syntax == Syntax::Exact && annotation.starts_with(" !")),
                        "{place}"
                    );
                    if *syntax == Syntax::Exact {
                        let encoded = parser.encode(
                            text.as_str(),
                            Cube::of(word, tables.header.given),
                            0x4000,
                            &(),
                        );
                        let encoded = encoded.unwrap_or_else(|error| panic!("{place}: {error}"));
                        assert_eq!(
                            encoded.word.to_bytes()[..encoded.len],
                            word.to_bytes()[..len],
                            "{place}"
                        );
                    }
                }
            }
        }
    });
}

#[test]
fn any_bytes_survive_decode_and_encode() {
    for_each_target(|target| {
        let (mut disassembler, mut encoder) =
            (Disassembler::new(target, Syntax::Exact), Encoder::new(target));
        let mut random = fastrand::Rng::with_seed(3);
        let (mut text, mut back) = (Text::default(), Vec::new());
        let mut unknown = 0;
        let mut total = 0;
        for round in 0..3000 {
            // Sparse bytes are more often instructions.
            let len = if round % 4 == 0 { random.usize(1..40) } else { 32 };
            let code: Vec<u8> = (0..len)
                .map(|_| (0..=round % 3).fold(0xff, |byte, _| byte & random.u8(..)))
                .collect();
            let address = random.u64(..) >> (round % 64) & !15;
            text.clear();
            back.clear();
            unknown += disassembler.print_all(&code, address, &mut text);
            total += code.len();
            let encoded = encoder.encode_all(text.as_str(), address, &mut back);
            assert!(
                encoded.is_ok() && back == code,
                "{} {code:02x?} at {address:#x}: `{}` {encoded:?}",
                target.name(),
                text.as_str()
            );
        }
        assert!(unknown < total, "{}: nothing decoded", target.name());
    });
}

/// Cases and their neighbours, each met again and again before other bytes.
fn repetitive_code(target: &Target) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(4);
    let mut printer = Printer::new(target.tables(), Syntax::Vendor);
    let mut cases = cases(target);
    random.shuffle(&mut cases);
    let mut code = Vec::new();
    for few in cases.chunks(4).take(150) {
        for _ in 0..24 {
            let case = few[random.usize(..few.len())];
            let word =
                if random.u8(..4) == 0 { case ^ Word::single(random.u32(..128)) } else { case };
            if target.family() == Family::Itanium {
                let slot = u128::from(word.0[0] & low_mask(41));
                let bundle = slot << 87 | slot << 46 | slot << 5 | u128::from(random.u8(..32));
                code.extend(bundle.to_le_bytes());
            } else if let Some(printed) = printer.print(&case, MAX_LEN, 0, &mut Text::default()) {
                code.extend(&word.to_bytes()[..printed.len]);
            }
        }
    }
    code
}

#[test]
fn the_quick_listing_is_the_plain_one() {
    for_each_target(|target| compare_listings(target, &repetitive_code(target)));
}

const ADDRESS: u64 = 0x100;

fn name_by_address(address: u64, room: &mut [u8; 32]) -> Option<usize> {
    room[..16].copy_from_slice(format!("{address:016x}").as_bytes());
    Some(16)
}

/// A word's text by the general way, with its label named by its address, and that address.
fn named_text(printer: &mut Printer, word: &Word) -> Option<(String, Option<u64>)> {
    let mut text = Text::default();
    let branch = printer.print(word, MAX_LEN, ADDRESS, &mut text)?.branch;
    let mut text = text.as_str().to_owned();
    if let Some(branch) = branch.clone() {
        text.replace_range(branch.span, &format!("{:016x}", branch.address));
    }
    Some((text, branch.map(|branch| branch.address)))
}

/// A word, and then others that differ from it in one field among `bits`.
fn neighbours(word: Word, bits: Range<u32>, random: &mut fastrand::Rng) -> Vec<Word> {
    let changes = (0..24).map(|_| {
        let (low, width) = (random.u32(bits.clone()), random.u32(1..=8));
        word.with(low, width, [0, u64::MAX, random.u64(..)][random.usize(..3)])
    });
    std::iter::once(word).chain(changes).collect()
}

#[test]
fn a_stencil_prints_every_word_that_finds_it() {
    for_each_target(|target| {
        if target.family() != Family::Nvidia {
            return;
        }
        let [mut quick, mut plain] = [(); 2].map(|()| Printer::new(target.tables(), Syntax::Exact));
        let (mut random, mut room) = (fastrand::Rng::with_seed(5), [0; _]);
        let (mut stencilled, mut all) = (0, 0);
        for case in cases(target).into_iter().step_by(4) {
            for word in neighbours(case, 12..120, &mut random) {
                let (bytes, mut found) = (word.to_bytes(), [Found::default()]);
                let (code, _) = bytes.as_chunks();
                let (stencils, found) = quick.find_stencils(code, nvidia::lead, &mut found);
                let expected = named_text(&mut plain, &word).map(|(text, _)| text);
                // A word with an annotation has no stencil, and Volta ignores a bit of the opcode.
                all += usize::from(expected.as_ref().is_some_and(|text| !text.contains("!bits")));
                let &[found] = found else { continue };
                let len =
                    stencils.printer(name_by_address)(&code[0], found, ADDRESS, &mut room).unwrap();
                let expected = expected.unwrap();
                assert_eq!(String::from_utf8_lossy(&room[..len]), expected, "{word:x?}");
                stencilled += 1;
            }
        }
        assert!(
            4 * stencilled > 3 * all,
            "{}: only {stencilled} of {all} had stencils",
            target.name()
        );
    });
}

#[test]
fn a_remembered_branch_holds_for_every_word_that_finds_it() {
    for_each_target(|target| {
        let [mut quick, mut plain] = [(); 2].map(|()| Printer::new(target.tables(), Syntax::Exact));
        let (mut random, mut room, mut recalled) =
            (fastrand::Rng::with_seed(6), [0; RECALL_ROOM], 0);
        for case in cases(target) {
            let Some((_, Some(_))) = named_text(&mut plain, &case) else { continue };
            // The first round teaches the printer what the second needs to remember a branch.
            for word in neighbours(case, 0..56, &mut random).repeat(2) {
                let Some((text, label)) = named_text(&mut plain, &word) else { continue };
                assert_eq!(quick.label(&word, ADDRESS), label, "{text}");
                if let Some(found) = quick.recall(&word, ADDRESS, name_by_address, &mut room) {
                    assert_eq!(String::from_utf8_lossy(&room[..found.text_len]), text, "{word:x?}");
                    recalled += usize::from(label.is_some());
                }
            }
        }
        assert!(recalled > 0, "{}: no branch was recalled", target.name());
    });
}

#[test]
fn the_typed_instruction_agrees_with_the_trace() {
    for_each_target(|target| {
        let (code, mut offset) = (repetitive_code(target), 0);
        let mut disassembler = Disassembler::new(target, Syntax::Vendor);
        while offset < code.len() {
            let traced = disassembler.inspect(&code, offset, 0x100);
            let decoded = disassembler.decoded(&code, offset, 0x100);
            let runs =
                traced.registers.iter().map(|run| (run.file, run.first, run.count, run.role));
            let operands: Vec<_> = traced.operands().map(|part| traced.text_of(part)).collect();
            let mut touches = Vec::new();
            decoded.for_each_touch(|t, place| {
                let operand = place.and_then(|place| decoded.operands().nth(place.into()));
                assert!(operand.is_none_or(|operand| operand.registers.contains(&t.run)));
                touches.push((&*t.run.file, t.run.first, t.run.count, t.role))
            });
            assert!(
                (decoded.size(), decoded.mnemonic().unwrap_or(""))
                    == (traced.len, traced.mnemonic())
                    && decoded.operands().map(|operand| &*operand.text).eq(operands)
                    && runs.eq(touches)
                    && decoded.branch() == traced.branch.map(|branch| branch.address),
                "{target:?}: {}",
                traced.text
            );
            offset += traced.len;
        }
    });
}

#[test]
fn a_label_follows_its_instruction_and_a_copy_keeps_its_own() {
    let target = Target::builtin("sm_90a").unwrap();
    let code = target.encode("BRA 0x20", 0).unwrap();
    let mut disassembler = Disassembler::new(&target, Syntax::Exact);
    let label = |found: &super::Decoded| {
        let operand = found.operands().last().unwrap();
        (found.branch(), operand.number(), operand.text.to_string())
    };
    let wanted = |address: u64| (Some(address), Some(address as i64), format!("{address:#x}"));
    // Its operands are first asked for after the decoder has moved on.
    let copy = disassembler.decoded(&code, 0, 0x1000);
    for base in [0x2000, 0, 0x3000] {
        assert_eq!(label(disassembler.decode(&code, 0, base)), wanted(base + 0x20));
    }
    assert_eq!(label(&copy), wanted(0x1020));
}
