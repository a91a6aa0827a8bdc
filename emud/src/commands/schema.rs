//! `emud schema`.

use emud_runner::status::{Error, Status};
use serde_json::{Map, Value, json};

use crate::terminal;

pub(crate) fn schema() -> Result<Status, Error> {
    let mut schema = emud_scenario::schema();
    let mut settings = Map::new();
    let mut workloads = Map::new();
    for experiment in emud_runner::protocols::known() {
        // Each protocol's definitions go in a corner of their own, so that names cannot clash.
        let mut options = schemars::generate::SchemaSettings::default();
        options.definitions_path = format!("/$defs/{}/$defs", experiment.name()).into();
        let mut generator = options.into_generator();
        let [node, workload] = experiment.schemas(&mut generator);
        schema["$defs"][experiment.name()] = json!({"$defs": generator.take_definitions(true)});
        settings.insert(experiment.name().into(), or_null(node.to_value()));
        workloads.insert(experiment.name().into(), or_null(workload.to_value()));
    }
    let protocols = &mut schema["$defs"]["Group"]["properties"]["protocols"];
    (protocols["properties"], protocols["additionalProperties"]) = (settings.into(), false.into());
    let workload = &mut schema["properties"]["workload"];
    (workload["properties"], workload["additionalProperties"]) = (workloads.into(), false.into());
    terminal::print(format_args!("{schema:#}"))?;
    Ok(Status::Success)
}

fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}
