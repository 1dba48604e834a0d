//! Fills in classes with their arguments, once for each distinct use, and checks every rule.

use rustc_hash::FxHashMap;

use super::ast::{self, Expr};
use super::error::{Diagnostic, Result, Span, suggest};
use super::ir::{Item, Node, NodeId, Program, Register, Rule, accounted};
use super::mnemonics;
use super::overlap::Ranking;
use super::pattern::Pattern;
use super::scope::{Argument, Scope};
use super::select::Selection;
use super::tables::{Role, flag};
use super::tested::{Tested, declared_bits, ranked, test_form, unreachable};
use super::word::{Cube, MAX_LEN, Word};

const MAX_CLASS_DEPTH: usize = 64;
const MAX_NODES: usize = 200_000;
/// The most items that one form may print, which bounds the printer's and the parser's work.
const MAX_ITEMS: usize = 1024;

/// A class, its arguments, and the length of the short form that it is in.
type Use<'s> = (&'s str, Vec<Argument>, Option<u32>);

struct Lowerer<'s> {
    selection: &'s Selection,
    given: Word,
    nodes: Vec<Node>,
    /// For each node, the most items that it can print.
    sizes: Vec<usize>,
    interned: FxHashMap<Node, NodeId>,
    uses: FxHashMap<Use<'s>, Result<NodeId>>,
    depth: usize,
}

