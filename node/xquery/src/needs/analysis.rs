//! Walks a query with paths in place of nodes, and notes what is done with them.

use std::collections::HashMap;

use super::conditions::{Subject, condition, field};
use super::{Comparison, Field, Link, Needs, Scan, Step};
use crate::Kind;
use crate::expr::{Axis, Expr, ItemType, Module, Op, Test};

/// These look at their arguments' nodes, but not into them.
const SHALLOW: &[&str] = &[
    "count",
    "exists",
    "empty",
    "not",
    "boolean",
    "name",
    "node-name",
    "local-name",
    "namespace-uri",
];
/// These return some of their first argument.
const PASSING: &[&str] = &[
    "subsequence",
    "reverse",
    "head",
    "tail",
    "remove",
    "unordered",
    "exactly-one",
    "zero-or-one",
    "one-or-more",
];
/// Past this many paths in one value, all below them is taken as used.
const MAX_PATHS: usize = 32;

#[derive(Clone, PartialEq)]
enum Start {
    Document(String),
    Scan(usize),
}

/// The nodes of sources that a value may hold.
#[derive(Clone, Default)]
struct Value {
    paths: Vec<(Start, Vec<Step>)>,
    /// Whether it holds nothing else, and one node's being in it does not depend on another's.
    is_pure: bool,
    /// Whether it is all the nodes of a scan that nothing else has seen, and so may narrow it.
    is_fresh: bool,
}

impl Value {
    fn scan(&self) -> Option<usize> {
        match &self.paths[..] {
            [(Start::Scan(number), steps)] if steps.is_empty() && self.is_pure => Some(*number),
            _ => None,
        }
    }

    fn mixed(self) -> Self {
        Self { paths: self.paths, ..Self::default() }
    }

    fn seen(&self) -> Self {
        Self { is_fresh: false, ..self.clone() }
    }
}

struct Analysis {
    needs: Needs,
    variables: Vec<Value>,
    /// The expressions that give nothing but one child of one scan's nodes.
    fields: HashMap<*const Expr, Field>,
}

pub(crate) fn analyse(module: &Module) -> Needs {
    let leaves_subtree = |op: &Op| match op {
        Op::Step(axis, _) => *axis >= Axis::FollowingSibling,
        Op::Call(function) => function.name == "root",
        _ => false,
    };
    if module.expressions().any(|it| it.has(&leaves_subtree)) {
        let scans =
            module.mentions.iter().enumerate().map(|(number, it)| Scan::whole(number, &it.name));
        return Needs { scans: scans.collect(), links: Vec::new() };
    }
    let mut analysis = Analysis {
        needs: Needs::default(),
        variables: vec![Value::default(); module.slots],
        fields: HashMap::new(),
    };
    for (slot, value) in &module.globals {
        analysis.variables[*slot] = analysis.value(value, &Value::default()).seen();
    }
    for body in module.user_functions.iter().map(|it| &it.body).chain([&module.body]) {
        analysis.consume(body, &Value::default(), true);
    }
    analysis.needs
}

impl Analysis {
    fn open(&mut self, source: &str, path: &[Step]) -> usize {
        let number = self.needs.scans.len();
        self.needs.scans.push(Scan {
            number,
            source: source.into(),
            path: path.into(),
            ..Scan::default()
        });
        number
    }

    fn note(&mut self, value: &Value, is_whole: bool) {
        for (start, steps) in &value.paths {
            let (number, used) = match start {
                Start::Document(source) => (self.open(source, steps), (Vec::new(), is_whole)),
                Start::Scan(number) => (*number, (steps.clone(), is_whole)),
            };
            let uses = &mut self.needs.scans[number].uses;
            if !uses.contains(&used) {
                uses.push(used);
            }
        }
    }

    fn consume(&mut self, expr: &Expr, focus: &Value, is_whole: bool) -> Value {
        let value = self.value(expr, focus);
        if let ([(Start::Scan(scan), steps)], true) = (&value.paths[..], value.is_pure)
            && let [Step::Child(name)] = &steps[..]
            && !name.contains('*')
        {
            self.fields.insert(expr, (*scan, name.clone()));
        }
        self.note(&value, is_whole);
        value.mixed()
    }

