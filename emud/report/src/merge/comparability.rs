//! Whether two machines ran the same scenario. Its files may lie elsewhere, and its cards differ.

use serde_json::Value;

use crate::RunRecord;

/// The scenario with each file as its digest, and without what is each machine's own affair.
fn normalise(run: &RunRecord) -> Value {
    let mut scenario = run.scenario.clone();
    let drop_keys = |value: &mut Value, keys: &[&str]| {
        if let Some(map) = value.as_object_mut() {
            map.retain(|key, _| !keys.contains(&&**key));
        }
    };
    drop_keys(&mut scenario, &["backend", "capture"]);
    let groups = scenario.get_mut("nodes").and_then(Value::as_object_mut);
    for (_, group) in groups.into_iter().flatten() {
        drop_keys(group, &["radio", "interface", "directory"]);
    }
    digest_files(&mut scenario, run);
    scenario
}

fn digest_files(value: &mut Value, run: &RunRecord) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| digest_files(item, run)),
        Value::Object(map) => map.values_mut().for_each(|item| digest_files(item, run)),
        Value::String(text) => {
            if let Some(input) = run.inputs.iter().find(|input| input.path == *text) {
                text.clone_from(&input.sha256);
            }
        }
        _ => {}
    }
}

/// The keys that lead to the first difference.
fn difference<'a>(a: &'a Value, b: &'a Value) -> Option<Vec<&'a str>> {
    let (Value::Object(ours), Value::Object(theirs)) = (a, b) else {
        return (a != b).then(Vec::new);
    };
    ours.keys().chain(theirs.keys()).find_map(|key| {
        difference(&a[key], &b[key]).map(|rest| [vec![key.as_str()], rest].concat())
    })
}

/// The first setting in which two runs differ, such as `medium.loss`.
pub(super) fn first_difference(a: &RunRecord, b: &RunRecord) -> Option<String> {
    difference(&normalise(a), &normalise(b)).map(|keys| keys.join("."))
}
