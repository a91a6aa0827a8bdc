//! From a subscription's YAML to its operators.

mod branch;
mod kinds;

use emud_world::{Value, cite};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::branch::Branch;
use crate::event::Attributes;
use crate::names::{Label, Role, Selector, Term, Test, parse_name, parse_pattern};
use crate::operator::{Kind, Outcome};
use crate::wire::StreamId;

const MAX_BYTES: usize = 1 << 16;
const MAX_OPERATORS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Plain,
    State,
    Once,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Vertex {
    pub(crate) id: StreamId,
    pub(crate) kind: Kind,
    pub(crate) inputs: Vec<StreamId>,
    /// Where it is in the tree, in words.
    pub(crate) place: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Graph {
    /// Each after its inputs, so the root is last.
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) exports: Vec<(Label, StreamId)>,
}

pub(crate) fn read(text: &str) -> Outcome<Json> {
    if text.len() > MAX_BYTES {
        return Err(format!("this is longer than {MAX_BYTES} bytes"));
    }
    emud_scenario::read_yaml(text).map_err(|fault| match fault.line() {
        Some(line) => format!("on line {line}: {}", fault.cause()),
        None => fault.cause().into(),
    })
}

pub(crate) fn attributes(json: &Json) -> Outcome<Attributes> {
    let attribute = |(name, json): (&String, &Json)| {
        let value = match json {
            Json::Null => Value::Null,
            Json::Bool(truth) => Value::Bool(*truth),
            Json::Number(number) => number
                .as_i64()
                .map_or_else(|| Value::Float(number.as_f64().unwrap_or_default()), Value::Int),
            Json::String(text) => Value::Text(text.into()),
            _ => return Err(format!("{} must be a number, text or a truth value", cite(name))),
        };
        Ok((name.into(), value))
    };
    json.as_object()
        .ok_or("expected attributes, such as `{value: 21}`")?
        .iter()
        .map(attribute)
        .collect()
}

/// `name` is one more for the root.
pub(crate) fn parse(text: &str, name: Option<&str>, salt: u64) -> Outcome<(Graph, Mode)> {
    let json = read(text)?;
    let root = Branch::root(&json);
    let mode = match root.get("subscription") {
        None => Mode::Plain,
        Some(mode) => mode.choice(
            "subscription",
            &[("plain", Mode::Plain), ("state", Mode::State), ("once", Mode::Once)],
        )?,
    };
    let build = |salt| {
        let mut builder = Builder { graph: Graph::default(), salt };
        builder.stream(&root, name).map(|_| builder.graph)
    };
    // What has a name is there to be shared.
    match build(0)? {
        graph if salt == 0 || !graph.exports.is_empty() => Ok((graph, mode)),
        _ => Ok((build(salt)?, mode)),
    }
}

/// A name, or `[attribute=value, …]` as a list or as text. Nothing if it is something else.
fn selector(branch: &Branch<'_>) -> Option<Outcome<Selector>> {
    let tests: Vec<&str> = match branch.json {
        Json::String(text) => match text.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(inside) => inside.split(',').collect(),
            None => {
                return Some(
                    parse_pattern(text).map(Selector::Pattern).map_err(|cause| branch.fault(cause)),
                );
            }
        },
        Json::Array(items) if !items.is_empty() => items
            .iter()
            .map(|it| it.as_str().filter(|it| Test::is_meant(it)))
            .collect::<Option<_>>()?,
        _ => return None,
    };
    let tests: Outcome<std::collections::BTreeSet<_>> =
        tests.into_iter().map(Test::parse).collect();
    Some(
        tests
            .map(|tests| Selector::Attributes(tests.into_iter().collect()))
            .map_err(|cause| branch.fault(cause)),
    )
}

struct Builder {
    graph: Graph,
    salt: u64,
}

impl Builder {
    fn add(
        &mut self,
        kind: Kind,
        mut inputs: Vec<StreamId>,
        branch: &Branch<'_>,
    ) -> Outcome<StreamId> {
        inputs.sort();
        inputs.dedup();
        if let (Kind::Merge, [only]) = (&kind, &inputs[..]) {
            return Ok(*only);
        } else if self.graph.vertices.len() >= MAX_OPERATORS {
            return Err(branch.fault(format!("a tree has at most {MAX_OPERATORS} operators")));
        }
        let id = StreamId(emud_core::fingerprint(&(format!("{kind:?}"), &inputs, self.salt)));
        if self.graph.vertices.iter().all(|it| it.id != id) {
            self.graph.vertices.push(Vertex { id, kind, inputs, place: branch.place() });
        }
        Ok(id)
    }

    fn merged(&mut self, list: &Branch<'_>) -> Outcome<StreamId> {
        let inputs =
            list.items().iter().map(|item| self.stream(item, None)).collect::<Outcome<Vec<_>>>()?;
        if inputs.is_empty() {
            Err(list.fault("expected a name, an operator or a list of them"))
        } else {
            self.add(Kind::Merge, inputs, list)
        }
    }

    fn stream(&mut self, branch: &Branch<'_>, given: Option<&str>) -> Outcome<StreamId> {
        let (id, role) = match selector(branch) {
            Some(selector) => {
                (self.add(Kind::Name(selector?), Vec::new(), branch)?, Role::Publisher)
            }
            None if branch.json.is_object() => self.operator(branch)?,
            None => (self.merged(branch)?, Role::Publisher),
        };
        let written = branch.get("name").map(|name| name.read(parse_name)).transpose()?;
        let names = Vec::from_iter(written.into_iter().chain(given.map(String::from)));
        let mut attributes = Vec::new();
        for (name, value) in
            branch.get("attributes").map(|it| it.entries()).transpose()?.unwrap_or_default()
        {
            attributes.push((name.to_owned(), value.read(Term::parse)?));
        }
        if names.is_empty() && (role != Role::Publisher || !attributes.is_empty()) {
            return Err(
                branch.fault("an alias, a directory or a stream with `attributes` needs a `name`")
            );
        }
        self.graph.exports.extend(names.into_iter().map(|name| {
            (Label { name, role: role.clone(), attributes: attributes.clone(), columns: None }, id)
        }));
        Ok(id)
    }

    fn operator(&mut self, branch: &Branch<'_>) -> Outcome<(StreamId, Role)> {
        let input = |builder: &mut Self| builder.stream(&branch.need("from")?, None);
        let id = match kinds::operator_of(branch)? {
            None => input(self)?,
            Some(("merge", list)) => self.merged(&list)?,
            Some(("watch", name)) => {
                let selector =
                    selector(&name).unwrap_or_else(|| Err(name.fault("expected a name")))?;
                self.add(Kind::Watch(selector), Vec::new(), &name)?
            }
            Some((word, argument)) => {
                let kind = kinds::kind(word, &argument, branch)?;
                let role = match &kind {
                    Kind::Alias(template) => Role::Alias(template.clone()),
                    Kind::Directory(.., target) => Role::Directory(target.clone()),
                    _ => Role::Publisher,
                };
                let input = input(self)?;
                return Ok((self.add(kind, vec![input], &argument)?, role));
            }
        };
        Ok((id, Role::Publisher))
    }
}
