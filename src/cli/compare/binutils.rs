//! GNU objdump as the reference for Itanium.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::random::Shape;
use super::reference::{Assembles, Case, Reference, plain, run_on, version_of};

const BUNDLE: usize = 16;

pub struct Objdump {
    program: PathBuf,
    version: String,
}

impl Objdump {
    pub fn new(program: &Path) -> Result<Self> {
        Ok(Objdump { program: program.into(), version: version_of(program)? })
    }
}

impl Reference for Objdump {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn shape(&self) -> Shape {
        Shape { len: BUNDLE, usual: BUNDLE, set: 0, kept: 0, batch: 40_000 }
    }

    fn read(&mut self, words: &[Vec<u8>]) -> Result<Vec<Case>> {
        let words: Vec<&[u8]> = words.iter().filter_map(|word| word.get(..BUNDLE)).collect();
        let mut command = Command::new(&self.program);
        let output =
            run_on(command.args(["-Dz", "-b", "binary", "-m", "ia64", "-EL"]), &words.concat())?;
        if !output.status.success() && !words.is_empty() {
            bail!("{} does not disassemble ia64 ({})", self.program.display(), output.status);
        }
        let mut slots = vec![Vec::new(); words.len()];
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let [address, _, text] = line.splitn(3, '\t').collect::<Vec<_>>()[..]
                && let Ok(address) = usize::from_str_radix(address.trim().trim_end_matches(':'), 16)
                && let Some(bundle) = slots.get_mut(address / BUNDLE)
                && !text.trim().is_empty()
            {
                bundle.push(plain(text));
            }
        }
        let case = |(index, (word, slots)): (usize, (&&[u8], Vec<String>))| Case {
            address: (index * BUNDLE) as u64,
            bytes: word.to_vec(),
            text: slots.join(" | "),
            assembles: Assembles::ToText,
        };
        let known = |case: &Case| {
            !case.text.is_empty() && !case.text.starts_with("[-") && !case.text.contains("data8")
        };
        Ok(words.iter().zip(slots).enumerate().map(case).filter(known).collect())
    }
}
