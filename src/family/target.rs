//! A target: the tables of one instruction set, built in or compiled from a spec.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Framing;
use crate::codec::Pages;
use crate::spec::tables::{Family, Tables};
use crate::spec::{Cube, Source, Spec, SpecError, Word, suggest};

/// The `given` bit that AMD specs test for wave64 code.
const WAVE64_BIT: u32 = 192;
/// A higher number is taken for a chip that came out later, and not for a slip.
const NEWEST_SM: u8 = 121;

/// Lines of names, a colon, and what to do without a spec for them.
const LACKING: &str = include_str!("../../specs/lacking.txt");

struct Builtin {
    names: &'static [&'static str],
    /// An LZ4 block after its size. All the tables together would be three times the rest of the program.
    packed: &'static [u8],
    blob: &'static OnceLock<Arc<Pages>>,
}

impl Builtin {
    fn unpack(&self) -> Arc<Pages> {
        const INTACT: &str = "the build script wrote it";
        let (size, block) = lz4_flex::block::uncompressed_size(self.packed).expect(INTACT);
        let mut blob = Pages::new(size, 0);
        lz4_flex::decompress_into(block, &mut blob).expect(INTACT);
        Arc::new(blob)
    }
}

fn blob_of(bytes: &[u8]) -> Arc<Pages> {
    let mut blob = Pages::new(bytes.len(), bytes.len());
    blob.copy_from_slice(bytes);
    Arc::new(blob)
}

#[allow(unused_macros)]
macro_rules! builtin {
    ($file:literal, $names:expr) => {{
        static BLOB: OnceLock<Arc<Pages>> = OnceLock::new();
        let packed = include_bytes!(concat!(env!("OUT_DIR"), "/", $file));
        Builtin { names: &$names, packed, blob: &BLOB }
    }};
}

static BUILTIN: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// Why there is no such target.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No target has this name.
    #[error("unknown target `{}`{hint}", name.escape_debug())]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// A suggestion, or where to find the list.
        hint: String,
    },
    /// A chip has this name, but no spec describes it.
    #[error("{name} is a real target that isaloom has no spec for; {advice}")]
    Lacking {
        /// The name that was asked for.
        name: String,
        /// How to read its code all the same.
        advice: &'static str,
    },
    /// The spec has these targets, and none was named.
    #[error("the spec has several targets, so name one: {0}")]
    Ambiguous(String),
    /// The spec does not compile.
    #[error(transparent)]
    Spec(#[from] SpecError),
}

/// One instruction set. Cloning it is cheap.
#[derive(Clone)]
pub struct Target {
    name: Arc<str>,
    blob: Arc<Pages>,
    wave64: bool,
    /// Read when the first is asked for.
    properties: Arc<OnceLock<FxHashMap<Box<str>, Box<str>>>>,
}

impl Target {
    fn new(name: &str, blob: Arc<Pages>) -> Target {
        Target { name: name.into(), blob, wave64: false, properties: Arc::default() }
    }

