//! Answers the playground's requests. playground/web/protocol.ts has the same messages as types.
//!
//! A [`Workbench`] holds the tables that the page has sent, the [`snippet`] that was last typed, and the
//! [`file`] that was dropped. Both kinds of source end as a code object, which a [`report`] describes line by line.

mod file;
mod report;
mod snippet;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::file::File;
use crate::api::Hooks;
use crate::{Assembler, CodeObject, Diagnostic, Target};

type Result<T> = std::result::Result<T, String>;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Request {
    /// Comes with the tables of a target that has these names.
    Tables {
        names: Vec<String>,
    },
    Assemble {
        target: String,
        wave64: bool,
        fix: bool,
        text: String,
    },
    Disassemble {
        target: String,
        wave64: bool,
        hex: String,
    },
    /// Comes with a file.
    Open,
    Object {
        number: usize,
    },
    /// Without a name, the whole source.
    View {
        name: Option<String>,
    },
    Edit {
        text: String,
        fix: bool,
    },
    Explain {
        scope: Scope,
        offset: usize,
    },
    Graph,
    /// Is answered with the bytes of the code object, or of the whole file around it.
    Download {
        whole: bool,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Snippet,
    File,
}

/// The targets whose tables have come, under each of their names.
#[derive(Default)]
struct Loaded(Vec<Target>);

impl Loaded {
    fn find(&self, name: &str) -> Result<Target> {
        let found = self.0.iter().find(|target| target.name().eq_ignore_ascii_case(name));
        found
            .cloned()
            .ok_or_else(|| format!("this page has not loaded a target `{}`", name.escape_debug()))
    }
}

/// What the assembler made of a source.
#[derive(Default)]
struct Build {
    /// Nothing if it was refused.
    bytes: Option<Vec<u8>>,
    /// Each instruction's offset in the bytes and in the source.
    placements: Vec<(u64, usize)>,
    diagnostics: Vec<Diagnostic>,
    notes: Vec<String>,
}

impl Build {
    fn of(source: &str, loaded: &Loaded, assembler: &Assembler) -> Build {
        let (placements, find) = (RefCell::default(), |name: &str| loaded.find(name));
        let hooks =
            Hooks { placements: Some(&placements), find_target: Some(&find), ..Hooks::default() };
        let made = assembler.assemble_with("line".as_ref(), Vec::from(source).into(), hooks);
        let placements = placements.take();
        match made {
            Ok(made) => Build {
                bytes: Some(made.bytes),
                placements,
                diagnostics: made.diagnostics,
                notes: made.notes,
            },
            Err(error) => {
                Build { placements, diagnostics: error.diagnostics().into(), ..Build::default() }
            }
        }
    }
}

/// The state of one page.
#[derive(Default)]
pub struct Workbench {
    loaded: Loaded,
    snippet: Option<CodeObject>,
    file: Option<File>,
}

/// JSON with either `value` or `error`, and the bytes that go with it.
pub struct Answer {
    /// The JSON.
    pub json: Vec<u8>,
    /// Empty but for a download.
    pub bytes: Vec<u8>,
}

fn value(value: impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Success<T> {
        value: T,
    }
    serde_json::to_vec(&Success { value }).map_err(message)
}

impl Workbench {
    /// Answers a request in JSON, which `bytes` came with.
    pub fn answer(&mut self, request: &[u8], bytes: Vec<u8>) -> Answer {
        let mut download = Vec::new();
        let request = serde_json::from_slice(request).map_err(message);
        let json = request.and_then(|request| self.serve(request, bytes, &mut download));
        Answer {
            json: json.unwrap_or_else(|error| json!({ "error": error }).to_string().into()),
            bytes: download,
        }
    }

    fn serve(
        &mut self,
        request: Request,
        bytes: Vec<u8>,
        download: &mut Vec<u8>,
    ) -> Result<Vec<u8>> {
        let Workbench { loaded, snippet, file } = self;
        match request {
            Request::Tables { names } => {
                loaded.0.extend(Target::from_table_bytes(&names, &bytes));
                value(())
            }
            Request::Assemble { target, wave64, fix, text } => {
                let target = loaded.find(&target)?.with_wave64(wave64);
                let (translation, code) = snippet::assemble(&target, loaded, &text, fix)?;
                *snippet = code;
                value(translation)
            }
            Request::Disassemble { target, wave64, hex } => {
                let target = loaded.find(&target)?.with_wave64(wave64);
                let (translation, code) = snippet::disassemble(&target, &hex)?;
                *snippet = code;
                value(translation)
            }
            Request::Open => {
                *file = None;
                value(file.insert(File::open(bytes)?).objects())
            }
            Request::Object { number } => value(opened(file)?.choose(number, loaded)?),
            Request::View { name } => value(opened(file)?.object()?.view(name)?),
            Request::Edit { text, fix } => value(opened(file)?.object()?.edit(&text, fix, loaded)?),
            Request::Explain { scope: Scope::Snippet, offset } => {
                value(explain(snippet.as_ref().ok_or("there is no code")?, offset)?)
            }
            Request::Explain { scope: Scope::File, offset } => {
                value(explain(opened(file)?.object()?.code()?, offset)?)
            }
            Request::Graph => value(opened(file)?.object()?.graph()?),
            Request::Download { whole } => {
                *download = opened(file)?.rebuilt(whole)?;
                value(())
            }
        }
    }
}

fn opened(file: &mut Option<File>) -> Result<&mut File> {
    file.as_mut().ok_or_else(|| "no file is open".into())
}

fn message(error: impl ToString) -> String {
    error.to_string()
}

/// The HTML that explains the instruction at this offset of a code object.
fn explain(code: &CodeObject, offset: usize) -> Result<String> {
    let routines = code.routines(None).map_err(message)?;
    let routine = routines.iter().find(|routine| routine.extent().contains(&offset));
    let routine = routine.ok_or("there is no instruction here")?;
    let offset = offset - routine.extent().start;
    Ok(routine.target().explain_as_html(routine.code(), offset, routine.address()))
}
