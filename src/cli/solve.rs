//! `solve`: learns a SASS spec from nvdisasm.

use std::collections::BTreeSet;
use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::input;
use super::options::JobsArgs;
use super::output::{self, Output};
use crate::container::{CodeObject, Container, EntryKind};
use crate::display::printable;
use crate::family::Target;
use crate::solver::timing::{self, Evidence, Ptxas};
use crate::solver::{self, Agreement, Cached, Nvdisasm, Oracle, Part, Solution, Task, Word};
use crate::spec::Source;
use crate::threads;

/// How many words of each kind of disagreement are shown.
const EXAMPLES: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  isaloom solve -t sm_103a -o sm_103a.isa\n  \
    isaloom solve -t sm_86 --only LDG,IMAD --from kernels.cubin -o few.isa")]
pub struct Args {
    /// The GPUs to learn, such as sm_90a. Several share the lines that they agree on
    #[arg(short, long, value_name = "TARGET,...", value_delimiter = ',', required = true)]
    target: Vec<String>,
    /// Learn only the opcodes of these mnemonics
    #[arg(long, value_name = "MNEMONIC,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Also start from the code in these cubins or fat files, and copy their unprinted bits
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Write the spec to this file, or as several files if it is a folder
    #[arg(short, long, value_name = "SPEC")]
    output: Option<PathBuf>,
    /// The nvdisasm to ask. Of several, each target has the first that knows it
    #[arg(long, value_name = "PROGRAM", default_value = "nvdisasm")]
    nvdisasm: Vec<PathBuf>,
    /// The ptxas from whose output latencies are learned. It may be repeated too
    #[arg(long, value_name = "PROGRAM", default_value = "ptxas")]
    ptxas: Vec<PathBuf>,
    /// Learn only the latencies, of built-in targets
    #[arg(long, conflicts_with = "only")]
    timing: bool,
    /// Give up when one run of a tool takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u64,
    /// Where to keep nvdisasm's answers [default: ~/.cache/isaloom]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobsArgs,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.target.iter_mut().for_each(|name| *name = name.trim().to_ascii_lowercase());
    args.only.iter_mut().for_each(|name| *name = name.trim().to_ascii_uppercase());
    if let Some((_, twice)) =
        args.target.iter().enumerate().find(|(place, name)| args.target[..*place].contains(name))
    {
        bail!(super::Usage(format!("the target {twice} is named twice")));
    }
    args.solve()
}

