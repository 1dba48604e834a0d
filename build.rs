//! Compiles the built-in specs into one compressed blob per target.

// The compiler's tables also have the methods that only the codec calls.
#[allow(dead_code, unused_imports)]
#[path = "src/spec/mod.rs"]
mod spec;

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, thread};

use spec::{Source, Spec, semantics};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FAMILIES: [&str; 4] = ["nvidia", "amd", "agx", "itanium"];

/// An operand names no more registers of a file than this. A mode selects the others, which no analysis follows.
const MOST_NAMED: u32 = 256;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=specs");
    build().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut list = String::from("&[\n");
    for family in FAMILIES {
        let sources = Source::read_all(&Path::new("specs").join(family))?;
        fs::write(out.join(format!("{family}.registers")), register_files(&sources)?)?;
        if env::var_os(format!("CARGO_FEATURE_{}", family.to_uppercase())).is_some() {
            list += &compile_family(family, &sources, &out)?;
        }
    }
    Ok(fs::write(out.join("builtin.rs"), list + "]")?)
}

/// An array of the names and sizes that the spec's `registers` lines declare. The analyses number them as constants.
fn register_files(sources: &[Source]) -> Result<String> {
    let lines = sources.iter().flat_map(|source| source.text.lines());
    let mut files = Vec::new();
    for line in lines.filter(|line| line.starts_with("registers ")) {
        for item in semantics::parse(line).map_err(|error| format!("{line}: {}", error.1))? {
            let semantics::Item::Registers(declared) = item else { continue };
            files.extend(
                declared
                    .into_iter()
                    .map(|file| (file.name, file.count.unwrap_or(1).min(MOST_NAMED))),
            );
        }
    }
    Ok(format!("{files:?}"))
}

/// Writes the family's blobs, unless its spec and the compiler are unchanged, and returns its lines of the list.
fn compile_family(family: &str, sources: &[Source], out: &Path) -> Result<String> {
    let spec = Spec::read(sources)?;
    let mut hasher = DefaultHasher::new();
    sources.iter().for_each(|source| source.text.hash(&mut hasher));
    fs::metadata(env::current_exe()?)?.modified()?.hash(&mut hasher);
    let (stamp_path, stamp) = (out.join(format!("{family}.stamp")), hasher.finish().to_string());
    if fs::read_to_string(&stamp_path).ok().as_ref() != Some(&stamp) {
        fs::write(&stamp_path, "")?;
        let write = |index: usize| -> Result<()> {
            let blob = spec.compile(index)?;
            let packed = lz4_flex::compress_prepend_size(bytemuck::cast_slice(&blob));
            Ok(fs::write(out.join(&spec.targets()[index][0]), packed)?)
        };
        thread::scope(|scope| {
            let workers: Vec<_> =
                (0..spec.targets().len()).map(|index| scope.spawn(move || write(index))).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| "the spec compiler panicked")?)
        })?;
        fs::write(&stamp_path, stamp)?;
    }
    let mut lines = String::new();
    for names in spec.targets() {
        writeln!(lines, "builtin!({:?}, {names:?}),", names[0])?;
    }
    Ok(lines)
}
