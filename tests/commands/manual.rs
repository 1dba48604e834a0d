//! Runs the `console` blocks of the README and the docs. Each page gets a scratch folder with a copy of
//! the samples. After a `$ command` line comes its output, in which `...` stands for any lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Folder, ISALOOM, command, finish, sample};

fn pages(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            pages(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "md") {
            found.push(path);
        }
    }
}

fn all_pages() -> Vec<PathBuf> {
    let mut found = vec![PathBuf::from("README.md")];
    pages(Path::new("docs"), &mut found);
    found
}

fn fits(expected: &[&str], got: &[&str]) -> bool {
    match expected.split_first() {
        None => got.is_empty(),
        Some((line, rest)) if line.trim() == "..." => {
            (0..=got.len()).any(|skipped| fits(rest, &got[skipped..]))
        }
        Some((line, rest)) => {
            got.first().is_some_and(|first| first.trim_end() == line.trim_end())
                && fits(rest, &got[1..])
        }
    }
}

#[test]
fn the_commands_in_the_docs_print_what_they_show() {
    let binaries = Path::new(ISALOOM).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let (mut commands, mut faults) = (0, Vec::new());
    for page in all_pages() {
        let scratch = tempfile::tempdir().unwrap();
        fs::create_dir(scratch.path().join("tests")).unwrap();
        assert!(
            Command::new("cp")
                .args(["-R", "tests/samples"])
                .arg(scratch.path().join("tests"))
                .status()
                .unwrap()
                .success()
        );
        let text = fs::read_to_string(&page).unwrap();
        for block in
            text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap())
        {
            for step in block.split("\n$ ").skip(1) {
                let lines: Vec<&str> = step.lines().collect();
                let (command, expected) = lines
                    .split_at(1 + lines.iter().take_while(|line| line.ends_with('\\')).count());
                let script = format!("exec 2>&1\n{}", command.join("\n"));
                let output = Command::new("sh")
                    .args(["-c", &script])
                    .env("PATH", &path)
                    .current_dir(&scratch)
                    .output()
                    .unwrap();
                let got = String::from_utf8_lossy(&output.stdout);
                if !fits(expected, &got.lines().collect::<Vec<_>>()) {
                    faults.push(format!(
                        "{}: `{}` printed:\n{got:.3000}",
                        page.display(),
                        command[0]
                    ));
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_commands_that_stand_for_other_tools_run() {
    let folder = Folder::new();
    let files = [
        ("k.cubin", "saxpy.lineinfo.sm_90a.cubin"),
        ("k.co", "saxpy.gfx942.co"),
        ("k.s", "saxpy.gfx942.s"),
        ("lib.so", "libsaxpy.so"),
        ("program", "sum.ia64"),
        ("program.s", "sum.ia64.s"),
    ];
    files.iter().for_each(|(name, original)| folder.write(name, sample(original)));
    folder.assemble("sm_90a", "k.bin", "EXIT");
    folder.assemble("ia64", "code", "br.ret.sptk.many rp");
    let page = fs::read_to_string("docs/other-tools.md").unwrap();
    let commands: Vec<&str> =
        page.split('`').filter_map(|code| code.strip_prefix("isaloom ")).collect();
    assert!(commands.len() > 15);
    for command in commands {
        folder.ok(command);
    }
}

/// These need a vendor's tool, so they are run as far as they get without one.
#[test]
fn the_commands_that_need_another_tool_ask_only_for_that() {
    let (folder, mut count) = (Folder::with(&["saxpy.gfx942.co"]), 0);
    for page in all_pages() {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for line in blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("isaloom ")) {
            let words = line.split(" #").next().unwrap().split_whitespace();
            let words =
                words.map(|word| if word.starts_with('/') { "saxpy.gfx942.co" } else { word });
            let ran =
                finish(command().args(words).env("PATH", "").current_dir(folder.path("")), b"");
            let lacks = ["llvm-mc", "nvdisasm", "cannot run", "cannot read"]
                .iter()
                .any(|what| ran.err.contains(what));
            assert!(ran.status == 1 && lacks, "{line}: {}", ran.err);
            count += 1;
        }
    }
    assert!(count > 4);
}

#[test]
fn each_command_s_help_opens_with_its_summary() {
    let folder = Folder::new();
    let overview = folder.ok("--help");
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let summaries: Vec<_> = commands.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(summaries.len() > 15);
    for (name, summary) in summaries.into_iter().filter(|(name, _)| *name != "help") {
        assert_eq!(folder.ok(&format!("{name} --help")).lines().next(), Some(summary.trim()));
    }
}

#[test]
fn links_between_the_pages_lead_somewhere() {
    for page in all_pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for link in prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.contains("://") || page.parent().unwrap().join(link).exists(),
                "{}: {link}",
                page.display()
            );
        }
    }
}
