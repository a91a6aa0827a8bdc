//! The operator tree.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use crate::atom::{Atom, Item, Type};
use crate::functions::Function;
use crate::operators::{Arithmetic, Comparison};
use crate::{Kind, Mention, Name, NewColumn, Node, Place, Setting};

/// Each binding of a variable has a number of its own, so names never clash.
pub(crate) type Slot = usize;

#[derive(Debug, Clone)]
pub(crate) struct Expr {
    pub(crate) at: usize,
    pub(crate) op: Op,
    pub(crate) args: Vec<Expr>,
}

#[derive(Debug, Clone)]
pub(crate) enum Op {
    Literal(Atom),
    Variable(Slot),
    Focus,
    Doc(String),
    Sequence,
    Range,
    And,
    Or,
    If,
    Arithmetic(Arithmetic),
    /// Says whether each side may have several items.
    Compare(Comparison, bool),
    CompareNodes(Comparison),
    Union,
    Intersect,
    Except,
    /// `a/b`
    Path,
    /// `a!b`
    Map,
    /// Its arguments are its predicates.
    Step(Axis, Test),
    /// A sequence and one predicate.
    Filter,
    /// Its arguments are its clauses, and last what it returns.
    Flwor,
    For(Slot, Option<Slot>),
    Let(Slot),
    Where,
    OrderBy(Vec<Direction>),
    GroupBy(Vec<Slot>),
    Count(Slot),
    Call(&'static Function),
    /// Calls a function of the query's own.
    Apply(usize),
    InstanceOf(SequenceType),
    /// Converts as for an argument of that type, or fails.
    Convert(SequenceType),
    Cast(Type),
    Castable(Type),
    /// Its first argument is the name, if it has one that is not fixed. The others are the content.
    Construct(Kind, Naming),
    /// Its first argument is the target.
    Update(Verb),
    /// A copy of a node, with the updates of its second argument made to it.
    Modify,
    /// Sorts tuples by the document order of its arguments, which undoes a reordering of joins.
    Restore,
    /// Its argument's value is kept for as long as these variables keep theirs.
    Memo(usize, Vec<Slot>),
    /// Of a sequence, at least the items whose key equals a probe: those are its arguments. The key
    /// sees the item in the last slot or as its focus. The index lasts as a [`Op::Memo`] does.
    Lookup(usize, Vec<Slot>, Option<Slot>),
}

#[derive(Debug, Clone)]
pub(crate) enum Naming {
    None,
    Fixed(Arc<Name>),
    /// With the prefixes in scope, innermost last.
    Computed(Vec<(String, String)>),
}

#[derive(Debug, Clone)]
pub(crate) enum Verb {
    Insert(Place),
    Delete,
    Replace,
    ReplaceValue,
    Rename(Vec<(String, String)>),
    AddTable(String, Vec<NewColumn>),
    AddColumn(NewColumn),
    DropTable(String),
    DropColumn(String),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Direction {
    pub(crate) is_descending: bool,
    pub(crate) is_empty_greatest: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Axis {
    Child,
    Attribute,
    Descendant,
    DescendantOrSelf,
    Itself,
    // From here on they leave the subtree.
    FollowingSibling,
    Following,
    // From here on they run backwards.
    Parent,
    Ancestor,
    AncestorOrSelf,
    PrecedingSibling,
    Preceding,
}

/// What is not given matches anything.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Test {
    pub(crate) kind: Option<Kind>,
    pub(crate) uri: Option<String>,
    pub(crate) local: Option<String>,
}

impl Test {
    pub(crate) fn passes(&self, node: &Node) -> bool {
        self.kind.is_none_or(|kind| kind == node.kind())
            && self.local.as_ref().is_none_or(|local| local == node.local_name())
            && self.uri.as_ref().is_none_or(|uri| node.name().is_some_and(|it| it.uri == *uri))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct SequenceType {
    pub(crate) item: ItemType,
    pub(crate) count: std::ops::RangeInclusive<usize>,
    pub(crate) written: String,
}

#[derive(Debug, Clone)]
pub(crate) enum ItemType {
    Any,
    Node(Test),
    Atom(Option<Type>),
}

impl SequenceType {
    pub(crate) fn admits(&self, items: &[Item]) -> bool {
        let admits = |item: &Item| match (&self.item, item) {
            (ItemType::Any, _) | (ItemType::Atom(None), Item::Atom(_)) => true,
            (ItemType::Node(test), Item::Node(node)) => test.passes(node),
            (ItemType::Atom(Some(Type::Decimal)), Item::Atom(Atom::Integer(_))) => true,
            (ItemType::Atom(Some(kind)), Item::Atom(atom)) => *kind == atom.kind(),
            _ => false,
        };
        self.count.contains(&items.len()) && items.iter().all(admits)
    }
}

#[derive(Debug)]
pub(crate) struct UserFunction {
    /// All that it binds, beginning with its parameters.
    pub(crate) slots: Range<Slot>,
    pub(crate) body: Expr,
}

#[derive(Debug)]
pub(crate) struct Module {
    pub(crate) globals: Vec<(Slot, Expr)>,
    pub(crate) user_functions: Vec<UserFunction>,
    pub(crate) body: Expr,
    pub(crate) slots: usize,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) settings: Vec<Setting>,
}

impl Module {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let globals = self.globals.iter().map(|(_, value)| value);
        globals.chain(self.user_functions.iter().map(|it| &it.body)).chain([&self.body])
    }
}

impl Op {
    /// The variables that a clause binds.
    pub(crate) fn binds(&self) -> Vec<Slot> {
        match self {
            Self::For(slot, position) => [*slot].into_iter().chain(*position).collect(),
            Self::Let(slot) | Self::Count(slot) => vec![*slot],
            _ => Vec::new(),
        }
    }
}

impl Expr {
    pub(crate) fn new(at: usize, op: Op, args: impl Into<Vec<Self>>) -> Self {
        Self { at, op, args: args.into() }
    }

