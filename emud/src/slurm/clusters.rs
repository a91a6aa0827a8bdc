//! Which cluster has the tasks. Each has a queue of its own, and knows nothing of the others'.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// The short options of `sbatch` that take no value, and so may stand before `M` in one word.
const SWITCHES: &str = "HOQsvW";

/// Names with commas between them, as `--clusters` takes them. Without any, the local cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Clusters(pub(super) Option<String>);

impl Clusters {
    /// Those that `sbatch` will choose from, given the user's options and variables.
    pub(super) fn requested(options: &[OsString]) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|names| !names.is_empty());
        let variables = || variable("SLURM_CLUSTERS").or_else(|| variable("SBATCH_CLUSTERS"));
        Self(in_options(options).or_else(variables))
    }

    /// The option that sends another command there.
    pub(super) fn flag(&self) -> Option<String> {
        self.0.as_ref().map(|names| format!("--clusters={names}"))
    }

    /// One by one, for a command that takes no more.
    pub(super) fn each(&self) -> Vec<Self> {
        match &self.0 {
            Some(names) => names.split(',').map(|name| Self(Some(name.into()))).collect(),
            None => vec![Self(None)],
        }
    }
}

/// The last such option holds.
fn in_options(options: &[OsString]) -> Option<String> {
    let mut words = options.iter().map(|option| option.to_string_lossy());
    let mut found = None;
    while let Some(word) = words.next() {
        let attached = match word.strip_prefix("--") {
            Some(long) => {
                let (name, value) = long.split_once('=').unwrap_or((long, ""));
                ["cluster", "clusters"].contains(&name).then_some(value)
            }
            None => word.strip_prefix('-').and_then(|short| {
                short.trim_start_matches(|c| SWITCHES.contains(c)).strip_prefix('M')
            }),
        };
        match attached {
            Some("") => found = words.next().map(String::from),
            Some(names) => found = Some(names.into()),
            None => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_the_option_is_known() {
        let read = |line: &str| super::in_options(&Vec::from_iter(line.split(' ').map(Into::into)));
        for line in ["--clusters=a,b", "--cluster a,b", "-M a,b", "-Ma,b -t5", "-Mc -HMa,b"] {
            assert_eq!(read(line).as_deref(), Some("a,b"), "{line}");
        }
        assert_eq!(read("--cluster-constraint=a -JMine"), None);
    }
}
