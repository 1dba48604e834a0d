//! Checks of the spec compiler, the codec and the assembler.

use std::path::Path;

use crate::assembler::{Layout, Options, assemble, write_source};
use crate::codec::{Syntax, Text};
use crate::container::{CodeObject, CodeSection, Function};
use crate::family::{self, Disassembler, Encoder, Family, Target};
use crate::listing::{self, Lister, Subject};
use crate::spec::Source;

const BASE: u64 = 0x1000;

/// An input that starts with a line that names its target, with ` 64` after that for wave64.
pub(super) fn with_target(data: &[u8]) -> Option<(Target, &[u8])> {
    let end = memchr::memchr(b'\n', data)?;
    let line = str::from_utf8(&data[..end]).ok()?;
    let name = line.strip_suffix(" 64").unwrap_or(line);
    Some((Target::builtin(name).ok()?.with_wave64(name != line), &data[end + 1..]))
}

/// Lists the code twice over, as a function of each wave size, and checks the quick way against the plain one.
pub(crate) fn compare_listings(target: &Target, code: &[u8]) {
    let twice = code.repeat(2);
    // Its addresses gain a digit on the way.
    let mut section = CodeSection::new("".into(), 0, 0xff00, 0, &twice).unwrap();
    section.functions.extend([(0, false), (code.len(), true)].map(|(start, wave64)| Function {
        name: "".into(),
        range: start..start + code.len(),
        is_kernel: true,
        wave64,
        has_scratch: false,
    }));
    let sections = &[section];
    let subject =
        Subject { title: String::new(), format: None, sections, symbols: &[], remarks: &[] };
    let [quick, plain] = [None, Some(&|_: &CodeSection, _, _: &mut Text| {})].map(|beside| {
        let options =
            listing::Options { beside: beside.map(|beside| beside as _), ..Default::default() };
        let mut text = Vec::new();
        Lister::new(target, Syntax::Exact, 1).write(&subject, options, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    });
    quick
        .lines()
        .zip(plain.lines())
        .for_each(|(quick, plain)| assert_eq!(quick, plain, "{target:?}"));
    assert_eq!(quick.len(), plain.len());
}

fn assert_round_trip(target: &Target, code: &[u8]) {
    let mut text = Text::default();
    Disassembler::new(target, Syntax::Exact).print_all(code, BASE, &mut text);
    let mut bytes = Vec::new();
    let result = Encoder::new(target).encode_all(text.as_str(), BASE, &mut bytes);
    assert!(
        result.is_ok() && bytes == code,
        "{target:?} {code:02x?}\n{}\ngives {result:?} {bytes:02x?}",
        text.as_str()
    );
}

/// Any bytes come back from their text, and can be printed and inspected in both syntaxes.
pub fn codec(data: &[u8]) {
    let Some((target, code)) = with_target(data).filter(|(_, code)| !code.is_empty()) else {
        return;
    };
    assert_round_trip(&target, code);
    compare_listings(&target, code);
    for syntax in [Syntax::Exact, Syntax::Vendor] {
        let mut disassembler = Disassembler::new(&target, syntax);
        let mut offset = 0;
        while offset < code.len() {
            offset += disassembler.inspect(code, offset, BASE).len;
        }
    }
}

/// Any text is encoded, or refused with a place in it.
pub fn instruction(data: &[u8]) {
    let Some((target, text)) = with_target(data) else { return };
    let text = String::from_utf8_lossy(text);
    let mut bytes = Vec::new();
    match Encoder::new(&target).encode_all(&text, BASE, &mut bytes) {
        Ok(()) if bytes.is_empty() => {}
        Ok(()) => assert_round_trip(&target, &bytes),
        Err(error) => assert!(text.get(error.span.clone()).is_some(), "{text:?}: {error:?}"),
    }
}

/// Hex is read or refused, and what is read means the same when written plainly.
pub fn hex(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for family in [Family::Amd, Family::Nvidia] {
        if let Ok(bytes) = family::hex::parse(&text, family) {
            let mut plain = Text::default();
            plain.push_hex_bytes(&bytes);
            assert_eq!(family::hex::parse(plain.as_str(), family), Ok(bytes));
        }
    }
}

/// A spec compiles or gets errors that can be shown, and one that compiles can be used both ways.
pub fn spec(data: &[u8]) {
    let source = Source { name: "fuzz.isa".into(), text: String::from_utf8_lossy(data).into() };
    match Target::compile(&[source], None) {
        Ok(target) => {
            let mut random = fastrand::Rng::with_seed(0);
            let code: Vec<u8> = (0..64).map(|_| random.u8(..) & random.u8(..)).collect();
            let mut text = Text::default();
            Disassembler::new(&target, Syntax::Exact).print_all(&code, BASE, &mut text);
            // A spec may give two words one text, so they need not come back.
            let _ = Encoder::new(&target).encode_all(text.as_str(), BASE, &mut Vec::new());
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// The fuzzer must not open files that it makes up names for.
fn names_files(source: &[u8]) -> bool {
    let lower = source.to_ascii_lowercase();
    ["inc", "rest_of"].iter().any(|word| memchr::memmem::find(&lower, word.as_bytes()).is_some())
}

/// Source assembles or gets errors that do nothing to a terminal.
pub fn assembler(data: &[u8]) {
    let Some((target, source)) = with_target(data) else { return };
    if names_files(source) {
        return;
    }
    for raw_base in [None, Some(BASE)] {
        let options = Options { target: Some(target.clone()), raw_base, ..Options::default() };
        if let Err(error) = assemble(Path::new("fuzz.s"), source.to_vec().into(), &options) {
            assert!(!error.to_string().contains(['\u{1b}', '\u{9b}', '\r']), "{error:?}");
        }
    }
}

/// The same for the body of a SASS kernel, whose cubin must then pass `check`.
pub fn kernel(data: &[u8]) {
    let Some((target, body)) = with_target(data).filter(|(_, body)| !names_files(body)) else {
        return;
    };
    let options = Options { target: Some(target), ..Options::default() };
    let source = [b".kernel k\n", body, b"\n.end_kernel"].concat();
    if let Ok(made) = assemble(Path::new("fuzz.s"), source.into(), &options) {
        for object in crate::Binary::parse(&made.bytes).unwrap().code_objects(None) {
            assert_no_error(&object.unwrap().check().unwrap(), |_| false);
        }
    }
}

pub(super) fn assert_no_error(findings: &[crate::Finding], is_excused: impl Fn(&str) -> bool) {
    let mut errors = findings.iter().filter(|found| found.severity == crate::Severity::Error);
    assert!(errors.all(|found| is_excused(found.kind)), "{findings:#?}");
}

/// A code object that can be written as source at all comes back from it.
pub fn source(data: &[u8]) {
    let Ok(object) = CodeObject::parse(data) else { return };
    let Ok(target) = Target::builtin(&object.target) else { return };
    let mut source = Vec::new();
    if write_source(
        data,
        &target,
        Layout::of(&object),
        crate::assembler::Scope::UNEDITED,
        &mut source,
    )
    .is_ok()
    {
        let rebuilt = assemble(Path::new("fuzz.s"), source.into(), &Options::default());
        assert!(
            rebuilt.unwrap_or_else(|error| panic!("{error}")).bytes == data,
            "the bytes differ"
        );
    }
}
