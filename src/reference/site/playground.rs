//! Puts the built playground into the site, with the tables of each target beside it.
//!
//! A page that is opened from a file may load scripts but not data, so the engine and the tables are
//! compressed and written as scripts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use maud::{PreEscaped, html};
use serde::Serialize;

use super::{Frame, Shelf, Sink};
use crate::threads;

/// What `playground/build` makes.
pub struct Playground {
    /// The content of its page.
    pub page: String,
    pub script: Vec<u8>,
    pub style: Vec<u8>,
    /// The library as WebAssembly.
    pub engine: Vec<u8>,
    /// The names of each instruction set.
    pub names: Vec<Vec<String>>,
}

/// `TargetInfo` in playground/web/protocol.ts.
#[derive(Serialize)]
struct TargetInfo<'a> {
    name: &'a str,
    names: &'a [String],
    file: &'a str,
    family: &'a str,
    chips: String,
    has_wave_sizes: bool,
    /// The mnemonics whose pages have other names than they have.
    pages: BTreeMap<&'a str, &'a str>,
}

impl Playground {
    pub(super) fn write(
        &self,
        shelves: &[Shelf],
        frame: Frame,
        jobs: usize,
        write: Sink,
    ) -> io::Result<()> {
        let mut targets = Vec::new();
        for shelf in shelves {
            threads::try_each(jobs, shelf.catalogs, |catalog| {
                let name = format!("tables/{}", shelf.target_files[catalog.target()]);
                write_payload(&name, catalog.target.table_bytes(), write)
            })?;
            targets.extend(shelf.catalogs.iter().map(|catalog| {
                let name = catalog.target();
                let pages =
                    catalog.mnemonics.keys().map(|name| (&**name, &*shelf.mnemonic_files[&**name]));
                TargetInfo {
                    name,
                    names: self
                        .names
                        .iter()
                        .find(|names| names.iter().any(|own| own == name))
                        .map_or(&[], |names| names),
                    file: &shelf.target_files[name],
                    family: shelf.family.name(),
                    chips: catalog.chips(),
                    has_wave_sizes: shelf.family.framing().has_wave_sizes
                        && catalog.target.property("lanes").is_none(),
                    pages: pages.filter(|(name, file)| name != file).collect(),
                }
            }));
        }
        let content = html! {
            link rel="stylesheet" href="playground.css";
            div #app data-targets=(serde_json::to_string(&targets)?) { (PreEscaped(&self.page)) }
            script src="playground.js" {}
        };
        write_payload("engine", &self.engine, write)?;
        write("playground/playground.js", &self.script)?;
        write("playground/playground.css", &self.style)?;
        write(
            "playground/index.html",
            frame.page("isaloom playground", "../", html! {}, content).0.as_bytes(),
        )
    }
}

/// playground/web/payload.ts reads it.
fn write_payload(name: &str, bytes: &[u8], write: Sink) -> io::Result<()> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes)?;
    let script = format!(
        "document.currentScript.payload = \"{}\";\n",
        BASE64_STANDARD.encode(packer.finish()?)
    );
    write(&format!("playground/{name}.js"), script.as_bytes())
}
