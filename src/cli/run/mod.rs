//! `isaloom run`

mod arguments;
mod coverage;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use self::arguments::{Argument, read_array};
use super::objects::{InputArgs, Object, Objects};
use super::options::{JobsArgs, KernelArgs};
use super::output::{Output, create_folder, report, write_file};
use super::routines::Format;
use super::{Usage, progress};
use crate::display::{readable, write_json};
use crate::threads::lock;
use crate::{Count, Function, Launch, Step};

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 1 if the kernel makes a mistake, or has something that is not modelled.

Examples:
  isaloom run saxpy.cubin -k saxpy --grid 4 --block 256 i32:1000 f32:1.5 x.npy y.npy -o out
  isaloom run --raw -t g13 shader.bin --registers r.npy -o out"
)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Any container of machine code, or with --raw, bare code
    file: PathBuf,
    /// The kernel's arguments: NAME.npy, a type and a number such as i32:5 or f32:1.5, or hex: and bytes
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    #[command(flatten)]
    kernel: KernelArgs,
    /// The blocks in the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = size, required_unless_present_any = ["raw", "coverage"])]
    grid: Option<[u32; 3]>,
    /// The threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = size, required_unless_present_any = ["raw", "coverage"])]
    block: Option<[u32; 3]>,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u64,
    /// Bare code's vector registers: uint32, with a row for each register and a column for each lane
    #[arg(long, value_name = "R.npy", requires = "raw")]
    registers: Option<PathBuf>,
    /// The folder for the arrays that changed
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print each step of one thread, such as 5 or 1,0/5,3
    #[arg(long, value_name = "[BLOCK/]THREAD", value_parser = thread)]
    trace: Option<[[u32; 3]; 2]>,
    /// Print how often each instruction ran, with its active lanes and bank conflicts
    #[arg(long)]
    profile: bool,
    /// How to print a trace or a profile
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Take a block for endless once its waves have run this many instructions
    #[arg(long, value_name = "N", default_value_t = Launch::MAX_STEPS)]
    max_steps: u64,
    /// Let this kind of mistake in shared memory pass
    #[arg(long, value_enum, value_name = "KIND")]
    allow: Vec<Allowed>,
    /// Run nothing, and list the instructions that are not modelled
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    jobs: JobsArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Allowed {
    /// Two waves touch one place with no barrier between, and one of them writes
    Race,
    /// A read of what nothing wrote
    Unwritten,
}

fn triple(text: &str, missing: u32) -> Result<[u32; 3], String> {
    let parts: Result<Vec<u32>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    let parts = parts
        .ok()
        .filter(|parts| parts.len() <= 3)
        .ok_or("expected one to three whole numbers, with commas between")?;
    Ok(std::array::from_fn(|axis| parts.get(axis).copied().unwrap_or(missing)))
}

fn size(text: &str) -> Result<[u32; 3], String> {
    triple(text, 1)
}

fn thread(text: &str) -> Result<[[u32; 3]; 2], String> {
    let (block, thread) = text.split_once('/').unwrap_or(("0", text));
    Ok([triple(block, 0)?, triple(thread, 0)?])
}

pub fn run(args: Args) -> Result<ExitCode> {
    let objects = Objects::open(&args.input, &args.file, &args.kernel)?;
    if args.coverage {
        let out = Output::open(None, &args.input.target.inputs(&[&args.file]))?;
        return coverage::report(&objects, out);
    }
    let (number, name) = choose(&args, &objects)?;
    objects.for_each(&objects.progress(false), |object| match object.number == number {
        true => args.run(&object, &name).context(object.title),
        false => Ok(()),
    })
}

/// The number of the object to run, and its kernel's name. A whole name wins over those that only contain it.
fn choose(args: &Args, objects: &Objects) -> Result<(usize, String)> {
    if args.input.raw {
        return Ok((0, String::new()));
    }
    let mut found = Vec::new();
    objects.for_each(&objects.progress(false), |object| {
        for kernel in object.code.functions()?.into_iter().filter(Function::is_kernel) {
            let (name, target) = (kernel.name().to_owned(), kernel.target().name().to_owned());
            found.extend(args.kernel.matches(&name).then_some((object.number, name, target)));
        }
        Ok(())
    })?;
    if found.iter().any(|(_, name, _)| args.kernel.names_exactly(name)) {
        found.retain(|(_, name, _)| args.kernel.names_exactly(name));
    }
    // A library may hold one kernel in several of its objects.
    found.dedup_by(|a, b| (&a.1, &a.2) == (&b.1, &b.2));
    match &found[..] {
        [(number, name, _)] => Ok((*number, name.clone())),
        [] => args
            .kernel
            .require_match(&args.file)
            .and_then(|()| bail!("{} holds no kernel", objects.name)),
        many => {
            let some: Vec<String> = many
                .iter()
                .take(8)
                .map(|(_, name, target)| format!("{} ({target})", readable(name)))
                .collect();
            bail!(Usage(format!(
                "{}: {} kernels could be meant, so choose with -k and -t: {}",
                objects.name,
                many.len(),
                some.join(", ")
            )))
        }
    }
}

