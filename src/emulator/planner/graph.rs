//! The actions of one instruction while they are being worked out. What is constant is computed at once, and
//! nothing is computed twice.

use rustc_hash::FxHashMap;

use crate::emulator::operations::{Lanes, MOST_LANES, OPERATIONS, Type, ballot, named};
use crate::emulator::plan::{Action, Formula, Kind, Layout, PATH, Place, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Known(u64),
    Node(usize),
}

struct Node {
    kind: Kind,
    inputs: Vec<Input>,
    is_uniform: bool,
    /// The bits that may be set in its value.
    possible: u64,
    has_effect: bool,
}

pub struct Graph<'l> {
    pub layout: &'l mut Layout,
    pub lanes: usize,
    nodes: Vec<Node>,
    shared: FxHashMap<(Kind, Vec<Input>, bool), usize>,
}

impl<'l> Graph<'l> {
    pub fn new(layout: &'l mut Layout, lanes: usize) -> Self {
        Graph { layout, lanes, nodes: Vec::new(), shared: FxHashMap::default() }
    }

    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }

    pub fn is_uniform(&self, input: Input) -> bool {
        if let Input::Node(node) = input { self.nodes[node].is_uniform } else { true }
    }

    fn possible(&self, input: Input) -> u64 {
        match input {
            Input::Known(value) => value,
            Input::Node(node) => self.nodes[node].possible,
        }
    }

    pub fn kind(&self, input: Input) -> Option<&Kind> {
        if let Input::Node(node) = input { Some(&self.nodes[node].kind) } else { None }
    }

    /// A value that depends on its inputs alone.
    pub fn value(
        &mut self,
        kind: Kind,
        inputs: Vec<Input>,
        is_uniform: bool,
        possible: u64,
    ) -> Input {
        let nodes = &mut self.nodes;
        Input::Node(*self.shared.entry((kind, inputs, is_uniform)).or_insert_with_key(
            |(kind, inputs, _)| {
                nodes.push(Node {
                    kind: kind.clone(),
                    inputs: inputs.clone(),
                    is_uniform,
                    possible,
                    has_effect: false,
                });
                nodes.len() - 1
            },
        ))
    }

    pub fn effect(&mut self, kind: Kind, inputs: Vec<Input>, is_uniform: bool) -> Input {
        let has_effect = inputs[0] != Input::Known(0);
        self.nodes.push(Node { kind, inputs, is_uniform, possible: u64::MAX, has_effect });
        Input::Node(self.nodes.len() - 1)
    }

    pub fn table(&mut self, mut lanes: Lanes) -> Input {
        lanes[self.lanes..].fill(0);
        let (kind, possible) =
            (Kind::Table(self.layout.table(lanes)), lanes.iter().fold(0, |all, lane| all | lane));
        self.value(kind, Vec::new(), false, possible)
    }

    fn constant(&self, input: Input) -> Option<Lanes> {
        match (input, self.kind(input)) {
            (Input::Known(value), _) => Some([value; MOST_LANES]),
            (_, Some(&Kind::Table(index))) => Some(self.layout.tables[index as usize]),
            _ => None,
        }
    }

    /// The same value in every lane.
    pub fn spread(&mut self, input: Input) -> Input {
        match input {
            Input::Known(value) => self.table([value; MOST_LANES]),
            _ if self.is_uniform(input) => {
                self.value(Kind::Spread, vec![input], false, self.possible(input))
            }
            _ => input,
        }
    }

    pub fn ballot(&mut self, input: Input) -> Input {
        match self.constant(input) {
            Some(lanes) => Input::Known(ballot(&lanes, self.lanes > 32)),
            None if self.is_uniform(input) => {
                self.integer("?", &[input, Input::Known(self.all_lanes()), Input::Known(0)])
            }
            None => self.value(Kind::Ballot, vec![input], true, self.all_lanes()),
        }
    }

    pub fn shuffle(&mut self, value: Input, lane: Input) -> Input {
        if self.is_uniform(value) {
            return value;
        }
        self.value(Kind::Shuffle, vec![value, lane], self.is_uniform(lane), self.possible(value))
    }

    /// The value in the lowest lane of a mask, or in lane 0.
    pub fn first(&mut self, value: Input, mask: Input) -> Input {
        if self.is_uniform(value) {
            return value;
        }
        let negated = self.integer("-", &[mask]);
        let lowest = self.integer("&", &[mask, negated]);
        let lane = self.integer("highest", &[lowest]);
        let lane = self.integer("max", &[lane, Input::Known(0)]);
        self.shuffle(value, lane)
    }

    pub fn integer(&mut self, name: &str, inputs: &[Input]) -> Input {
        let fits = |index: &&usize| OPERATIONS[**index].inputs.len() == inputs.len();
        self.pure(
            *named(name).iter().find(fits).expect("the integer operations come first"),
            inputs,
        )
    }

    pub fn pure(&mut self, index: usize, given: &[Input]) -> Input {
        let operation = &OPERATIONS[index];
        let mut inputs = [0, 1, 2].map(|at| given[at.min(given.len() - 1)]);
        if let [Input::Known(a), Input::Known(b), Input::Known(c)] = inputs {
            return Input::Known((operation.scalar)(a, b, c));
        }
        if let [Some(a), Some(b), Some(c)] = inputs.map(|input| self.constant(input)) {
            let mut lanes = [0; MOST_LANES];
            (operation.vector)(&mut lanes, [&a, &b, &c], self.lanes > 32);
            let is_same = lanes[..self.lanes].iter().all(|&lane| lane == lanes[0]);
            return if is_same { Input::Known(lanes[0]) } else { self.table(lanes) };
        }
        let is_integer = operation.inputs.iter().all(|&input| input == Type::Int)
            && operation.output == Type::Int;
        if let Some(same) =
            self.simplified(operation.name, given).filter(|_| is_integer || operation.name == "?")
        {
            return same;
        }
        let [a, b, c] = inputs.map(|input| self.possible(input));
        let possible = match (operation.name, inputs[1]) {
            (name, _) if operation.output == Type::F32 || name == "bits_or" => u32::MAX.into(),
            ("==" | "!=" | "<" | "<=" | "below", _) => 1,
            _ if !is_integer => u64::MAX,
            ("&", _) => a & b,
            ("|" | "^", _) => a | b,
            ("?", _) => b | c,
            ("<<" | ">>" | ">>>", Input::Known(_)) => (operation.scalar)(a, b, 0),
            _ => u64::MAX,
        };
        let is_uniform = inputs.iter().all(|&input| self.is_uniform(input));
        if !is_uniform {
            inputs = inputs.map(|input| self.spread(input));
        }
        self.value(Kind::Pure(index), inputs.into(), is_uniform, possible)
    }

    fn simplified(&self, name: &str, inputs: &[Input]) -> Option<Input> {
        use Input::Known;
        Some(match (name, inputs) {
            ("+" | "|" | "^", &[a, Known(0)] | &[Known(0), a]) => a,
            ("-" | "<<" | ">>" | ">>>", &[a, Known(0)]) | ("/", &[a, Known(1)]) => a,
            ("*", &[a, Known(1)] | &[Known(1), a]) => a,
            ("*", &[_, Known(0)] | &[Known(0), _]) | ("%", &[_, Known(1)]) => Known(0),
            ("&", &[a, b]) if self.possible(a) & self.possible(b) == 0 => Known(0),
            ("&", &[a, Known(mask)] | &[Known(mask), a]) if self.possible(a) & !mask == 0 => a,
            ("!=", &[a, Known(0)]) if self.possible(a) == 1 => a,
            ("join", &[a, Known(0)]) if self.possible(a) >> 32 == 0 => a,
            ("i32", &[a]) if self.possible(a) >> 31 == 0 => a,
            ("?", &[Known(condition), a, b]) => {
                if condition != 0 {
                    a
                } else {
                    b
                }
            }
            ("?", &[_, a, b]) if a == b => a,
            _ => return None,
        })
    }

    pub fn write(
        &mut self,
        register: u32,
        is_uniform: bool,
        bits: u32,
        lanes: Input,
        value: Input,
    ) {
        let value = if is_uniform { self.first(value, lanes) } else { self.spread(value) };
        // An earlier write must not reach a later one.
        let inputs = [lanes, value].map(|input| match self.kind(input) {
            Some(&Kind::Register(source)) if self.is_written(source, self.is_uniform(input)) => {
                self.integer("copy", &[input])
            }
            _ => input,
        });
        self.effect(
            Kind::Write { register, mask: u64::MAX >> (64 - bits) },
            inputs.into(),
            is_uniform,
        );
    }

    fn is_written(&self, slot: u32, is_uniform: bool) -> bool {
        let is_write =
            |node: &Node| matches!(node.kind, Kind::Write { register, .. } if register == slot);
        self.nodes.iter().any(|node| is_write(node) && node.is_uniform == is_uniform)
    }

    /// Three values that stand for an atomic's old value and operands.
    pub fn unknowns(&mut self) -> [Input; 3] {
        [0, 1, 2].map(|_| self.effect(Kind::Word(0), vec![Input::Known(0)], true))
    }

    /// How `result` follows from the `unknowns`, unless it depends on more.
    pub fn formula(
        &self,
        unknowns: [Input; 3],
        result: Input,
        is_retried: bool,
    ) -> Option<Formula> {
        let Input::Node(first) = unknowns[0] else { return None };
        let term = |input: Input| match input {
            Input::Known(value) => Some(Term::Known(value)),
            Input::Node(node) => node.checked_sub(first).map(Term::Value),
        };
        let step = |node: &Node| match (&node.kind, &node.inputs[..]) {
            (&Kind::Pure(index), &[a, b, c]) if node.is_uniform => {
                Some((index, [term(a)?, term(b)?, term(c)?]))
            }
            _ => None,
        };
        let steps = self.nodes[first + unknowns.len()..].iter().map(step).collect::<Option<_>>()?;
        Some(Formula { steps, result: term(result)?, is_retried })
    }

    /// The actions that matter, and where `kept` is after them.
    pub fn finish(self, kept: Input) -> (Vec<Action>, Place) {
        let Graph { nodes, layout, .. } = self;
        let is_write = |node: &usize| matches!(nodes[*node].kind, Kind::Write { .. });
        let order: Vec<usize> = (0..nodes.len())
            .filter(|node| !is_write(node))
            .chain((0..nodes.len()).filter(is_write))
            .collect();
        let mut last_use = vec![None; nodes.len()];
        if let Input::Node(node) = kept {
            last_use[node] = Some(usize::MAX);
        }
        for &node in order.iter().rev() {
            let is_needed = nodes[node].has_effect || last_use[node].is_some();
            for &input in nodes[node].inputs.iter().filter(|_| is_needed) {
                if let Input::Node(input) = input {
                    last_use[input].get_or_insert(node);
                }
            }
        }
        let (mut places, mut actions) = (vec![Place::Known(0); nodes.len()], Vec::new());
        let (mut free, mut counts) = ([Vec::new(), Vec::new()], [0, PATH + 1]);
        let place_of = |input: Input, places: &[Place]| match input {
            Input::Known(value) => Place::Known(value),
            Input::Node(node) => places[node],
        };
        for index in order {
            let Node { kind, inputs, is_uniform, has_effect, .. } = &nodes[index];
            match *kind {
                Kind::Register(slot) => places[index] = Place::Register(slot),
                Kind::Path => places[index] = Place::Temporary(PATH),
                Kind::Table(table) => places[index] = Place::Table(table),
                _ if !has_effect && last_use[index].is_none() => {}
                _ => {
                    // A result that is not needed again can take the register's place without being copied.
                    let can_move = matches!((kind, &inputs[..]), (Kind::Write { mask, .. }, &[_, Input::Node(value)])
                        if last_use[value] == Some(index) && nodes[value].possible & !mask == 0);
                    for &input in inputs {
                        if let Input::Node(node) = input
                            && let Place::Temporary(temporary) = places[node]
                            && nodes[node].kind != Kind::Path
                            && last_use[node].take_if(|user| *user == index).is_some()
                        {
                            free[usize::from(nodes[node].is_uniform)].push(temporary);
                        }
                    }
                    let (sort, inputs) = (
                        usize::from(*is_uniform),
                        inputs.iter().map(|&input| place_of(input, &places)).collect(),
                    );
                    let mut output = (last_use[index].is_some() || can_move).into();
                    if !has_effect {
                        output = free[sort].pop().unwrap_or(counts[sort]);
                        counts[sort] = counts[sort].max(output + 1);
                        places[index] = Place::Temporary(output);
                    }
                    actions.push(Action {
                        kind: kind.clone(),
                        is_uniform: *is_uniform,
                        inputs,
                        output,
                    });
                }
            }
        }
        layout.temporaries = [0, 1].map(|sort| layout.temporaries[sort].max(counts[sort] as usize));
        (actions, place_of(kept, &places))
    }
}
