//! A routine's graph with its text, as data and as Graphviz DOT.

use std::io::{self, Write};

use serde::Serialize;

use super::loops::{Loops, is_back_edge};
use super::{Analyzer, Routine};
use crate::display::printable;

/// Fills for blocks outside any loop, and in deeper and deeper ones.
const SHADES: [&str; 4] = ["white", "#fff3c4", "#ffdd99", "#ffbf80"];
/// Graphviz refuses a quoted string of more than 16 KiB, but joins shorter ones with `+`.
const LONGEST_STRING: usize = 2000;

/// A function's graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flowchart {
    /// Those that can run, in address order.
    pub blocks: Vec<Block>,
}

/// Instructions that run one after the other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Block {
    /// Of its first instruction.
    pub address: u64,
    /// In the default syntax.
    pub instructions: Vec<String>,
    /// Where it may lead.
    pub edges: Vec<Edge>,
    /// The first block of the innermost loop that holds it.
    pub loop_header: Option<u64>,
    /// How many loops hold it.
    pub loop_depth: u32,
}

/// A way from one block to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The other block's address.
    pub to: u64,
    /// How it gets there.
    pub kind: EdgeKind,
    /// Whether it goes back to the start of a loop.
    pub back: bool,
}

/// How one block leads to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// It falls through, or a call returns there.
    Next,
    /// By a branch.
    Jump,
    /// By a call of a local function.
    Call,
}

impl Analyzer<'_> {
    pub fn flowchart(&mut self, routine: &Routine) -> Flowchart {
        let program = self.program(routine);
        let (graph, loops) = (&program.graph, Loops::find(&program.graph));
        let address = |block: usize| program.address(graph.blocks[block].nodes.start);
        let reachable = graph.blocks.iter().enumerate().filter(|(_, block)| block.is_reachable());
        let blocks = reachable.map(|(index, block)| {
            let edges = block.successors.iter().map(|&to| {
                let is_next = block.falls_through && to == index + 1;
                let kind = if is_next { EdgeKind::Next } else { EdgeKind::Jump };
                Edge { to: address(to), kind, back: is_back_edge(graph, index, to) }
            });
            let call =
                block.callee.map(|to| Edge { to: address(to), kind: EdgeKind::Call, back: false });
            let offsets = program.nodes.offsets[block.nodes.clone()].iter();
            Block {
                address: address(index),
                instructions: offsets.map(|&offset| self.spell(routine, offset).into()).collect(),
                edges: edges.chain(call).collect(),
                loop_header: loops.header[index].map(address),
                loop_depth: loops.depth[index],
            }
        });
        Flowchart { blocks: blocks.collect() }
    }
}

impl Block {
    pub(crate) fn heading(&self) -> String {
        let (address, depth) = (self.address, self.loop_depth);
        match self.loop_header {
            Some(header) if header == address => format!("{address:#x}: loop, depth {depth}"),
            Some(header) => format!("{address:#x}: in the loop at {header:#x}"),
            None => format!("{address:#x}:"),
        }
    }

    pub(crate) fn shade(&self) -> &'static str {
        SHADES[(self.loop_depth as usize).min(SHADES.len() - 1)]
    }
}

impl Flowchart {
    /// Writes it for Graphviz.
    pub fn write_dot(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        out.write_all(b"digraph {\n  labelloc=t\n  label=")?;
        write_label([&*printable(title)], out)?;
        out.write_all(b"\n  node [shape=box fontname=monospace style=filled]\n")?;
        for block in &self.blocks {
            let address = block.address;
            let is_header = block.loop_header == Some(address);
            let (heading, shade) = (block.heading(), block.shade());
            let border = if is_header { " penwidth=3" } else { "" };
            write!(out, "  b{address:x} [fillcolor=\"{shade}\"{border} label=")?;
            let lines = std::iter::once(&heading).chain(&block.instructions);
            write_label(lines.map(String::as_str), out)?;
            out.write_all(b"]\n")?;
            for edge in &block.edges {
                let style = match edge.kind {
                    _ if edge.back => " [color=red penwidth=2]",
                    EdgeKind::Next => "",
                    EdgeKind::Jump => " [color=blue]",
                    EdgeKind::Call => " [style=dashed]",
                };
                writeln!(out, "  b{address:x} -> b{:x}{style}", edge.to)?;
            }
        }
        out.write_all(b"}\n")
    }
}

/// Writes left-aligned lines as a string in which nothing is markup.
fn write_label<'a>(
    lines: impl IntoIterator<Item = &'a str>,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut label, mut piece) = (String::from('"'), 0);
    for line in lines {
        for c in line.chars() {
            if label.len() - piece > LONGEST_STRING {
                label.push_str("\" +\n    \"");
                piece = label.len();
            }
            match c {
                '"' | '\\' => label.extend(['\\', c]),
                '&' => label.push_str("&amp;"),
                _ => label.push(c),
            }
        }
        label.push_str("\\l");
    }
    label.push('"');
    out.write_all(label.as_bytes())
}
