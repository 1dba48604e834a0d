//! Where a command writes. An existing file is replaced only by a complete new one, and an input never.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::input::{STANDARD, find_among};
use super::pending::Pending;

/// Linux follows no longer chain of symbolic links.
const MOST_LINKS: usize = 40;

/// A stream, or a file that takes its name at [`Output::finish`].
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    pending: Option<Pending>,
    terminal: bool,
}

/// What a path leads to, past its symbolic links.
enum Destination {
    /// A file that the caller has opened for us, such as `/dev/stdout`, and its name in `fd`.
    Descriptor(PathBuf),
    /// An absolute path, at which there may be nothing yet.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<Destination> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let folder = path.parent().unwrap_or(&path).canonicalize()?;
            if folder == Path::new("/dev/fd")
                || folder.starts_with("/proc") && folder.ends_with("fd")
            {
                return Ok(Destination::Descriptor(path));
            }
            match fs::read_link(&path) {
                Ok(next) => path = folder.join(next),
                Err(_) => return Ok(Destination::File(path)),
            }
        }
        Err(io::Error::other("its symbolic links go in a circle"))
    }
}

impl Output {
    /// Without a path, it is standard output. It must be none of `inputs`.
    pub fn open(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Output> {
        let path = path.unwrap_or(Path::new(STANDARD));
        let name = |path: &Path, standard: &str| match path == Path::new(STANDARD) {
            true => format!("standard {standard}"),
            false => path.display().to_string(),
        };
        if let Some(input) = find_among(path, inputs) {
            let (output, input) = (name(path, "output"), name(input, "input"));
            bail!("cannot write {output}: it is also read, as {input}; name another file with -o");
        }
        if path == Path::new(STANDARD) {
            return Ok(Output { terminal: io::stdout().is_terminal(), ..Output::to(io::stdout()) });
        }
        Output::create(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn to(stream: impl Write + Send + 'static) -> Output {
        Output { writer: BufWriter::new(Box::new(stream)), pending: None, terminal: false }
    }

    fn create(path: &Path) -> io::Result<Output> {
        Ok(match Destination::of(path)? {
            // Opened again, these two would not move the position that the shell writes on from.
            Destination::Descriptor(path) if path.ends_with("1") => Output::to(io::stdout()),
            Destination::Descriptor(path) if path.ends_with("2") => Output::to(io::stderr()),
            Destination::Descriptor(path) => Output::to(File::options().append(true).open(path)?),
            // A device or pipe such as /dev/null must not be renamed over.
            Destination::File(path) if path.exists() && !path.is_file() => {
                Output::to(File::options().write(true).open(path)?)
            }
            Destination::File(path) => {
                let (pending, file) = Pending::create(path)?;
                Output { pending: Some(pending), ..Output::to(file) }
            }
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

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

pub fn write_file(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<()> {
    let mut output = Output::open(Some(path), inputs)?;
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
