//! A flowchart as SVG. The `layout` crate places the blocks and routes the edges.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use super::{EdgeKind, Flowchart};

/// Placing takes time that grows faster than the graph does.
const MOST_BLOCKS: usize = 600;
const MOST_EDGES: usize = 1200;
/// Past this many blocks, the edges are not untangled.
const TIDIED_BLOCKS: usize = 150;
const LETTER: f64 = 7.3;
const LINE: f64 = 15.0;
const MARGIN: f64 = 8.0;

pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub shapes: Markup,
}

/// Keeps where the crate would draw things.
#[derive(Default)]
struct Places {
    boxes: Vec<(Point, Point)>,
    arrows: Vec<Route>,
}

/// An arrow's points, whether its head is at its start, and its colour.
type Route = (Vec<(Point, Point)>, bool, String);

impl RenderBackend for Places {
    fn draw_rect(
        &mut self,
        corner: Point,
        size: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
        self.boxes.push((corner, size));
    }

    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        head: (bool, bool),
        _: &StyleAttr,
        colour: Option<String>,
        _: &str,
    ) {
        self.arrows.push((path.into(), head.0, colour.unwrap_or_default()));
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

/// The first pair is a start and its control point, and each later one a control point and an end.
fn curve(path: &[(Point, Point)]) -> String {
    let pairs = path.iter().enumerate().map(|(index, (a, b))| match index {
        0 => format!("M{:.0} {:.0}C{:.0} {:.0}", a.x, a.y, b.x, b.y),
        _ => format!(
            "{}{:.0} {:.0} {:.0} {:.0}",
            if index == 1 { ' ' } else { 'S' },
            a.x,
            a.y,
            b.x,
            b.y
        ),
    });
    pairs.collect()
}

impl Flowchart {
    fn place(&self) -> Places {
        let (mut graph, mut places) =
            (VisualGraph::new(Orientation::TopToBottom), Places::default());
        let node = |block: &super::Block| {
            let letters = block
                .instructions
                .iter()
                .map(|line| line.chars().count())
                .fold(block.heading().len(), usize::max);
            let size = Point::new(
                letters as f64 * LETTER + 2.0 * MARGIN,
                (block.instructions.len() + 1) as f64 * LINE + MARGIN,
            );
            graph.add_node(Element::create(
                ShapeKind::new_box(""),
                StyleAttr::simple(),
                Orientation::LeftToRight,
                size,
            ))
        };
        let nodes: Vec<_> = self.blocks.iter().map(node).collect();
        let edges = self
            .blocks
            .iter()
            .zip(&nodes)
            .flat_map(|(block, &from)| block.edges.iter().map(move |edge| (from, edge)));
        // The crate reverses the edge that closes a cycle, so those that go back come last.
        let (back, forward): (Vec<_>, Vec<_>) = edges.partition(|(_, edge)| edge.back);
        for (from, edge) in forward.into_iter().chain(back) {
            let colour = match edge.kind {
                _ if edge.back => "red",
                EdgeKind::Next => "black",
                EdgeKind::Jump => "blue",
                EdgeKind::Call => "gray",
            };
            if let Ok(to) = self.blocks.binary_search_by_key(&edge.to, |block| block.address) {
                graph.add_edge(
                    Arrow { properties: Some(colour.into()), ..Arrow::simple("") },
                    from,
                    nodes[to],
                );
            }
        }
        if !nodes.is_empty() {
            graph.do_it(false, nodes.len() > TIDIED_BLOCKS, false, &mut places);
        }
        places
    }

    /// The error says that the graph is too large.
    pub(crate) fn draw(&self) -> Result<Drawing, String> {
        let (blocks, edges) =
            (self.blocks.len(), self.blocks.iter().map(|block| block.edges.len()).sum::<usize>());
        if blocks > MOST_BLOCKS || edges > MOST_EDGES {
            return Err(format!(
                "it has {blocks} blocks and {edges} edges, and the limits for drawing are {MOST_BLOCKS} and {MOST_EDGES}"
            ));
        }
        let Places { boxes, arrows } = self.place();
        let corners = boxes
            .iter()
            .map(|(corner, size)| corner.add(*size))
            .chain(arrows.iter().flat_map(|(path, ..)| path).flat_map(|&(a, b)| [a, b]));
        let (width, height) = corners
            .fold((0.0, 0.0), |(width, height), point| (point.x.max(width), point.y.max(height)));
        let shapes = html! {
            g font-family="monospace" font-size="12" {
                marker #head viewBox="0 0 10 10" refX="9" refY="5" markerWidth="8" markerHeight="8" orient="auto-start-reverse" {
                    path d="M0 0L10 5L0 10z" fill="context-stroke" {}
                }
                @for (path, is_reversed, colour) in &arrows {
                    path d=(curve(path)) fill="none" stroke=(colour) marker-start=[is_reversed.then_some("url(#head)")] marker-end=[(!is_reversed).then_some("url(#head)")] {}
                }
                @for (block, (corner, size)) in self.blocks.iter().zip(&boxes) {
                    g transform=(format!("translate({:.0} {:.0})", corner.x, corner.y)) {
                        rect width=(size.x.round()) height=(size.y) fill=(block.shade()) stroke="black" {}
                        text x=(MARGIN) y=(LINE) font-weight="bold" fill="black" { (block.heading()) }
                        @for (line, number) in block.instructions.iter().zip(2..) {
                            text x=(MARGIN) y=(f64::from(number) * LINE) fill="black" { (line) }
                        }
                    }
                }
            }
        };
        Ok(Drawing { width: (width + MARGIN).ceil(), height: (height + MARGIN).ceil(), shapes })
    }
}
