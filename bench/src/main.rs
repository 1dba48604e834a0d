//! Runs isaloom beside whichever of its peers are installed, and prints a Markdown table.

mod peers;
mod timing;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use tempfile::TempDir;

use timing::{Time, measure};

/// How often isaloom runs for each run of a peer.
const OUR_RUNS: usize = 5;

/// Without files it uses the samples, repeated. Their few distinct instructions flatter isaloom's
/// caches, so give real code for figures worth quoting.
#[derive(Parser)]
struct Args {
    /// The program to time
    #[arg(long, default_value = "target/release/isaloom")]
    isaloom: String,
    /// The example that decodes with the Rust library
    #[arg(long, default_value = "target/release/examples/registers")]
    example: String,
    /// A Python that has isaloom's package, and Capstone
    #[arg(long, default_value = "python3")]
    python: String,
    /// A gfx942 code object
    #[arg(long, default_value = "tests/samples/saxpy.gfx942.co")]
    amd: String,
    /// Files with sm_90a code, cut or repeated to 200k instructions
    #[arg(long, num_args = 1.., default_value = "tests/samples/saxpy.sm_90a.cubin")]
    sass: Vec<String>,
    /// Itanium programs, cut or repeated to 870k instructions
    #[arg(long, num_args = 1.., default_value = "tests/samples/sum.ia64")]
    itanium: Vec<String>,
    /// Bare G13 code, cut or repeated to 700k instructions
    #[arg(long, num_args = 1..)]
    agx: Vec<String>,
    /// How often to run each peer
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Be one of the library peers: NAME FILE
    #[arg(long, num_args = 2, hide = true)]
    peer: Vec<PathBuf>,
}

struct Bench {
    args: Args,
    scratch: TempDir,
    this: String,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let [name, file] = &args.peer[..] {
        let code = fs::read(file)?;
        return match name.to_str() {
            Some("iced") => peers::iced(&code),
            Some("iced-registers") => peers::iced_registers(&code),
            _ => peers::yaxpeax(&code),
        };
    }
    Bench {
        args,
        scratch: tempfile::tempdir()?,
        this: std::env::current_exe()?.display().to_string(),
    }
    .run()
}

/// The bytes in each instruction line of a listing. An Itanium bundle's are in its first line.
fn instruction_bytes(listing: &str) -> impl Iterator<Item = Vec<u8>> {
    let comments = listing
        .lines()
        .filter(|line| !line.contains(".zero"))
        .filter_map(|line| line.split_once(" // 0x"));
    comments.map(|(_, comment)| {
        hex::decode(comment.split(' ').nth(1).unwrap_or_default()).unwrap_or_default()
    })
}

