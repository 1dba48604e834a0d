//! Files and streams. An existing file is replaced only by a complete new one.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;

use super::pending::Pending;

/// The bytes of an input file.
pub enum Input {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Input::Mapped(map) => map,
            Input::Read(bytes) => bytes,
        }
    }
}

/// Maps a file, or reads a pipe. `-` is standard input.
pub fn map_file(path: &Path) -> Result<Input> {
    let open = || -> io::Result<Input> {
        let mut bytes = Vec::new();
        if path == Path::new("-") {
            io::stdin().read_to_end(&mut bytes)?;
            return Ok(Input::Read(bytes));
        }
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read, and our own output replaces files by renaming.
            return unsafe { Mmap::map(&file) }.map(Input::Mapped);
        }
        file.read_to_end(&mut bytes)?;
        Ok(Input::Read(bytes))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// Standard output, or a file that takes its name at [`Output::finish`].
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    pending: Option<Pending>,
    terminal: bool,
}

impl Output {
    pub fn open(path: Option<&Path>) -> Result<Output> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let terminal = io::stdout().is_terminal();
            return Ok(Output {
                writer: BufWriter::new(Box::new(io::stdout())),
                pending: None,
                terminal,
            });
        };
        Output::create(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn create(path: &Path) -> io::Result<Output> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            // A device or pipe such as /dev/null must not be renamed over.
            let device = File::options().write(true).open(path)?;
            return Ok(Output {
                writer: BufWriter::new(Box::new(device)),
                pending: None,
                terminal: false,
            });
        }
        let path =
            if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let (pending, file) = Pending::create(path)?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Output {
            writer: BufWriter::new(Box::new(file)),
            pending: Some(pending),
            terminal: false,
        })
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    /// Whether to write colour: only to a terminal, and not under `NO_COLOR`.
    pub fn wants_colour(&self) -> bool {
        self.terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().context("cannot write the output")?;
        drop(self.writer);
        if let Some(pending) = self.pending {
            let failure = format!("cannot write {}", pending.path().display());
            pending.finish().context(failure)?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut output = Output::open(Some(path))?;
    output.write_all(bytes).with_context(|| format!("cannot write {}", path.display()))?;
    output.finish()
}

/// Writes `level: message` to standard error, with control characters spelled out.
pub fn report(level: &str, message: impl Display) {
    let mut line = format!("{level}: ");
    let message = message.to_string();
    for c in message.strip_prefix(line.as_str()).unwrap_or(&message).chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
    }
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{line}");
}