impl Args {
    fn run(&self, object: &Object, name: &str) -> Result<()> {
        object.code.require_metadata()?;
        let mut functions = object.code.functions()?.into_iter();
        let code = functions.find(|function| function.name() == name).context("it has no code")?;
        let mut arguments = arguments::parse(&self.arguments)?;
        let mut inputs = self.input.target.inputs(&[&self.file]);
        inputs.extend(self.registers.clone());
        inputs.extend(arguments.iter().filter_map(Argument::file).map(|(path, _)| path.into()));
        let mut registers = self
            .registers
            .as_deref()
            .map(|path| read_array(path).map(|array| (path, array)))
            .transpose()?;
        let lanes = if self.block.is_none() || registers.is_some() { code.lanes()? } else { 0 };
        let mut rows: Option<Vec<u32>> = None;
        if let Some((path, array)) = &mut registers {
            let is_right = array.kind == "<u4"
                && !array.is_column_major
                && matches!(array.shape[..], [..=1024, columns] if columns == lanes as u64);
            ensure!(
                is_right,
                "{} must be uint32, with at most 1024 rows and a column for each of {lanes} lanes",
                path.display()
            );
            rows = Some(bytemuck::pod_collect_to_vec(array.data()));
        }
        let out = Mutex::new(Output::open(None, &inputs)?);
        // A closed pipe must not stop the kernel, whose arrays are the result.
        let show = |step: &Step| drop(self.show_step(&mut *lock(&out), step));
        let mut launch = self.launch(lanes);
        let bar = progress::blocks(launch.blocks(), self.trace.is_none());
        let tick = || bar.inc(1);
        launch.progress = Some(&tick);
        self.trace.iter().try_for_each(|&[block, thread]| launch.trace(block, thread, &show))?;
        let result = code.run(
            &launch,
            &mut arguments.iter_mut().map(Argument::input).collect::<Vec<_>>(),
            rows.as_deref_mut(),
        );
        bar.finish_and_clear();
        let mut out = out.into_inner().unwrap_or_else(PoisonError::into_inner);
        let _ = out.flush();
        let done = result?;
        let arrays = arguments.iter().filter_map(Argument::file).zip(done.changed);
        let mut changed: Vec<_> =
            arrays.filter_map(|(array, changed)| changed.then_some(array)).collect();
        if let (Some((path, array)), Some(rows)) = (&mut registers, &rows)
            && array.data() != bytemuck::cast_slice::<u32, u8>(rows)
        {
            array.data().copy_from_slice(bytemuck::cast_slice(rows));
            changed.push((path, &array.file));
        }
        self.write_arrays(&changed, &inputs)?;
        self.show_profile(&mut out, &done.profile)?;
        out.finish()
    }

    fn launch<'a>(&self, lanes: usize) -> Launch<'a> {
        let mut launch =
            Launch::new(self.grid.unwrap_or([1; 3]), self.block.unwrap_or([lanes as u32, 1, 1]));
        (launch.shared, launch.max_steps, launch.jobs, launch.profile) =
            (self.shared, self.max_steps, self.jobs.get(), self.profile);
        (launch.allow_races, launch.allow_unwritten) =
            (self.allow.contains(&Allowed::Race), self.allow.contains(&Allowed::Unwritten));
        launch
    }

    fn write_arrays(&self, changed: &[(&Path, &[u8])], inputs: &[PathBuf]) -> Result<()> {
        let Some(folder) = &self.output else {
            changed.iter().for_each(|(path, _)| {
                report("note", format_args!("{} changed; `-o DIR` would keep it", path.display()))
            });
            return Ok(());
        };
        create_folder(folder)?;
        changed.iter().try_for_each(|(path, file)| {
            write_file(&folder.join(path.file_name().unwrap_or_default()), file, inputs)
        })
    }

    fn show_step(&self, out: &mut impl Write, step: &Step) -> std::io::Result<()> {
        if self.format == Format::Json {
            write_json(&mut *out, step)?;
            return writeln!(out);
        }
        let writes: String =
            step.writes.iter().map(|(register, value)| format!(" {register}={value:#x}")).collect();
        writeln!(
            out,
            "{}",
            format!("{:#8x}  {:64}{writes}", step.at.address, step.at.text).trim_end()
        )
    }

    fn show_profile(&self, out: &mut impl Write, profile: &[Count]) -> std::io::Result<()> {
        for counts in profile.chunk_by(|a, b| a.at.function == b.at.function) {
            if self.format == Format::Text {
                writeln!(
                    out,
                    "{:>12} {:>6} {:>10} {:>8}  {}",
                    "runs",
                    "lanes",
                    "conflicts",
                    "address",
                    readable(&counts[0].at.function)
                )?;
            }
            for count in counts {
                let Count { at, runs, lanes, conflicts } = count;
                match self.format {
                    Format::Json => write_json(&mut *out, count)?,
                    Format::Text => write!(
                        out,
                        "{runs:12} {:6.1} {conflicts:10} {:#8x}  {}",
                        *lanes as f64 / *runs as f64,
                        at.address,
                        at.text
                    )?,
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}