    pub(crate) fn has(&self, test: &impl Fn(&Op) -> bool) -> bool {
        test(&self.op) || self.args.iter().any(|arg| arg.has(test))
    }

    /// Whether it has an update that is not of a copy.
    pub(crate) fn is_updating(&self) -> bool {
        match self.op {
            Op::Update(_) => true,
            Op::Modify => self.args[0].is_updating(),
            _ => self.args.iter().any(Self::is_updating),
        }
    }

    pub(crate) fn is_call_of(&self, names: &[&str]) -> bool {
        matches!(self.op, Op::Call(function) if names.contains(&function.name))
    }

    /// The variables that it uses and does not bind.
    pub(crate) fn free(&self) -> BTreeSet<Slot> {
        let mut free: BTreeSet<Slot> = self.args.iter().flat_map(Self::free).collect();
        match self.op {
            Op::Variable(slot) => _ = free.insert(slot),
            Op::Lookup(.., Some(slot)) => _ = free.remove(&slot),
            _ => {
                self.args.iter().flat_map(|arg| arg.op.binds()).for_each(|it| _ = free.remove(&it))
            }
        }
        free
    }

    /// Whether it, or a part of it that has the same focus, passes `test`.
    fn has_in_focus(&self, test: &impl Fn(&Self) -> bool) -> bool {
        let within = |arg: &Self| arg.has_in_focus(test);
        test(self)
            || match self.op {
                Op::Step(..) => false,
                Op::Path | Op::Map | Op::Filter | Op::Lookup(.., None) => within(&self.args[0]),
                _ => self.args.iter().any(within),
            }
    }

    pub(crate) fn uses_position(&self) -> bool {
        self.has_in_focus(&|it| it.is_call_of(&["position", "last"]))
    }

    pub(crate) fn uses_focus(&self) -> bool {
        self.uses_position() || self.has_in_focus(&|it| matches!(it.op, Op::Focus | Op::Step(..)))
    }

    /// Whether, as a predicate, it judges each item without regard to the others.
    pub(crate) fn is_plain_test(&self) -> bool {
        let is_no_number = match self.op {
            Op::Compare(..) | Op::CompareNodes(_) | Op::And | Op::Or | Op::Step(..) => true,
            Op::Path => matches!(self.args[1].op, Op::Step(..)),
            Op::Filter => self.args[0].is_plain_test(),
            _ => self.is_call_of(&[
                "not",
                "exists",
                "empty",
                "contains",
                "starts-with",
                "ends-with",
                "matches",
            ]),
        };
        is_no_number && !self.uses_position()
    }

    /// The operands of its `and`s.
    pub(crate) fn conjuncts(&self) -> Vec<&Self> {
        match self.op {
            Op::And => self.args.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }
}