impl Args {
    fn solve(&self) -> Result<ExitCode> {
        if self.timing {
            let targets = self.target.iter().map(|name| Target::builtin(name));
            let text =
                self.learn_timing(&self.ptxas()?, &targets.collect::<Result<Vec<_>, _>>()?)?;
            let mut out = Output::open(self.output.as_deref(), &self.from)?;
            out.write_all(text.as_bytes()).context("cannot write the spec")?;
            return out.finish().map(|()| ExitCode::SUCCESS);
        }
        // Whatever can go wrong at once should, before minutes are spent.
        let oracles = self
            .target
            .iter()
            .map(|target| self.nvdisasm(target))
            .collect::<Result<Vec<_>, _>>()?;
        let version = listed(oracles.iter().map(Oracle::version));
        let real = self
            .starting_cubins()?
            .iter()
            .map(|cubins| words_of(cubins))
            .collect::<Result<Vec<_>>>()?;
        let folder = self.output.as_deref().filter(|path| path.is_dir());
        let file = folder
            .is_none()
            .then(|| Output::open(self.output.as_deref(), &self.from))
            .transpose()?;
        let cache = self.cache_folder()?;
        // A few mnemonics are too few to read ptxas's output with.
        let ptxas = self.only.is_empty().then(|| self.ptxas()).and_then(|found| {
            let warn = |error| {
                output::report("warning", format_args!("{error}; no latencies are learned"))
            };
            found.map_err(warn).ok()
        });

        let mut solutions = Vec::new();
        for ((target, oracle), real) in self.target.iter().zip(oracles).zip(real) {
            let task = Task { target, only: &self.only, real, jobs: self.jobs.get() };
            self.learn(&mut Cached::open(oracle, &cache, target)?, task)?.join(&mut solutions);
        }
        let header = format!(
            "// Learned from {version}. Change the solver, not this file.\n//   {}\n\n",
            self.command()
        );
        let parts = solver::spec(&solutions);
        let source = |part: &Part| Source {
            name: format!("{}.isa", part.name),
            text: header.clone() + &part.text,
        };
        let mut sources: Vec<Source> = parts.iter().map(source).collect();
        let compile = |name: &String| Target::compile(&sources, Some(name));
        let targets = threads::try_each(self.jobs.get(), &self.target, compile)?;
        let timing = ptxas.map(|ptxas| self.learn_timing(&ptxas, &targets)).transpose()?;
        sources.extend(timing.clone().map(|text| Source { name: "timing.isa".into(), text }));
        if let Some(mut file) = file {
            let texts: Vec<&str> =
                parts.iter().map(|part| &*part.text).chain(timing.as_deref()).collect();
            file.write_all((header + &texts.join("\n")).as_bytes())
                .context("cannot write the spec")?;
            file.finish()?;
        } else if let Some(folder) = folder {
            sources.iter().try_for_each(|source| {
                output::write_file(&folder.join(&source.name), source.text.as_bytes(), &self.from)
            })?;
        }
        for target in &targets {
            let Some(solution) = solutions.iter().find(|solution| solution.name() == target.name())
            else {
                continue;
            };
            report(solution, &solution.check(&mut self.nvdisasm(solution.name())?, target)?);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn nvdisasm(&self, target: &str) -> Result<Nvdisasm, solver::Error> {
        let open = |program| {
            Nvdisasm::new(program, target, Duration::from_secs(self.timeout), self.jobs.get())
        };
        let first = open(&self.nvdisasm[0]);
        self.nvdisasm[1..]
            .iter()
            .fold(first, |found, next| found.or_else(|error| open(next).or(Err(error))))
    }

    fn ptxas(&self) -> Result<Vec<Ptxas>, solver::Error> {
        self.ptxas
            .iter()
            .map(|program| Ptxas::new(program, Duration::from_secs(self.timeout)))
            .collect()
    }

    /// The text of the timing tables, from generated chains and the `--from` files.
    fn learn_timing(&self, programs: &[Ptxas], targets: &[Target]) -> Result<String> {
        let given = self.starting_cubins()?;
        let learn = |(target, given): (&Target, &Vec<Vec<u8>>)| -> Result<Evidence> {
            let mut evidence = Evidence::default();
            // A later ptxas may wait for a result by a barrier where an earlier one knew its latency.
            let knowing: Vec<&Ptxas> =
                programs.iter().filter(|ptxas| ptxas.knows(target.name())).collect();
            let knowing = if knowing.is_empty() { vec![&programs[0]] } else { knowing };
            let chains = knowing
                .iter()
                .map(|ptxas| ptxas.chains(target.name()))
                .collect::<Result<Vec<_>, _>>()?;
            for cubin in given.iter().chain(&chains) {
                evidence.add(target, &CodeObject::parse(cubin)?);
            }
            Ok(evidence)
        };
        let learned = threads::try_each(self.jobs.get(), targets.iter().zip(&given), learn)?;
        let learned: Vec<_> = targets.iter().zip(learned).collect();
        let (version, command) =
            (listed(programs.iter().map(|ptxas| ptxas.version.clone())), self.command());
        let header = format!(
            "// Learned from ptxas {version}. Change the solver, not this file.\n//   {command}\n\n"
        );
        Ok(header + &timing::spec_text(&learned))
    }

    fn learn(&self, oracle: &mut dyn Oracle, task: Task) -> Result<Solution> {
        let target = task.target;
        let style = ProgressStyle::with_template(
            "{prefix} {wide_bar} {pos}/{len} opcodes, {msg} probes, {elapsed}",
        )?;
        let bar =
            ProgressBar::new(0).with_style(style).with_prefix(target.to_owned()).with_message("0");
        bar.enable_steady_tick(Duration::from_millis(500));
        let solution = solver::solve(oracle, task, |progress| {
            bar.set_length(progress.opcodes as u64);
            bar.set_position(progress.finished as u64);
            bar.set_message(progress.probes.to_string());
        });
        bar.finish_and_clear();
        let mut solution = solution?;
        // An `a` target has all the instructions of the plain and `f` ones.
        let lesser = target
            .strip_suffix('a')
            .into_iter()
            .flat_map(|plain| [plain.to_owned(), format!("{plain}f")]);
        for name in lesser.filter(|name| !self.target.contains(name)) {
            match self.nvdisasm(&name) {
                Ok(mut other) => solution.adopt(&name, &mut other, oracle)?,
                Err(solver::Error::Failed { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        solution.add_old_names();
        Ok(solution)
    }

    fn cache_folder(&self) -> Result<PathBuf> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let base = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        self.cache
            .clone()
            .or(base.map(|base| base.join("isaloom")))
            .context("there is no home folder, so name one with --cache")
    }

    /// For each target, its cubins in the `--from` files.
    fn starting_cubins(&self) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut cubins = vec![Vec::new(); self.target.len()];
        for path in &self.from {
            let bytes = input::map_file(path)?;
            self.add_cubins(&bytes, &mut cubins).with_context(|| path.display().to_string())?;
        }
        Ok(cubins)
    }

    fn add_cubins(&self, bytes: &[u8], cubins: &mut [Vec<Vec<u8>>]) -> Result<()> {
        let file = Container::parse(bytes)?;
        file.require_code()?;
        let mut found = false;
        for (target, cubins) in self.target.iter().zip(cubins) {
            for entry in file
                .entries()
                .iter()
                .filter(|entry| entry.kind == EntryKind::Code && entry.is_for(target))
            {
                let bytes = file.load(entry)?;
                CodeObject::parse(&bytes)?;
                cubins.push(bytes.into_owned());
                found = true;
            }
        }
        if !found {
            bail!("it has no code for {}", self.target.join(" or "));
        }
        Ok(())
    }

    /// The options that decide the spec, without the folders of this machine.
    fn command(&self) -> String {
        let mut command = format!("isaloom solve -t {}", self.target.join(","));
        if !self.only.is_empty() {
            command += &format!(" --only {}", self.only.join(","));
        }
        let name = |path: &Path| {
            printable(&path.file_name().unwrap_or_default().to_string_lossy()).into_owned()
        };
        if !self.from.is_empty() {
            command += &format!(
                " --from {}",
                self.from.iter().map(|path| name(path)).collect::<Vec<_>>().join(" ")
            );
        }
        // A final backslash would join the next line to the comment.
        command.trim_end_matches('\\').to_owned()
    }
}

fn listed(versions: impl Iterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(versions)).join(" and ")
}

fn words_of(cubins: &[Vec<u8>]) -> Result<Vec<Word>> {
    let mut words = Vec::new();
    for cubin in cubins {
        let object = CodeObject::parse(cubin)?;
        let code = object.sections.iter().flat_map(|section| section.bytes.as_chunks().0);
        words.extend(code.map(|&word| Word::from_le_bytes(word)));
    }
    Ok(words)
}

fn report(solution: &Solution, agreement: &Agreement) {
    let Agreement { legal, misprinted, refused, illegal } = agreement;
    let printed = legal - misprinted.len();
    let share = 100.0 * printed as f64 / (*legal).max(1) as f64;
    output::report(
        solution.name(),
        format_args!(
            "{} opcodes. Of {legal} fresh legal words, {printed} print as nvdisasm prints them ({share:.3}%) and {} of those \
             assemble. Of {} illegal ones, {} print all the same.",
            solution.opcodes(),
            printed - refused.len(),
            illegal.0,
            illegal.1
        ),
    );
    let tolerated = solution.tolerated().map(|word| (word, "(illegal)".to_owned()));
    let unexplained: Vec<_> = solution.unexplained().cloned().chain(tolerated).collect();
    for (what, words) in [
        ("unexplained", &unexplained),
        ("printed differently", misprinted),
        ("not assembled", refused),
    ] {
        for (word, text) in words.iter().step_by(words.len().div_ceil(EXAMPLES).max(1)) {
            output::report(
                "warning",
                format_args!("{}: {what}: {:032x}  {text}", solution.name(), word.swap_bytes()),
            );
        }
    }
}
