//! What a script may do. It has no clock, files, modules or randomness, and its time is counted in
//! steps, so it does the same on every host.

use std::cell::Cell;

use rhai::{
    AST, Array, CallFnOptions, Dynamic, Engine, EvalAltResult, FuncArgs, ImmutableString, Position,
    Scope,
};

use super::Outcome;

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
/// These can be given a function by its name. What they then gather could not be weighed.
const CALLERS: [&str; 10] =
    ["all", "dedup", "drain", "filter", "map", "reduce", "reduce_rev", "retain", "some", "sort"];
const NO_POINTERS: &str = "a function cannot be passed as a value: write a loop";

type Done = Result<(), Box<EvalAltResult>>;

thread_local! {
    static ENGINE: Engine = engine();
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static USES: Cell<u32> = const { Cell::new(0) };
}

/// Takes a value's bytes from a budget. Rhai's own limits count neither keys nor depth.
fn spend(value: &Dynamic, budget: usize, depth: usize) -> Option<usize> {
    let budget = budget.checked_sub(16)?;
    let depth = depth.checked_sub(1)?;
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
    left.map(drop).ok_or_else(too_large)
}

fn too_large() -> Box<EvalAltResult> {
    EvalAltResult::ErrorDataTooLarge(String::new(), Position::NONE).into()
}

/// Rhai's own looks at the size only when it has made the text.
fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Done {
    if text.matches(old).count().saturating_mul(new.len()) > MAX_TEXT {
        return Err(too_large());
    }
    *text = text.replace(old, new).into();
    Ok(())
}

/// Rhai's own never ends if the padding is empty.
fn pad(text: &mut ImmutableString, length: i64, padding: &str) -> Done {
    let length =
        Some(length.max(0) as u64).filter(|it| *it <= MAX_TEXT as u64).ok_or_else(too_large)?;
    let missing = (length as usize).saturating_sub(text.chars().count());
    text.make_mut().extend(padding.chars().cycle().take(missing));
    Ok(())
}

fn engine() -> Engine {
    let mut engine = Engine::new();
    engine
        .set_max_call_levels(MAX_CALLS)
        .set_max_expr_depths(32, 32)
        .set_max_variables(256)
        .set_strict_variables(true);
    engine
        .set_max_array_size(MAX_ITEMS)
        .set_max_map_size(MAX_ITEMS)
        .set_max_string_size(MAX_TEXT)
        .set_allow_anonymous_fn(false);
    engine.disable_symbol("eval").disable_symbol("Fn").on_print(|_| ()).on_debug(|_, _, _| ());
    // Rhai's own count starts anew in a function that one of its own calls.
    engine.on_progress(|_| (STEPS.replace(STEPS.get() + 1) >= MAX_STEPS).then_some(Dynamic::UNIT));
    let sleep = || Done::Err("a script cannot sleep".into());
    engine.register_fn("sleep", move |_: i64| sleep()).register_fn("sleep", move |_: f64| sleep());
    engine.register_fn("pad", pad).register_fn("replace", replace);
    engine.register_fn("replace", |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, &old.to_string(), new)
    });
    for name in CALLERS {
        engine.register_fn(name, |_: &mut Array, _: &str| Done::Err(NO_POINTERS.into()));
    }
    #[allow(deprecated, reason = "that is how some releases of Rhai mark what may change")]
    engine.on_var(|name, _, context| {
        if !context.scope().contains(name) {
            return Err(NO_POINTERS.into());
        } else if USES.replace(USES.get() + 1).is_multiple_of(WEIGHING) {
            weigh(context.scope().iter_raw().map(|it| it.2).chain(context.this_ptr()))?;
        }
        Ok(None)
    });
    engine
}

pub(super) fn compile(text: &str) -> Outcome<AST> {
    ENGINE.with(|engine| engine.compile(text)).map_err(|error| error.to_string())
}

pub(super) fn call(
    ast: &AST,
    this: &mut Dynamic,
    name: &str,
    arguments: impl FuncArgs,
) -> Outcome<Dynamic> {
    STEPS.set(0);
    USES.set(1);
    let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(this);
    let result = ENGINE.with(|engine| {
        engine.call_fn_with_options::<Dynamic>(options, &mut Scope::new(), ast, name, arguments)
    });
    if STEPS.get() > MAX_STEPS {
        return Err(format!("it took more than {MAX_STEPS} steps"));
    }
    result
        .and_then(|result| weigh([&*this, &result].into_iter()).map(|()| result))
        .map_err(|error| cause(&error))
}

fn cause(error: &EvalAltResult) -> String {
    match error.unwrap_inner() {
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("its calls went more than {MAX_CALLS} deep")
        }
        EvalAltResult::ErrorDataTooLarge(..) => "it used more memory than a script may".into(),
        other => other.to_string().chars().take(300).collect(),
    }
}
