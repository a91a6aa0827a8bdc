//! Blank nodes: those in triple patterns, which are variables, and those that `BNODE` makes.

use oxrdf::{BlankNode, Literal, Variable};
use rustc_hash::FxHashMap;
use spargebra::algebra::{Expression, Function, GraphPattern};
use spargebra::term::TermPattern;

use super::super::functions::Extension;
use super::HiddenVariables;
use super::visit::{each_operation, expressions, extend};

#[derive(Default)]
pub(super) struct Blanks {
    variables: FxHashMap<BlankNode, Variable>,
    /// The variables that tell one row from another.
    row_ids: Vec<Variable>,
}

impl Blanks {
    /// Other rewrites have to bind them, which only a variable allows.
    pub(super) fn replace_in_triples(
        &mut self,
        pattern: &mut GraphPattern,
        hidden: &mut HiddenVariables,
    ) {
        let terms = match pattern {
            GraphPattern::Bgp { patterns } => {
                patterns.iter_mut().flat_map(|it| [&mut it.subject, &mut it.object]).collect()
            }
            GraphPattern::Path { subject, object, .. } => vec![subject, object],
            _ => return,
        };
        for term in terms {
            if let TermPattern::BlankNode(node) = term {
                let variable = self.variables.entry(node.clone()).or_insert_with(|| hidden.fresh());
                *term = variable.clone().into();
            }
        }
    }

    /// `BNODE` with a label gives one node within a row, and another in the next. The evaluator
    /// would take the label for the node's id.
    pub(super) fn scope_to_rows(
        &mut self,
        pattern: &mut GraphPattern,
        hidden: &mut HiddenVariables,
    ) {
        let mut has_label = false;
        each_call(pattern, &mut |_, arguments| has_label |= !arguments.is_empty());
        let row = match pattern {
            GraphPattern::Extend { inner, .. } | GraphPattern::Group { inner, .. } if has_label => {
                self.row_id(inner, hidden).into()
            }
            // No node gets out of a condition, so its rows need not be told apart.
            _ => Expression::from(Literal::from("")),
        };
        each_call(pattern, &mut |function, arguments| {
            if arguments.is_empty() {
                *function = Extension::FreshBlank.function();
            } else {
                *function = Extension::LabelledBlank.function();
                arguments.push(row.clone());
            }
        });
    }

    /// Successive `BIND`s, and the expressions of one `SELECT`, extend the same row.
    fn row_id(&mut self, rows: &mut GraphPattern, hidden: &mut HiddenVariables) -> Variable {
        let mut earlier = &*rows;
        while let GraphPattern::Extend { inner, variable, .. } = earlier {
            if self.row_ids.contains(variable) {
                return variable.clone();
            }
            earlier = inner;
        }
        let id = hidden.fresh();
        extend(rows, &id, Extension::FreshBlank.call([]));
        self.row_ids.push(id.clone());
        id
    }
}

/// Visits the calls of `BNODE` in the pattern's outermost operator.
fn each_call(
    pattern: &mut GraphPattern,
    visit: &mut dyn FnMut(&mut Function, &mut Vec<Expression>),
) {
    for expression in expressions(pattern) {
        each_operation(expression, &mut |operation| {
            if let Expression::FunctionCall(function @ Function::BNode, arguments) = operation {
                visit(function, arguments);
            }
        });
    }
}