impl Bench {
    fn listing(&self, options: &[&str], file: &str) -> Result<String> {
        let output =
            Command::new(&self.args.isaloom).arg("dis").args(options).arg(file).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<String> {
        let path = self.scratch.path().join(name);
        fs::write(&path, bytes)?;
        Ok(path.display().to_string())
    }

    /// A file of `count` instructions from `files`.
    fn bare_code(
        &self,
        name: &str,
        options: &[&str],
        files: &[String],
        count: usize,
    ) -> Result<String> {
        let listings =
            files.iter().map(|file| self.listing(options, file)).collect::<Result<String>>()?;
        let instructions: Vec<Vec<u8>> = instruction_bytes(&listings).collect();
        self.save(
            name,
            instructions.iter().cycle().take(count).flatten().copied().collect::<Vec<u8>>(),
        )
    }

    fn compare(&self, job: &str, count: usize, ours: &[&str], peers: &[(&str, &[&str])]) {
        self.compare_program(job, count, &[&[self.args.isaloom.as_str()], ours].concat(), peers);
    }

    fn compare_program(&self, job: &str, count: usize, ours: &[&str], peers: &[(&str, &[&str])]) {
        let ours = (ours, OUR_RUNS);
        let row = |Time { cpu, .. }: Time, peer: String| {
            println!(
                "| {job} | {count} | {:.1} | {:.1} | {peer} |",
                cpu * 1e3,
                count as f64 / cpu / 1e6
            )
        };
        let alone = |peer: String| match measure([ours], self.args.runs.into()) {
            Some([time]) => row(time, peer),
            None => println!("| {job} | {count} | failed | | | | | |"),
        };

        for &(name, command) in peers {
            match measure([ours, (command, 1)], self.args.runs.into()) {
                Some([time, peer]) => row(
                    time,
                    format!(
                        "{name} | {:.0} | {:.2}x | {:.2}x",
                        peer.cpu * 1e3,
                        peer.cpu / time.cpu,
                        peer.least / time.least
                    ),
                ),
                None => alone(format!("{name} | missing or failed | |")),
            }
        }
    }

    fn run(&self) -> Result<()> {
        let Args { isaloom, amd, .. } = &self.args;
        println!(
            "| Job | Instructions | CPU ms | M/s | Peer | Its CPU ms | Ratio | Of the quickest runs |\n|---|--:|--:|--:|---|--:|--:|--:|"
        );
        let raw = |target, file| ["dis", "-j1", "--raw", "-t", target, file];

        let sass = self.bare_code("sass", &["-t", "sm_90a"], &self.args.sass, 200_000)?;
        let nvdisasm = ["nvdisasm", "-b", "SM90a", "-hex", "-ndf", &sass];
        self.compare(
            "List sm_90a",
            200_000,
            &raw("sm_90a", &sass),
            &[("`nvdisasm -b SM90a -hex -ndf`", &nvdisasm)],
        );

        let json = |target, file| [&raw(target, file)[..], &["--format", "json"]].concat();
        self.compare("JSON of sm_90a", 200_000, &json("sm_90a", &sass), &[("The same", &nvdisasm)]);

        let listing = self.listing(&[], amd)?;
        let count = instruction_bytes(&listing).count();
        self.compare(
            "List gfx942",
            count,
            &["dis", "-j1", amd],
            &[("`llvm-objdump-22 -dC`", &["llvm-objdump-22", "-dC", amd])],
        );
        let bare = self.save("amd", instruction_bytes(&listing).flatten().collect::<Vec<u8>>())?;
        self.compare(
            "JSON of gfx942",
            count,
            &json("gfx942", &bare),
            &[("`llvm-objdump-22 -d`", &["llvm-objdump-22", "-d", amd])],
        );

        let itanium = self.bare_code("itanium", &[], &self.args.itanium, 870_000)?;
        let objdump =
            ["ia64-linux-gnu-objdump", "-Dz", "-b", "binary", "-m", "ia64", "-EL", &itanium];
        let yaxpeax = [&self.this, "--peer", "yaxpeax", &itanium];
        self.compare(
            "List Itanium",
            870_000,
            &raw("ia64", &itanium),
            &[("GNU `objdump -Dz`", &objdump), ("yaxpeax-ia64", &yaxpeax)],
        );

        if !self.args.agx.is_empty() {
            let agx = self.bare_code("agx", &["--raw", "-t", "g13"], &self.args.agx, 700_000)?;
            let gfx942 = [isaloom, "dis", "-j1", amd];
            self.compare(
                "List G13",
                700_000,
                &raw("g13", &agx),
                &[("Our own gfx942 listing", &gfx942)],
            );
        }

        let lines = listing
            .lines()
            .map(|line| line.split("//").next().unwrap_or_default().trim_end())
            .filter(|line| !line.is_empty());
        let source =
            self.save("source.s", lines.flat_map(|line| [line, "\n"]).collect::<String>())?;
        let made = self.save("made", "")?;
        let llvm_mc = [
            "llvm-mc-22",
            "-triple=amdgcn-amd-amdhsa",
            "-mcpu=gfx942",
            "-filetype=obj",
            &source,
            "-o",
            &made,
        ];
        let checked = ["asm", "--raw", "-t", "gfx942", &source, "-o", &made];
        let unchecked = [&checked[..], &["--allow", "all"]].concat();
        for (job, ours) in [
            ("Assemble and check gfx942", &checked[..]),
            ("Assemble gfx942, `--allow all`", &unchecked),
        ] {
            self.compare(job, count, ours, &[("`llvm-mc-22 -filetype=obj`", &llvm_mc)]);
        }

        let x86 = peers::x86_code(isaloom.as_ref())?;
        self.libraries("sm_90a", &sass, 200_000, &x86)?;
        self.libraries("gfx942", &bare, count, &x86)?;
        let count = peers::x86_instructions(&x86);
        let iced = [&self.this, "--peer", "iced", &self.save("x86", x86)?];
        if let Some([time]) = measure([(&iced, OUR_RUNS)], self.args.runs.into()) {
            let rate = count as f64 / time.cpu / 1e6;
            println!(
                "| Yardstick: iced-x86's fast formatter, text only | {count} | {:.1} | {rate:.1} | | | | |",
                time.cpu * 1e3
            );
        }

        let decode = [isaloom, "decode", "-t", "gfx942", "000081bf"];
        if let Some([time]) = measure([(&decode, 3 * OUR_RUNS)], self.args.runs.into()) {
            println!("\nDecoding one instruction, as a whole process: {:.1} ms.", time.wall * 1e3);
        }

        println!(
            "\n| Bare code | MB | CPU time, against a tenth of it | Speed of two threads | Of two processes |\n|---|--:|--:|--:|--:|"
        );
        self.scaling("sm_90a", &fs::read(sass)?)?;
        self.scaling("gfx942", &fs::read(bare)?)?;
        self.scaling("ia64", &fs::read(itanium)?)
    }

    /// Typed decoding, beside libraries that get as many x86 instructions.
    fn libraries(&self, target: &str, file: &str, count: usize, x86: &[u8]) -> Result<()> {
        let (x86, Args { example, python, .. }) =
            (self.save("sample", peers::x86_sample(x86, count))?, &self.args);
        let iced = [&self.this, "--peer", "iced-registers", &x86];
        let job = format!("Rust: registers of {target}");
        self.compare_program(
            &job,
            count,
            &[example, target, file],
            &[("iced-x86 with its info factory", &iced)],
        );
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/reads.py");
        let (job, capstone) =
            (format!("Python: `.reads` of {target}"), [python, script, "x86", &x86]);
        self.compare_program(
            &job,
            count,
            &[python, script, target, file],
            &[("Capstone with detail", &capstone)],
        );
        Ok(())
    }

    /// Growth and threads, on one run of code with no function in it.
    fn scaling(&self, target: &str, code: &[u8]) -> Result<()> {
        let once = code.repeat((4usize << 20).div_ceil(code.len()));
        let (small, large) = (self.save("small", &once)?, self.save("large", once.repeat(10))?);
        let isaloom = self.args.isaloom.as_str();
        let list = |jobs, file| [isaloom, "dis", jobs, "--raw", "-t", target, file];
        let twice =
            [&["sh", "-c", r#""$@" & "$@"; wait"#, "sh"][..], &list("-j1", &large)].concat();
        let commands: [(&[&str], usize); 4] = [
            (&list("-j1", &small), 1),
            (&list("-j1", &large), 1),
            (&list("-j2", &large), 1),
            (&twice, 1),
        ];
        if let Some([small, large, threaded, twice]) =
            measure(commands, 3 * usize::from(self.args.runs))
        {
            println!(
                "| {target} | {} | {:.1}x | {:.2}x | {:.2}x |",
                10 * once.len() / 1_000_000,
                large.cpu / small.cpu,
                large.wall / threaded.wall,
                2.0 * large.wall / twice.wall
            );
        }
        Ok(())
    }
}
