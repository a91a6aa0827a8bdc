//! Applications' own operators, in [Rhai](https://rhai.rs). A script has no clock, files, modules or
//! randomness, and its time is counted in steps, so it does the same on every host.

use std::cell::Cell;

use emud_world::{Time, Value, cite};
use rhai::{AST, CallFnOptions, Dynamic, Engine, EvalAltResult, FuncArgs, Map, Scope};

use super::{Logic, Outcome};
use crate::event::{Attributes, Body, Event, SOURCE};

/// For one call.
const MAX_STEPS: u64 = 100_000;
const MAX_CALLS: usize = 16;
/// For its state and its variables together.
const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 16;
/// For one value.
const MAX_ITEMS: usize = 10_000;
const MAX_TEXT: usize = 1 << 17;
/// The variables are weighed at every so many uses of one.
const WEIGHING: u32 = 32;
/// What an event has in a script if it is part of an input's state.
const MARKED: &str = "marked";

thread_local! {
    static ENGINE: Engine = engine();
    static USES: Cell<u32> = const { Cell::new(0) };
}

/// Takes a value's bytes from a budget. Rhai's own limits count neither keys nor depth.
fn spend(value: &Dynamic, budget: usize, depth: usize) -> Option<usize> {
    let (budget, depth) = (budget.checked_sub(16)?, depth.checked_sub(1)?);
    if let Ok(items) = value.as_array_ref() {
        items.iter().try_fold(budget, |left, item| spend(item, left, depth))
    } else if let Ok(map) = value.as_map_ref() {
        map.iter()
            .try_fold(budget, |left, (key, item)| spend(item, left.checked_sub(key.len())?, depth))
    } else {
        budget.checked_sub(value.as_immutable_string_ref().map_or(0, |text| text.len()))
    }
}

fn weigh<'a>(mut values: impl Iterator<Item = &'a Dynamic>) -> Result<(), Box<EvalAltResult>> {
    let left = values.try_fold(MAX_BYTES, |left, value| spend(value, left, MAX_NESTING));
    left.map(drop)
        .ok_or_else(|| EvalAltResult::ErrorDataTooLarge(String::new(), rhai::Position::NONE).into())
}

fn engine() -> Engine {
    let mut engine = Engine::new();
    engine
        .set_max_operations(MAX_STEPS)
        .set_max_call_levels(MAX_CALLS)
        .set_max_expr_depths(32, 32)
        .set_max_variables(256);
    engine
        .set_max_array_size(MAX_ITEMS)
        .set_max_map_size(MAX_ITEMS)
        .set_max_string_size(MAX_TEXT)
        .set_strict_variables(true);
    engine.disable_symbol("eval").on_print(|_| ()).on_debug(|_, _, _| ());
    let refusal = || Err::<(), Box<EvalAltResult>>("a script cannot sleep".into());
    engine
        .register_fn("sleep", move |_: i64| refusal())
        .register_fn("sleep", move |_: f64| refusal());
    #[expect(deprecated, reason = "that is how Rhai marks what may change")]
    engine.on_var(|_, _, context| {
        if USES.replace(USES.get() + 1).is_multiple_of(WEIGHING) {
            weigh(context.scope().iter_raw().map(|it| it.2).chain(context.this_ptr()))?;
        }
        Ok(None)
    });
    engine
}

fn compile(text: &str) -> Outcome<AST> {
    let ast = ENGINE.with(|engine| engine.compile(text)).map_err(|error| error.to_string())?;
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

fn cause(error: &EvalAltResult) -> String {
    match error.unwrap_inner() {
        EvalAltResult::ErrorTooManyOperations(_) => format!("it took more than {MAX_STEPS} steps"),
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("its calls went more than {MAX_CALLS} deep")
        }
        EvalAltResult::ErrorDataTooLarge(..) => "it used more memory than a script may".into(),
        other => other.to_string().chars().take(300).collect(),
    }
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
        USES.set(1);
        let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(&mut self.this);
        let result = ENGINE.with(|engine| {
            engine.call_fn_with_options::<Dynamic>(
                options,
                &mut Scope::new(),
                &self.ast,
                name,
                arguments,
            )
        });
        result
            .and_then(|result| weigh([&self.this, &result].into_iter()).map(|()| result))
            .map_err(|error| format!("in `{name}`, {}", cause(&error)))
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
