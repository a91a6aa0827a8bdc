//! Applications' own operators, in [Rhai](https://rhai.rs).

use emud_world::{Time, Value, cite};
use rhai::{AST, Dynamic, FuncArgs, Map};

use super::{Logic, Outcome, sandbox};
use crate::event::{Attributes, Body, Event, SOURCE};

/// What an event has in a script if it is part of an input's state.
const MARKED: &str = "marked";

fn compile(text: &str) -> Outcome<AST> {
    let ast = sandbox::compile(text)?;
    for (name, written) in
        [("start", "start(parameters)"), ("handle", "handle(event)"), ("state", "state()")]
    {
        let mut own = ast.iter_functions().filter(|it| it.name == name).peekable();
        if own.peek().is_none() && name == "handle"
            || own.any(|it| it.params.len() != usize::from(name != "state"))
        {
            return Err(format!("a script needs `fn {written}`"));
        }
    }
    Ok(ast)
}

pub(crate) fn check(text: &str) -> Outcome {
    compile(text).map(drop)
}

fn from_json(json: serde_json::Value) -> Dynamic {
    use serde_json::Value as Json;
    match json {
        Json::Null => Dynamic::UNIT,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Dynamic::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(from_json).collect(),
        Json::Object(map) => {
            Map::from_iter(map.into_iter().map(|(key, item)| (key.into(), from_json(item)))).into()
        }
    }
}

fn value(name: &str, value: Dynamic) -> Outcome<Value> {
    Ok(match (value.as_bool(), value.as_int(), value.as_float()) {
        (Ok(truth), ..) => Value::Bool(truth),
        (_, Ok(whole), _) => Value::Int(whole),
        (.., Ok(number)) if number.is_finite() => Value::Float(number),
        (.., Ok(_)) => Value::Null,
        _ if value.is_unit() => Value::Null,
        _ if value.is_string() || value.is_char() => Value::Text(value.to_string().into()),
        _ => {
            return Err(format!(
                "the attribute {} is of the type `{}`, and not a number, text or truth value",
                cite(name),
                value.type_name()
            ));
        }
    })
}

/// A function returns nothing, an event, or an array of events.
fn events(result: Dynamic, cause: &Body) -> Outcome<Vec<Event>> {
    let event = |item: Dynamic| {
        let kind = item.type_name();
        let mut map = item.try_cast::<Map>().ok_or_else(|| format!("it returned a value of the type `{kind}` for an event; end the line with `;` to return none"))?;
        map.retain(|name, own| {
            name != MARKED && (name != SOURCE || *own.to_string() != *cause.source)
        });
        let attributes: Outcome<Attributes> = map
            .into_iter()
            .map(|(name, own)| Ok((name.as_str().into(), value(&name, own)?)))
            .collect();
        Ok(cause.derive(attributes?))
    };
    let items =
        if result.is_array() { result.into_array().unwrap_or_default() } else { vec![result] };
    items.into_iter().filter(|item| !item.is_unit()).map(event).collect()
}

pub(super) struct Script {
    ast: AST,
    this: Dynamic,
    latest: Event,
}

impl Script {
    pub(super) fn start(text: &str, parameters: &str) -> Outcome<Self> {
        let latest = Body { born: Time::ZERO, source: "".into(), attributes: Vec::new() }.into();
        let mut script = Self { ast: compile(text)?, this: Map::new().into(), latest };
        script
            .call("start", (from_json(serde_json::from_str(parameters).unwrap_or_default()),))
            .map(|_| script)
    }

    fn call(&mut self, name: &str, arguments: impl FuncArgs) -> Outcome<Dynamic> {
        if self.ast.iter_functions().all(|it| it.name != name) {
            return Ok(Dynamic::UNIT);
        }
        sandbox::call(&self.ast, &mut self.this, name, arguments)
            .map_err(|cause| format!("in `{name}`, {cause}"))
    }
}

impl Logic for Script {
    fn handle(&mut self, event: &Event, is_marked: bool, out: &mut Vec<Event>) -> Outcome {
        let mut map =
            Map::from([(SOURCE.into(), (*event.source).into()), (MARKED.into(), is_marked.into())]);
        map.extend(
            event
                .attributes
                .iter()
                .map(|(name, value)| (name.as_str().into(), from_json(value.into()))),
        );
        self.latest = event.clone();
        events(self.call("handle", (map,))?, event).map(|events| out.extend(events))
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        events(self.call("state", ())?, &self.latest)
    }
}
