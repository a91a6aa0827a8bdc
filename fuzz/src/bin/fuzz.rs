//! Gives libFuzzer the target that `EMUD_FUZZ` names.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<emud_fuzz::Target> = LazyLock::new(|| {
    let wanted = std::env::var("EMUD_FUZZ").unwrap_or_default();
    let found = emud_fuzz::TARGETS.iter().find(|(name, _)| *name == wanted);
    found.expect("EMUD_FUZZ names a folder of fuzz/seeds").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