    /// Begins to go through a value's nodes one by one.
    fn each(&mut self, mut value: Value) -> Value {
        if let [(Start::Document(source), steps)] = &value.paths[..]
            && value.is_pure
        {
            value.paths = vec![(Start::Scan(self.open(source, steps)), Vec::new())];
            value.is_fresh = true;
        }
        self.note(&value, false);
        value
    }

    fn any(&mut self, exprs: &[Expr], focus: &Value) -> Value {
        let mut all = Value::default();
        for path in exprs.iter().flat_map(|expr| self.value(expr, focus).paths) {
            if !all.paths.contains(&path) {
                all.paths.push(path);
            }
        }
        if all.paths.len() > MAX_PATHS {
            self.note(&std::mem::take(&mut all), true);
        }
        all
    }

    fn value(&mut self, expr: &Expr, focus: &Value) -> Value {
        crate::deeper(|| self.work_out(expr, focus))
    }

    fn work_out(&mut self, expr: &Expr, focus: &Value) -> Value {
        let mut consume = |args: &[Expr], is_whole| {
            args.iter().for_each(|arg| _ = self.consume(arg, focus, is_whole));
            Value::default()
        };
        match (&expr.op, &expr.args[..]) {
            (Op::Variable(slot), _) => self.variables[*slot].clone(),
            (Op::Focus, _) => focus.seen(),
            (Op::Doc(name), _) => Value {
                paths: vec![(Start::Document(name.clone()), Vec::new())],
                is_pure: true,
                is_fresh: false,
            },
            (Op::Memo(..) | Op::Lookup(..), [inner, ..]) => self.value(inner, focus),
            (Op::Sequence | Op::Union, all) => self.any(all, focus),
            (Op::If, [test, branches @ ..]) => {
                self.consume(test, focus, false);
                self.any(branches, focus)
            }
            (Op::Intersect | Op::Except, [left, right]) => {
                self.consume(right, focus, false);
                self.consume(left, focus, false)
            }
            (Op::And | Op::Or | Op::CompareNodes(_) | Op::InstanceOf(_), all) => {
                consume(all, false)
            }
            (Op::Call(_), all) if expr.is_call_of(SHALLOW) => consume(all, false),
            (Op::Call(_), [first, rest @ ..]) if expr.is_call_of(PASSING) => {
                consume(rest, true);
                self.consume(first, focus, false)
            }
            (Op::Convert(to), [inner]) if !matches!(to.item, ItemType::Atom(_)) => {
                self.consume(inner, focus, false)
            }
            (Op::Update(_), [target, rest @ ..]) => {
                consume(rest, true);
                self.consume(target, focus, false);
                Value::default()
            }
            (Op::Step(axis, test), predicates) => {
                let value = self.step(focus, *axis, test);
                predicates.iter().fold(value, |value, predicate| self.filter(value, predicate))
            }
            (Op::Filter, [sequence, predicate]) => {
                let value = self.value(sequence, focus);
                self.filter(value, predicate)
            }
            (Op::Path, [from, step @ Expr { op: Op::Step(axis, test), .. }]) => {
                let is_named = matches!(
                    (axis, test.kind),
                    (Axis::Child, Some(Kind::Element)) | (Axis::Attribute, _)
                );
                let from = match &from.args[..] {
                    // `//` before a step that only elements and documents can take.
                    [above, Expr { op: Op::Step(Axis::DescendantOrSelf, test), args, .. }]
                        if is_named
                            && matches!(from.op, Op::Path)
                            && args.is_empty()
                            && *test == Test::default() =>
                    {
                        let mut above = self.value(above, focus).mixed();
                        let elements = Test { kind: Some(Kind::Element), ..Test::default() };
                        let below = self.step(&above, Axis::Descendant, &elements);
                        above.paths.extend(below.paths);
                        if above.paths.len() > MAX_PATHS {
                            self.note(&std::mem::take(&mut above), true);
                        }
                        above
                    }
                    _ => self.value(from, focus),
                };
                self.value(step, &from.seen())
            }
            (Op::Path | Op::Map, [from, then]) => {
                let from = self.value(from, focus);
                let from = self.each(from).seen();
                self.value(then, &from).mixed()
            }
            (Op::Flwor, [clauses @ .., result]) => {
                self.clauses(clauses, focus);
                self.value(result, focus).mixed()
            }
            (_, all) => consume(all, true),
        }
    }

