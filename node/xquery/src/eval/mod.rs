//! The evaluator.

mod construct;
mod flwor;
mod lookup;
mod paths;
mod updates;

use std::collections::HashMap;
use std::rc::Rc;

use self::lookup::Cache;
use crate::atom::{Atom, Item, Items, Type, at_most_one, one, truth};
use crate::error::{OffsetError, Outcome};
use crate::expr::{Expr, ItemType, Module, Op, SequenceType};
use crate::operators::{calculate, compare};
use crate::{Documents, Evaluation, Kind, Node, Update, xml};

/// Some seconds of work.
const MAX_STEPS: u64 = 200_000_000;
/// The most items in a sequence, and tuples in a FLWOR.
const MAX_ITEMS: usize = 2_000_000;
/// The most nodes, and text in units of a node's size, that a query may make.
const MAX_MADE: usize = 8_000_000;
const NODE_BYTES: usize = 48;
const MAX_LEVELS: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Focus<'a> {
    item: &'a Item,
    pub(crate) position: usize,
    pub(crate) size: usize,
}

struct Evaluator<'a> {
    module: &'a Module,
    documents: &'a Documents,
    is_cancelled: &'a dyn Fn() -> bool,
    variables: Vec<Rc<Items>>,
    caches: HashMap<usize, Cache>,
    updates: Vec<Update>,
    steps: u64,
    made: usize,
    levels: usize,
}

fn evaluate<'a>(
    module: &'a Module,
    documents: &'a Documents,
    is_cancelled: &'a dyn Fn() -> bool,
) -> Outcome<(Items, Evaluator<'a>)> {
    let mut evaluator = Evaluator {
        module,
        documents,
        is_cancelled,
        variables: vec![Rc::default(); module.slots],
        caches: HashMap::new(),
        updates: Vec::new(),
        steps: 0,
        made: 0,
        levels: 0,
    };
    for (slot, value) in &module.globals {
        evaluator.variables[*slot] = evaluator.eval(value, None)?.into();
    }
    Ok((evaluator.eval(&module.body, None)?, evaluator))
}

pub(crate) fn select(module: &Module, documents: &Documents) -> Outcome<Vec<Node>> {
    module.body.blame(
        evaluate(module, documents, &|| false)?.0.iter().map(|item| item.node().cloned()).collect(),
    )
}

pub(crate) fn run(
    module: &Module,
    documents: &Documents,
    is_cancelled: &dyn Fn() -> bool,
) -> Outcome<Evaluation> {
    let (values, mut evaluator) = evaluate(module, documents, is_cancelled)?;
    let mut items = Vec::new();
    for item in values {
        let text = match &item {
            Item::Node(node) if !matches!(node.kind(), Kind::Text | Kind::Attribute) => {
                xml::write(node)
            }
            _ => item.string().to_string(),
        };
        evaluator.make(&module.body, text.len() / NODE_BYTES)?;
        items.push(text);
    }
    updates::check(&evaluator.updates)?;
    Ok(Evaluation { items, updates: evaluator.updates, steps: evaluator.steps })
}

impl Expr {
    /// Gives a cause this expression's place.
    fn blame<T>(&self, result: Result<T, String>) -> Outcome<T> {
        result.map_err(|cause| OffsetError::new(self.at, cause))
    }

    fn bound(&self, count: usize) -> Outcome<()> {
        match count > MAX_ITEMS {
            true => Err(OffsetError::new(self.at, format!("this has more than {MAX_ITEMS} items"))),
            false => Ok(()),
        }
    }
}

