//! Runs each file in `cases/`. Its comments say what is expected:
//!
//! - `// args: ...` on the first line gives the options.
//! - `// = HEX` gives the next bytes of the output.
//! - `// error: TEXT`, `// warning: TEXT` or `// note: TEXT` expects that message at this line.

use std::fs;
use std::path::Path;

use super::{Run, run, tests_path};

/// Each message's level, text and line.
fn messages(output: &str) -> Vec<(&str, &str, usize)> {
    let lines: Vec<&str> = output.lines().collect();
    let message = |pair: &[&'_ str]| {
        pair[1].trim_start().strip_prefix("--> ")?.rsplit(':').nth(1)?.parse().ok()
    };
    let located =
        lines.windows(2).filter_map(|pair| Some((pair[0].split_once(": ")?, message(pair)?)));
    located.map(|((level, text), line)| (level, text, line)).collect()
}

fn check(source: &str, Run { file, messages: output }: Run) -> Result<(), String> {
    let found = messages(&output);
    let (mut bytes, mut error_lines) = (String::new(), Vec::new());
    for (line, number) in source.lines().zip(1..) {
        let comment = line.rsplit_once("// ").map_or("", |(_, comment)| comment);
        if let Some(hex) = comment.strip_prefix('=') {
            bytes.extend(hex.split_whitespace());
        } else if let Some((level @ ("error" | "warning" | "note"), text)) = comment.split_once(':')
        {
            if !found
                .iter()
                .any(|found| (found.0, found.2) == (level, number) && found.1.contains(text.trim()))
            {
                return Err(format!("line {number} lacks its {level}:\n{output}"));
            }
            error_lines.extend((level == "error").then_some(number));
        }
    }
    if found.iter().any(|(level, _, line)| *level == "error" && !error_lines.contains(line)) {
        return Err(format!("an unexpected error:\n{output}"));
    }
    let made = file.map(hex::encode);
    let wanted = error_lines.is_empty().then_some(bytes);
    if made == wanted {
        Ok(())
    } else {
        Err(format!("wanted {wanted:?}\n   got {made:?}\n{output}"))
    }
}

fn run_folder(name: &str) {
    let folder = tests_path("assembler/cases").join(name);
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "s")).collect();
    assert!(!paths.is_empty());
    let failures: Vec<String> =
        paths.iter().filter_map(|path| run_case(&folder, path).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn run_case(folder: &Path, path: &Path) -> Result<(), String> {
    let source = fs::read_to_string(path).unwrap();
    let name = path.file_name().unwrap().to_str().unwrap();
    let options = source.lines().next().and_then(|line| line.strip_prefix("// args:")).unwrap();
    let args: Vec<&str> = ["asm"].into_iter().chain(options.split_whitespace()).collect();
    let as_windows_saves_it = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    [&source, &as_windows_saves_it]
        .into_iter()
        .try_for_each(|text| check(&source, run(folder, &args, name, text.as_bytes())))
        .map_err(|failure| format!("{name}: {failure}"))
}

#[test]
fn itanium() {
    run_folder("itanium");
}

#[test]
fn front_end() {
    run_folder("front");
}

#[test]
fn limits() {
    run_folder("limits");
}

#[test]
fn amd() {
    run_folder("amd");
}

#[test]
fn nvidia() {
    run_folder("nvidia");
}

#[test]
fn agx() {
    run_folder("agx");
}

#[test]
fn comments_may_be_in_any_encoding_but_strings_may_not() {
    let assemble = |source| run(Path::new("."), &["asm", "-t", "gfx942", "--raw"], "a.s", source);
    assert_eq!(assemble(b".byte 1 ; gr\xf6\xdfer\n").built(), [1]);
    assert!(assemble(b".ascii \"gr\xf6\xdfer\"\n").messages.contains("not UTF-8"));
}

#[test]
fn a_carriage_return_alone_ends_a_comment() {
    let args = ["asm", "-t", "gfx942", "--raw"];
    assert_eq!(run(Path::new("."), &args, "a.s", b"// two\r.byte 1\r.byte 2\r").built(), [1, 2]);
}

#[test]
fn an_overlong_line_is_refused() {
    let line = format!(".byte 0{}\n", ", 0".repeat(400_000));
    let run = run(Path::new("."), &["asm", "-t", "gfx942", "--raw"], "a.s", line.as_bytes());
    assert!(
        run.file.is_none() && run.messages.contains("limit of 1 MiB") && run.messages.len() < 2000
    );
}
