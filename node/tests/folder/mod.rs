//! What the protocols' tests share: a scenario that is loaded from text.

use emud_scenario::{BuiltIns, Scenario, load};
use tempfile::TempDir;

/// The scenario, and the folder in which it lies with its files.
pub(crate) fn scenario(text: &str, files: &[(&str, &str)]) -> (Scenario, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files.iter().chain(&[("scenario.yaml", text)]) {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let scenario =
        load(folder.path().join("scenario.yaml").to_str().unwrap(), &[], BuiltIns::default());
    (scenario.unwrap_or_else(|fault| panic!("{fault}")), folder)
}