impl Evaluator<'_> {
    fn spend(&mut self, expr: &Expr, steps: usize) -> Outcome<()> {
        let before = self.steps;
        self.steps += steps as u64;
        match self.steps > MAX_STEPS || before >> 12 != self.steps >> 12 && (self.is_cancelled)() {
            true => Err(OffsetError::new(
                expr.at,
                format!("the query was stopped after {} steps", self.steps),
            )),
            false => Ok(()),
        }
    }

    fn make(&mut self, expr: &Expr, nodes: usize) -> Outcome<()> {
        self.made += nodes;
        match self.made > MAX_MADE {
            true => Err(OffsetError::new(
                expr.at,
                format!(
                    "the query makes more than {} MB of XML and text",
                    MAX_MADE * NODE_BYTES / 1_000_000
                ),
            )),
            false => self.spend(expr, nodes),
        }
    }

    fn eval(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Items> {
        self.levels += 1;
        let items = match self.levels {
            MAX_LEVELS => Err(OffsetError::new(expr.at, "functions call each other too deeply")),
            _ if self.levels.is_multiple_of(8) => crate::deeper(|| self.apply(expr, focus)),
            _ => self.apply(expr, focus),
        };
        self.levels -= 1;
        let items = items?;
        expr.bound(items.len())?;
        self.spend(expr, 1 + items.len()).map(|()| items)
    }

    fn holds(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<bool> {
        expr.blame(truth(&self.eval(expr, focus)?))
    }

    fn optional(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Option<Item>> {
        Ok(expr.blame(at_most_one(&self.eval(expr, focus)?))?.cloned())
    }

    /// Both operands, unless either is empty.
    fn operands(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Option<(Item, Item)>> {
        Ok(self.optional(&expr.args[0], focus)?.zip(self.optional(&expr.args[1], focus)?))
    }

    fn all(&mut self, exprs: &[Expr], focus: Option<Focus<'_>>) -> Outcome<Vec<Items>> {
        exprs.iter().map(|expr| self.eval(expr, focus)).collect()
    }

    fn apply(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Items> {
        let args = &expr.args;
        let boolean = |truth| one(Atom::Boolean(truth));
        Ok(match &expr.op {
            Op::Literal(atom) => one(atom.clone()),
            Op::Variable(slot) => self.variables[*slot].to_vec(),
            Op::Focus => focus.iter().map(|focus| focus.item.clone()).collect(),
            Op::Doc(name) => {
                self.documents.get(name).into_iter().flatten().cloned().map(Item::Node).collect()
            }
            Op::Sequence => {
                let mut items = Vec::new();
                for arg in args {
                    items.extend(self.eval(arg, focus)?);
                    expr.bound(items.len())?;
                }
                items
            }
            Op::And => boolean(self.holds(&args[0], focus)? && self.holds(&args[1], focus)?),
            Op::Or => boolean(self.holds(&args[0], focus)? || self.holds(&args[1], focus)?),
            Op::If => {
                let branch = if self.holds(&args[0], focus)? { 1 } else { 2 };
                self.eval(&args[branch], focus)?
            }
            Op::Compare(how, true) => {
                let left = self.eval(&args[0], focus)?;
                let right = self.eval(&args[1], focus)?;
                for a in &left {
                    self.spend(expr, right.len())?;
                    for b in &right {
                        if how.holds(expr.blame(compare(a, b))?) {
                            return Ok(boolean(true));
                        }
                    }
                }
                boolean(false)
            }
            Op::Range | Op::Arithmetic(_) | Op::Compare(..) | Op::CompareNodes(_) => {
                match self.operands(expr, focus)? {
                    Some((a, b)) => expr.blame(combine(&expr.op, &a, &b))?,
                    None => Vec::new(),
                }
            }
            Op::Union | Op::Intersect | Op::Except => self.set(expr, focus)?,
            Op::Path | Op::Map => self.path(expr, focus)?,
            Op::Step(axis, test) => self.step(expr, *axis, test, focus)?,
            Op::Filter => {
                self.eval(&args[0], focus).and_then(|items| self.filter(items, &args[1]))?
            }
            Op::Flwor => self.flwor(args, focus)?,
            // These are only ever parts of a FLWOR.
            Op::For(..)
            | Op::Let(_)
            | Op::Where
            | Op::OrderBy(_)
            | Op::Restore
            | Op::GroupBy(_)
            | Op::Count(_) => Vec::new(),
            Op::Call(function) => {
                let items = expr.blame(function.call(self.all(args, focus)?, focus))?;
                if let [Item::Atom(Atom::String(text))] = &items[..] {
                    self.make(expr, text.len() / NODE_BYTES / 4)?;
                }
                items
            }
            Op::Apply(number) => {
                let user_function = &self.module.user_functions[*number];
                let values = self.all(args, focus)?;
                let saved = self.variables[user_function.slots.clone()].to_vec();
                user_function
                    .slots
                    .clone()
                    .zip(values)
                    .for_each(|(slot, it)| self.variables[slot] = it.into());
                let result = self.eval(&user_function.body, None);
                self.variables[user_function.slots.clone()].clone_from_slice(&saved);
                result?
            }
            Op::InstanceOf(kind) => boolean(kind.admits(&self.eval(&args[0], focus)?)),
            Op::Convert(kind) => expr.blame(convert(self.eval(&args[0], focus)?, kind))?,
            Op::Cast(kind) => {
                let cast = self.optional(&args[0], focus)?.map(|item| item.atom().cast(*kind));
                expr.blame(cast.transpose())?.map(one).unwrap_or_default()
            }
            Op::Castable(kind) => boolean(
                matches!(&self.eval(&args[0], focus)?[..], [item] if item.atom().cast(*kind).is_ok()),
            ),
            Op::Construct(kind, naming) => self.construct(expr, *kind, naming, focus)?,
            Op::Update(verb) => self.update(expr, verb, focus).map(|()| Vec::new())?,
            Op::Modify => self.modify(expr, focus)?,
            Op::Memo(number, slots) => self.remembered(*number, slots, &args[0])?.to_vec(),
            Op::Lookup(number, slots, slot) => self.look_up(*number, slots, *slot, args, focus)?,
        })
    }
}

fn combine(op: &Op, a: &Item, b: &Item) -> Result<Items, String> {
    Ok(match op {
        Op::Arithmetic(how) => one(calculate(*how, &a.operand()?, &b.operand()?)?),
        Op::Compare(how, _) => one(Atom::Boolean(how.holds(compare(a, b)?))),
        Op::CompareNodes(how) => one(Atom::Boolean(how.holds(a.node()?.partial_cmp(b.node()?)))),
        _ => match (a.atom().cast(Type::Integer)?, b.atom().cast(Type::Integer)?) {
            (Atom::Integer(a), Atom::Integer(b)) => {
                (a..=b).take(MAX_ITEMS + 1).map(|it| Item::Atom(Atom::Integer(it))).collect()
            }
            _ => Vec::new(),
        },
    })
}

fn convert(mut items: Items, to: &SequenceType) -> Result<Items, String> {
    if let ItemType::Atom(kind) = to.item {
        for item in &mut items {
            let atom = item.atom();
            let is_loose = matches!(item, Item::Node(_)) || atom.kind() == Type::Untyped;
            let kind =
                kind.filter(|kind| is_loose || *kind == Type::Double && atom.kind().is_numeric());
            *item = Item::Atom(kind.map_or_else(|| Ok(atom.clone()), |kind| atom.cast(kind))?);
        }
    }
    if to.admits(&items) {
        Ok(items)
    } else {
        Err(format!("this is not of the type `{}`", to.written))
    }
}
