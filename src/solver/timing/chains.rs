//! Writes PTX kernels that are each one chain of dependent instructions, with nothing else to schedule.
//! The stalls that ptxas gives them are then just the latencies. Some kernels have several chains side by side,
//! in which ptxas soon uses a register again.

use std::fmt::Write;

const KERNELS: usize = 320;
const STRANDS: usize = 6;
const LINKS_IN_STRAND: usize = 20;

struct Link {
    takes: &'static str,
    gives: &'static str,
    ptx: &'static str,
}

fn links(sm: u32) -> Vec<Link> {
    let lines = include_str!("links.txt").lines().filter(|line| !line.starts_with('#'));
    let read = |line: &'static str| {
        let mut words = line.splitn(4, ' ');
        let (first, last) = words.next()?.split_once('-')?;
        let link = Link { takes: words.next()?, gives: words.next()?, ptx: words.next()? };
        (first.parse().ok()?..=last.parse().ok()?).contains(&sm).then_some(link)
    };
    lines.filter_map(read).collect()
}

/// The values outside the chain: `%u…` are the same in all threads, and `%t…` are not.
const PROLOGUE: &str = "(.param .u64 out, .param .u32 a, .param .u32 b, .param .u64 c) {
.reg .b32 %r<999>, %u<2>, %t<2>; .reg .b64 %d<999>, %ud, %td, %out; .reg .pred %p<999>, %up, %tp;
ld.param.u64 %out, [out]; ld.param.u32 %u0, [a]; ld.param.u32 %u1, [b]; ld.param.u64 %ud, [c];
setp.lt.s32 %up, %u0, %u1; mov.u32 %t0, %tid.x;
ld.volatile.shared.v2.b32 {%t0, %t1}, [%t0]; ld.volatile.shared.b64 %td, [%t1]; setp.lt.s32 %tp, %t0, %t1;
st.volatile.global.b64 [%out], %td;
";

/// The same target always gives the same text.
pub fn module(target: &str, sm: u32, isa_version: &str) -> String {
    let (links, mut random) = (links(sm), fastrand::Rng::with_seed(1));
    let mut text = format!(".version {isa_version}\n.target {target}\n.address_size 64\n");
    text += ".const .align 4 .b8 table[4096];\n";
    for kernel in 0..KERNELS {
        let _ = write!(text, ".visible .entry chain{kernel}{PROLOGUE}");
        // A small choice makes each pair in it come often, and so also in its tightest form.
        let favoured: Vec<&Link> = (0..12).map(|_| &links[random.usize(..links.len())]).collect();
        let (mut count, mut stores) = (0, String::new());
        let is_side_by_side = kernel % 4 == 1;
        for strand in 0..STRANDS {
            // A strand starts on the uniform path, and may leave it at any link.
            let uniform_links = if kernel % 3 == 0 { random.usize(1..8) } else { 0 };
            let (mut kind, mut value) = ("r", format!("%r{count}"));
            let _ = match uniform_links {
                0 => writeln!(text, "ld.volatile.shared.b32 {value}, [%t0+{}];", 4 * strand),
                _ => writeln!(text, "mad.lo.s32 {value}, %u0, {}, %u1;", 5 + 2 * strand),
            };
            for step in 0.. {
                if step >= LINKS_IN_STRAND && kind == "r" {
                    break;
                }
                let is_uniform = step < uniform_links;
                let fits = |link: &&Link| link.takes == kind;
                let mut choice: Vec<&Link> = favoured.iter().copied().filter(fits).collect();
                if choice.is_empty() || is_uniform || random.u8(..4) == 0 {
                    choice = links.iter().filter(fits).collect();
                }
                let link = choice[random.usize(..choice.len())];
                count += 1;
                let (result, side) =
                    (format!("%{}{count}", link.gives), if is_uniform { "%u" } else { "%t" });
                let mut ptx = link.ptx.replace("$i", &value).replace("$o", &result);
                for (mark, name) in [("$r", "0"), ("$s", "1"), ("$d", "d"), ("$p", "p")] {
                    ptx = ptx.replace(mark, &format!("{side}{name}"));
                }
                let _ = writeln!(text, "{ptx}");
                (kind, value) = (link.gives, result);
            }
            count += 1;
            let _ = writeln!(
                if is_side_by_side { &mut stores } else { &mut text },
                "st.volatile.shared.b32 [%t1], {value};"
            );
        }
        text += &(stores + "ret;\n}\n");
    }
    text
}
