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

use spec::{Source, Spec};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FAMILIES: [&str; 4] = ["nvidia", "amd", "agx", "itanium"];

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
        let folder = Path::new("specs").join(family);
        if env::var_os(format!("CARGO_FEATURE_{}", family.to_uppercase())).is_some()
            && folder.exists()
        {
            list += &compile_family(family, &Source::read_all(&folder)?, &out)?;
        }
    }
    Ok(fs::write(out.join("builtin.rs"), list + "]")?)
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