    /// The built-in target with this name, in any letter case.
    pub fn builtin(name: &str) -> Result<Target, TargetError> {
        let all = || {
            BUILTIN
                .iter()
                .flat_map(|builtin| builtin.names.iter().map(move |&name| (name, builtin)))
        };
        let Some((name, builtin)) = all().find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            if let Some(advice) = Target::advice_for(name) {
                return Err(TargetError::Lacking { name: name.to_ascii_lowercase(), advice });
            }
            let hint =
                Some(suggest(name, all().map(|(name, _)| name))).filter(|hint| !hint.is_empty());
            return Err(TargetError::Unknown {
                name: name.into(),
                hint: hint.unwrap_or("; `isaloom targets` lists them".into()),
            });
        };
        Ok(Target::new(name, builtin.blob.get_or_init(|| builtin.unpack()).clone()))
    }

    /// What to do about a real target that is not built in.
    pub(crate) fn advice_for(name: &str) -> Option<&'static str> {
        let is_named = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        let mut rows = LACKING.lines().filter_map(|line| line.split_once(": "));
        let listed = rows.find(|(names, _)| is_named(names)).map(|(_, advice)| advice);
        let is_newer = super::nvidia::sm_number(name).is_some_and(|sm| sm > NEWEST_SM);
        listed.or(is_newer.then_some("`isaloom solve` learns one from an nvdisasm that knows it"))
    }

    /// The names of each built-in instruction set, its main name first.
    pub fn builtin_names() -> impl Iterator<Item = &'static [&'static str]> {
        BUILTIN.iter().map(|builtin| builtin.names)
    }

    /// Compiles a target of a spec. Without a name, the spec must have only one.
    pub fn compile(sources: &[Source], name: Option<&str>) -> Result<Target, TargetError> {
        let spec = Spec::read(sources)?;
        let all = || {
            spec.targets()
                .iter()
                .enumerate()
                .flat_map(|(index, names)| names.iter().map(move |name| (index, name.as_str())))
        };
        let listed = || all().map(|(_, name)| name).collect::<Vec<_>>().join(", ");
        let (index, name) = match (name, spec.targets()) {
            (None, [only]) => (0, only[0].as_str()),
            (None, _) => return Err(TargetError::Ambiguous(listed())),
            (Some(name), _) => all()
                .find(|(_, known)| known.eq_ignore_ascii_case(name))
                .ok_or_else(|| TargetError::Unknown {
                    name: name.into(),
                    hint: format!("; the spec has {}", listed()),
                })?,
        };
        Ok(Target::new(name, blob_of(bytemuck::cast_slice(&spec.compile(index)?))))
    }

    /// Its tables, for `from_table_bytes` in the same version of isaloom.
    pub(crate) fn table_bytes(&self) -> &[u8] {
        &self.blob
    }

    /// A target that is not built in under each of its names, from what [`Target::table_bytes`] gave.
    #[cfg(feature = "playground")]
    pub(crate) fn from_table_bytes(names: &[String], bytes: &[u8]) -> Vec<Target> {
        let blob = blob_of(bytes);
        names.iter().map(|name| Target::new(name, Arc::clone(&blob))).collect()
    }

    /// The name that it was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The family that it belongs to.
    pub fn family(&self) -> Family {
        self.tables().family()
    }

    pub(crate) fn framing(&self) -> &'static Framing {
        self.family().framing()
    }

    /// The same target for wave64 or wave32 code. Only AMD targets that have both sizes care.
    #[must_use]
    pub fn with_wave64(&self, wave64: bool) -> Target {
        Target { wave64, ..self.clone() }
    }

    pub(crate) fn is_wave64(&self) -> bool {
        self.wave64
    }

    /// Its name, without the letter by which NVIDIA tells how portable the code is.
    pub(crate) fn chip(&self) -> &str {
        super::nvidia::chip(&self.name)
    }

    /// What the spec's `chip` lines say of it. A later one counts, and one for its very name before all.
    pub(crate) fn property(&self, name: &str) -> Option<&str> {
        let properties = self.properties.get_or_init(|| {
            let (tables, suffix) = (self.tables(), format!("@{}", self.chip()));
            let all: Vec<_> = tables.notes("chip").collect();
            let own =
                all.iter().filter_map(|&(key, value)| Some((key.strip_suffix(&suffix)?, value)));
            all.iter().copied().chain(own).map(|(key, value)| (key.into(), value.into())).collect()
        });
        properties.get(name).map(|value| &**value)
    }

    /// A property that is a number.
    pub(crate) fn figure(&self, name: &str) -> Option<u64> {
        self.property(name)?.parse().ok()
    }

    /// Where the driver puts a figure of the launch, or the arguments, in constant bank 0.
    pub(crate) fn launch_constant(&self, name: &str) -> Option<u64> {
        let mut places = self.property("launch-constants")?.split('/');
        places.find_map(|place| place.strip_prefix(name)?.strip_prefix(':')?.parse().ok())
    }

    /// Whether the two are names for one instruction set.
    pub(crate) fn is_same_isa(&self, other: &Target) -> bool {
        Arc::ptr_eq(&self.blob, &other.blob) || self.table_bytes() == other.table_bytes()
    }

    pub(crate) fn tables(&self) -> Tables<'_> {
        Tables::view(bytemuck::cast_slice(&self.blob))
    }

    /// The framing's bits, as far as they are the same for all instructions.
    pub(crate) fn context(&self) -> Cube {
        let tables = self.tables();
        let bit = Word::ZERO.with(WAVE64_BIT, 1, tables.family().framing().has_wave_sizes.into());
        Cube::of(Word::ZERO.with(WAVE64_BIT, 1, self.wave64.into()), tables.header.given & bit)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.name).finish()
    }
}