    fn step(&mut self, from: &Value, axis: Axis, test: &Test) -> Value {
        let name = match (&test.local, test.uri.as_deref()) {
            (Some(local), Some("")) => local.clone(),
            (Some(local), _) => format!("*:{local}"),
            (None, _) => "*".into(),
        };
        let step = match (axis, test.kind) {
            (Axis::Child, Some(Kind::Element)) => Step::Child(name),
            (Axis::Descendant, Some(Kind::Element)) => Step::Descendant(name),
            (Axis::Attribute, _) => Step::Attribute(name),
            (Axis::Itself, _) => return from.clone().mixed(),
            _ => {
                self.note(from, true);
                return Value::default();
            }
        };
        let mut value = from.seen();
        value.paths.iter_mut().for_each(|(_, steps)| steps.push(step.clone()));
        value
    }

    fn filter(&mut self, value: Value, predicate: &Expr) -> Value {
        let mut value = self.each(value);
        self.consume(predicate, &value.seen(), false);
        value.is_fresh &= predicate.is_plain_test();
        if let Some(scan) = value.scan().filter(|_| value.is_fresh) {
            predicate.conjuncts().into_iter().for_each(|test| self.narrow(test, &[(None, scan)]));
        }
        value
    }

    fn clauses(&mut self, clauses: &[Expr], focus: &Value) {
        let mut open = Vec::new();
        for clause in clauses {
            match clause.op {
                Op::For(slot, position) => {
                    let value = self.value(&clause.args[0], focus);
                    let value = self.each(value);
                    let scan = value.scan().filter(|_| value.is_fresh && position.is_none());
                    open.extend(scan.map(|scan| (Some(slot), scan)));
                    self.variables[slot] = value.seen();
                }
                Op::Let(slot) => self.variables[slot] = self.value(&clause.args[0], focus).seen(),
                Op::Where => {
                    self.consume(&clause.args[0], focus, false);
                    self.narrow(&clause.args[0], &open);
                }
                Op::OrderBy(_) => {
                    clause.args.iter().for_each(|key| _ = self.consume(key, focus, true))
                }
                Op::Restore => {}
                // What comes after these sees how many tuples came before.
                _ => open.clear(),
            }
        }
    }

    /// Applies a test to those of the scans that it is about.
    fn narrow(&mut self, test: &Expr, open: &[(Subject, usize)]) {
        for (subject, scan) in open {
            self.needs.scans[*scan].conditions.extend(condition(test, *subject));
        }
        // What a quantifier asks of every tuple that satisfies it, it asks of these scans too.
        if let (true, [Expr { op: Op::Flwor, args, .. }]) =
            (test.is_call_of(&["exists"]), &test.args[..])
        {
            args.iter()
                .filter(|it| matches!(it.op, Op::Where))
                .for_each(|it| self.narrow(&it.args[0], open));
        }
        let side = |expr: &Expr| {
            let is_own =
                field(expr).is_some_and(|(subject, _)| open.iter().any(|it| it.0 == subject));
            Some((self.fields.get(&std::ptr::from_ref(expr))?.clone(), is_own))
        };
        if let (Op::Compare(Comparison::Equal, _), [a, b]) = (&test.op, &test.args[..])
            && let Some((a, b)) = side(a).zip(side(b)).filter(|(a, b)| a.0.0 != b.0.0)
        {
            let is_join = a.1 && b.1;
            for (of, by) in [(&a, &b), (&b, &a)].into_iter().filter(|(of, _)| of.1) {
                self.needs.links.push(Link { of: of.0.clone(), by: by.0.clone(), is_join });
            }
        }
    }
}