pub fn lower(selection: &Selection, granule: u32) -> std::result::Result<Program, Vec<Diagnostic>> {
    let scope =
        Scope { lets: &selection.lets, parameters: &[], arguments: &[], cut: None, depth: 0 };
    let mut errors = Vec::new();
    let mut given = Word::ZERO;
    for (field, span) in &selection.given {
        given |= scope.value(field).map_err(|message| vec![span.error(message)])?.bits();
    }
    let mut tested = Vec::new();
    for form in &selection.forms {
        errors.extend(
            test_form(form, scope, granule, &mut tested).err().map(|error| in_row(error, form)),
        );
    }
    let mut lowerer = Lowerer {
        selection,
        given,
        nodes: Vec::new(),
        sizes: Vec::new(),
        interned: FxHashMap::default(),
        uses: FxHashMap::default(),
        depth: 0,
    };
    let (mut forms, mut mnemonics) = (Vec::new(), Vec::new());
    for form in &tested {
        match lowerer.form(form) {
            Ok((rule, words)) => {
                forms.push(rule);
                mnemonics.push(words);
            }
            Err(error) => errors.push(in_row(error, form.source)),
        }
    }
    let (ranking, dead) = ranked(&tested).map_err(|faults| [&errors[..], &faults].concat())?;
    // One of a `len={..}` pair may be hidden, so long as the other is not.
    let mut first = 0;
    for halves in tested.chunk_by(|short, long| std::ptr::eq(short.source, long.source)) {
        if dead[first..][..halves.len()].iter().all(|&dead| dead) {
            errors.push(unreachable(first, &tested, &ranking));
        }
        first += halves.len();
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(Program { given, nodes: lowerer.nodes, forms, ranking, mnemonics })
}

fn in_row(error: Diagnostic, rule: &ast::Rule) -> Diagnostic {
    match rule.row {
        Some(row) => error.note(row, "for this row"),
        None => error,
    }
}

impl<'s> Lowerer<'s> {
    /// The form, and the words that its text can start with.
    fn form(&mut self, form: &Tested) -> Result<(Rule, Vec<String>)> {
        let (bits, short_bits) = form.bits.unwrap_or_default();
        let rule = Rule { bits, short_bits, ..self.rule(form)? };
        let span = form.source.span;
        let beyond = form.tests.bits & !Word::low(bits) & !self.given;
        if !beyond.is_zero() {
            return Err(
                span.error(format!("bits {beyond} are tested, but lie past the form's length"))
            );
        }
        if rule.flags & flag::INVALID != 0 {
            return Ok((rule, Vec::new()));
        }
        let used = form.tests.bits | rule.ignored.mask | accounted(&rule.items, &self.nodes);
        let missing = Word::low(bits) & !(used | self.given);
        if !missing.is_zero() && rule.flags & flag::PRINTED != 0 {
            return Err(span.error(format!("bits {missing} are not tested, printed or ignored")));
        }
        let foreign = used & !Word::low(8 * MAX_LEN as u32) & !self.given;
        if !foreign.is_zero() {
            return Err(span.error(format!(
                "bits {foreign} belong to the framing, and no `given` names them"
            )));
        }
        if self.size(&rule.items) > MAX_ITEMS {
            return Err(span.error(format!("this form can print more than {MAX_ITEMS} items")));
        }
        let words = mnemonics::of(&rule.items, &self.nodes)
            .map_err(|message| form.source.template.1.error(message))?;
        Ok((rule, words))
    }

    fn size(&self, items: &[Item]) -> usize {
        let size = |item: &Item| match item {
            Item::Choice(node, _) | Item::Label(_, node, _) => self.sizes[*node] + 1,
            Item::Any(members) => self.size(members) + 1,
            _ => 1,
        };
        items.iter().map(size).sum::<usize>().min(2 * MAX_ITEMS)
    }

    fn rule(&mut self, tested: &Tested) -> Result<Rule> {
        let Tested { source, scope, .. } = *tested;
        let value = |expr: &Expr| scope.value(expr).map_err(|message| source.span.error(message));
        let mut ignored = Cube::ANY;
        for (field, default) in &source.ignored {
            let (field, default) = (value(field)?, value(default)?.as_constant());
            let cube = default.and_then(|default| field.cubes_between(default, default).pop());
            // In a short form the field may be gone, and with it the room for its default.
            let cube = cube.or(scope.cut.map(|_| Cube::of(Word::ZERO, field.bits())));
            ignored = cube
                .ok_or_else(|| source.span.error("this default does not fit the ignored field"))?
                .or_else(&ignored);
        }
        let register = |register: &ast::Register| {
            let index = register.index.as_ref().map(value).transpose()?;
            Ok(Register { file: register.file.clone(), index, count: value(&register.count)? })
        };
        Ok(Rule {
            pattern: tested.pattern.clone(),
            ignored,
            items: self.template(&source.template.0, scope, source.template.1)?,
            implicit: self.template(&source.implicit, scope, source.span)?,
            registers: source.registers.iter().map(register).collect::<Result<_>>()?,
            tags: source.tags.clone(),
            bits: if tested.bits.is_some() { 0 } else { declared_bits(source, scope)? },
            short_bits: 0,
            flags: source.flags,
        })
    }

    fn template(&mut self, template: &[ast::Item], scope: Scope, span: Span) -> Result<Vec<Item>> {
        let mut items: Vec<Item> = Vec::new();
        for item in template {
            for item in self.item(item, scope, span)? {
                match (items.last_mut(), item) {
                    (Some(Item::Text(text)), Item::Text(more)) => text.push_str(&more),
                    (_, item) => items.push(item),
                }
            }
        }
        let long = |item: &Item| matches!(item, Item::Text(text) if text.len() > MAX_ITEMS);
        if items.len() > MAX_ITEMS || items.iter().any(long) {
            Err(span.error("this template grows too long"))
        } else {
            Ok(items)
        }
    }

    fn item(&mut self, item: &ast::Item, scope: Scope, span: Span) -> Result<Vec<Item>> {
        let value = |expr: &Expr| scope.value(expr).map_err(|message| span.error(message));
        let printed = |expr: &Expr| match value(expr)? {
            number if number.picks.is_empty() => Ok(number),
            number => number
                .as_constant()
                .map(super::number::Number::constant)
                .ok_or_else(|| span.error("a `pick` can't be printed; use a class")),
        };
        Ok(vec![match item {
            ast::Item::Text(text) => Item::Text(text.clone()),
            ast::Item::Number(format, expr, role) => Item::Number(*format, printed(expr)?, *role),
            ast::Item::Use(name, arguments, role) => match scope.argument(name) {
                Some(Argument::Template(items)) if arguments.is_empty() => match role {
                    Role::Modifier => return Ok(items.clone()),
                    _ => self.group(items.clone(), *role),
                },
                _ => Item::Choice(self.class(name, arguments, scope, span)?, *role),
            },
            ast::Item::Group(template, role) => {
                let items = self.template(template, scope, span)?;
                self.group(items, *role)
            }
            ast::Item::Label(address, unlabelled, role) => {
                let items = self.template(unlabelled, scope, span)?;
                Item::Label(
                    printed(address)?,
                    self.choice(vec![plain_rule(items)], Word::ZERO),
                    *role,
                )
            }
            ast::Item::Enumeration(field, entries) => {
                let field = value(field)?;
                if field.is_plain() && entries.len() as u128 > 1 << field.width() {
                    return Err(span.error(format!(
                        "{} entries are too many for {} bits",
                        entries.len(),
                        field.width()
                    )));
                }
                let mut rules = Vec::new();
                for (index, entry) in (0..).zip(entries) {
                    let mut pattern = Pattern::default();
                    if let Some(entry) = entry
                        && pattern.require(field.cubes_between(index, index))
                    {
                        let items = self.template(entry, scope, span)?;
                        rules.push(Rule { pattern, ..plain_rule(items) });
                    }
                }
                Item::Choice(self.choice(rules, field.bits()), Role::Modifier)
            }
            ast::Item::Optional(template) => {
                let items = self.template(template, scope, span)?;
                self.optional(items)
            }
            ast::Item::Any(template) => {
                let spread =
                    |member| if let Item::Any(inner) = member { inner } else { vec![member] };
                let members: Vec<Item> =
                    self.template(template, scope, span)?.into_iter().flat_map(spread).collect();
                if members.len() > 32
                    || !members.iter().all(|member| matches!(member, Item::Choice(..)))
                {
                    return Err(span.error(
                        "`any` takes up to 32 classes or choices, with no text between them",
                    ));
                }
                Item::Any(members)
            }
        }])
    }

    fn optional(&mut self, items: Vec<Item>) -> Item {
        let zero = Cube::of(Word::ZERO, accounted(&items, &self.nodes) & !self.given);
        let absent = Rule {
            pattern: Pattern { fixed: zero, guards: Vec::new() },
            flags: flag::PRINTED | flag::ALIAS,
            ..Rule::default()
        };
        let ranking = Ranking { order: vec![1, 0], rivals: vec![vec![1], Vec::new()] };
        Item::Choice(
            self.node("", vec![plain_rule(items), absent], ranking, Word::ZERO),
            Role::Modifier,
        )
    }

    /// One item that stands for `items` in a role.
    fn group(&mut self, items: Vec<Item>, role: Role) -> Item {
        match items[..] {
            [Item::Choice(node, Role::Modifier)] => Item::Choice(node, role),
            _ => Item::Choice(self.choice(vec![plain_rule(items)], Word::ZERO), role),
        }
    }

    /// A nameless node of rules that don't overlap.
    fn choice(&mut self, rules: Vec<Rule>, tested: Word) -> NodeId {
        let ranking =
            Ranking { order: (0..rules.len()).collect(), rivals: vec![Vec::new(); rules.len()] };
        self.node("", rules, ranking, tested)
    }

    fn node(&mut self, name: &str, rules: Vec<Rule>, ranking: Ranking, tested: Word) -> NodeId {
        let accounted = rules.iter().fold(tested, |bits, rule| {
            bits | rule.ignored.mask | accounted(&rule.items, &self.nodes)
        });
        let size = rules
            .iter()
            .map(|rule| self.size(&rule.items) + self.size(&rule.implicit))
            .max()
            .unwrap_or(0);
        *self
            .interned
            .entry(Node { name: name.into(), rules, ranking, accounted })
            .or_insert_with_key(|node| {
                self.nodes.push(node.clone());
                self.sizes.push(size);
                self.nodes.len() - 1
            })
    }

    fn class(
        &mut self,
        name: &str,
        arguments: &[ast::Argument],
        scope: Scope,
        span: Span,
    ) -> Result<NodeId> {
        let classes = &self.selection.classes;
        let (name, class) = classes.get_key_value(name).ok_or_else(|| {
            let hint = suggest(name, classes.keys().map(String::as_str));
            span.error(format!("there is no class `{name}`{hint}"))
        })?;
        if arguments.len() != class.parameters.len() {
            let expected = class.parameters.join(", ");
            return Err(
                span.error(format!("`{name}({expected})` is given {} arguments", arguments.len()))
            );
        }
        let arguments = arguments.iter().map(|argument| match argument {
            ast::Argument::Template(template) => {
                self.template(template, scope, span).map(Argument::Template)
            }
            ast::Argument::Value(Expr::Name(name)) if let Some(argument) = scope.argument(name) => {
                Ok(argument.clone())
            }
            ast::Argument::Value(expr) => {
                scope.value(expr).map(Argument::Value).map_err(|message| span.error(message))
            }
        });
        let key = (name.as_str(), arguments.collect::<Result<Vec<_>>>()?, scope.cut);
        if let Some(known) = self.uses.get(&key) {
            return known.clone();
        }
        if self.depth >= MAX_CLASS_DEPTH || self.uses.len() >= MAX_NODES {
            return Err(span.error(format!("`{name}` is used more than {MAX_CLASS_DEPTH} classes deep, or in too many ways; does it use itself without end?")));
        }
        self.depth += 1;
        let node = self.instantiate(
            name,
            class,
            Scope { parameters: &class.parameters, arguments: &key.1, ..scope },
        );
        self.depth -= 1;
        let node = node.map_err(|error| error.note(span, "in the class used here"));
        self.uses.insert(key, node.clone());
        node
    }

    fn instantiate(&mut self, name: &str, class: &ast::Class, scope: Scope) -> Result<NodeId> {
        let (mut live, mut tested_bits, mut folded) = (Vec::new(), Word::ZERO, false);
        for source in &class.rules {
            let mut tests = scope.tests(source)?;
            tested_bits |= tests.bits;
            folded |= tests.folded;
            live.extend(tests.pattern.take().map(|pattern| Tested {
                source,
                scope,
                pattern,
                tests,
                bits: None,
            }));
        }
        let first_error = |mut errors: Vec<Diagnostic>| errors.swap_remove(0);
        let (mut ranking, dead) = ranked(&live).map_err(first_error)?;
        if let Some(rule) = dead.iter().position(|&dead| dead) {
            // A rule that loses only because of these arguments may win with others.
            if !folded {
                return Err(unreachable(rule, &live, &ranking));
            }
            let mut dead = dead.into_iter();
            live.retain(|_| dead.next() == Some(false));
            ranking = ranked(&live).map_err(first_error)?.0;
        }
        let rules = live.iter().map(|rule| self.rule(rule)).collect::<Result<_>>()?;
        Ok(self.node(name, rules, ranking, tested_bits))
    }
}

fn plain_rule(items: Vec<Item>) -> Rule {
    Rule { items, flags: flag::PRINTED, ..Rule::default() }
}
