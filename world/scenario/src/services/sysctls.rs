//! Settings of a node's kernel.

use emud_world::{Fault, cite};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{Located, Setting, resolve};

/// What a new network namespace would otherwise copy from the host.
///
/// Outside its first namespace, Linux takes as the default only a congestion control that is in
/// `tcp_allowed_congestion_control`, and Reno is the one that every kernel has and allows.
pub const TCP_DEFAULTS: [(&str, &str); 3] = [
    ("net.ipv4.tcp_congestion_control", "reno"),
    ("net.ipv4.tcp_rmem", "4096 131072 6291456"),
    ("net.ipv4.tcp_wmem", "4096 16384 4194304"),
];

/// One of `sysctls`.
#[derive(Debug, Clone)]
pub struct Sysctl {
    /// As `sysctl` spells it.
    pub name: Located<String>,
    /// What the kernel is given.
    pub value: String,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct WrittenSysctls(Setting);

impl JsonSchema for WrittenSysctls {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sysctls".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "object", "additionalProperties": {"type": ["string", "number", "null"]}},
            {"type": "array", "items": {"type": "string"}},
        ]})
    }
}

pub(super) fn read(WrittenSysctls(written): &WrittenSysctls) -> Result<Vec<Sysctl>, Fault> {
    let sysctls: Vec<Sysctl> = match (written.entries(), written.items()) {
        (Some(entries), _) => {
            let kept = entries.iter().filter(|(_, value)| !resolve::is_removed(value));
            kept.map(|(name, value)| of_entry(name, value)).collect::<Result<_, _>>()?
        }
        (_, Some(items)) => items.iter().map(of_item).collect::<Result<_, _>>()?,
        _ => return Err(written.fault("`sysctls` takes a map, or a list of `NAME=VALUE`")),
    };
    for (index, Sysctl { name, .. }) in sysctls.iter().enumerate() {
        if !name.starts_with("net.") {
            let fault = name.fault(format!("{} is not a setting of a node's own", cite(name)));
            return Err(fault.help("nodes share the host's kernel, but for the names under `net.`"));
        }
        let is_sound = |part: &str| !part.trim_matches('/').is_empty() && !part.contains('\0');
        if !name.split('.').all(is_sound) {
            return Err(name.fault(format!("{} is not the name of a sysctl", cite(name))));
        }
        if sysctls[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(name.fault(format!("{} is set twice", cite(name))));
        }
    }
    Ok(sysctls)
}

fn of_entry(name: &Located<String>, value: &Setting) -> Result<Sysctl, Fault> {
    match value.text() {
        Some(text) if !value.is_null() => Ok(Sysctl { name: name.clone(), value: text.into() }),
        _ => Err(value
            .fault("a sysctl takes a number or a text")
            .help("write several numbers with spaces between them")),
    }
}

fn of_item(item: &Setting) -> Result<Sysctl, Fault> {
    let parts = item.text().and_then(|text| text.split_once('='));
    let (name, value) = parts.ok_or_else(|| item.fault("in a list, write `NAME=VALUE`"))?;
    let name = Located { value: name.trim().into(), place: item.place().clone() };
    Ok(Sysctl { name, value: value.trim().into() })
}
