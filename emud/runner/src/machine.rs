//! The host, as `run.json` records it.

use std::collections::BTreeMap;

use emud_report::Machine;
use emud_scenario::services::TCP_DEFAULTS;

/// They bound the buffers that programs ask for, and no namespace can have its own.
const SHARED_SYSCTLS: [&str; 4] =
    ["net.core.rmem_default", "net.core.rmem_max", "net.core.wmem_default", "net.core.wmem_max"];

/// The sysctls that shape TCP in a node, unless its `sysctls` say otherwise.
pub fn node_sysctls() -> BTreeMap<String, String> {
    let mut sysctls = BTreeMap::from(TCP_DEFAULTS.map(|(name, value)| (name.into(), value.into())));
    for name in SHARED_SYSCTLS {
        if let Ok(value) = std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/")))
        {
            sysctls.insert(name.into(), value.trim().into());
        }
    }
    sysctls
}

/// This one.
pub fn describe() -> Machine {
    let field = |file: &str, labels: &[&str]| {
        let text = std::fs::read_to_string(file).ok()?;
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        fields
            .find(|(label, _)| labels.contains(&label.trim()))
            .map(|(_, value)| value.trim().to_owned())
    };
    let kernel = nix::sys::utsname::uname().map(|system| {
        [system.sysname(), system.release(), system.machine()]
            .map(|part| part.to_string_lossy())
            .join(" ")
    });
    let kilobytes = field("/proc/meminfo", &["MemTotal"])
        .and_then(|total| total.trim_end_matches(" kB").parse::<u64>().ok());
    Machine {
        kernel: kernel.unwrap_or_else(|_| "Linux".into()),
        // x86 has the first label, and a Raspberry Pi the second.
        cpu: field("/proc/cpuinfo", &["model name", "Model"])
            .unwrap_or_else(|| "an unknown processor".into()),
        cores: std::thread::available_parallelism().map_or(1, |cores| cores.get()),
        memory: kilobytes.unwrap_or(0) * 1024,
    }
}
