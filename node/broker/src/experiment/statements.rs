//! Checks the statements that brokers will be given, against the streams that they make together.

use emud_core::Ask;
use emud_scenario::{Group, Located};
use emud_world::Fault;

use super::settings::Settings;
use crate::catalogue::{Catalogue, MAX_STREAMS};
use crate::language::Statement;

/// False only for a statement that makes none. It takes no parsing to tell.
pub(super) fn may_make_stream(text: &str) -> bool {
    let has = |word: &[u8]| word.eq_ignore_ascii_case(b"INTO");
    let first = text.split_whitespace().next().unwrap_or_default();
    !first.eq_ignore_ascii_case("INSERT") && text.as_bytes().windows(4).any(has)
}

/// Checks the groups' standing queries and `asks`, and adds the streams that `INTO` makes.
pub(super) fn check(
    groups: &[(&Group, Settings)],
    asks: &[Ask<'_>],
    catalogue: &mut Catalogue,
) -> Result<(), Fault> {
    let standing = || groups.iter().flat_map(|(_, settings)| &settings.queries);
    let mut texts: Vec<&Located<String>> = standing().map(|(_, text)| text).collect();
    for ask in asks {
        if let Some((twin, _)) = standing().find(|(name, _)| name.value == ask.id) {
            return Err(twin.fault(format!("an ask has the id `{}` too", ask.id)));
        }
        texts.push(ask.text);
    }
    // One query may read what another makes, whichever is written first.
    loop {
        let known = catalogue.schemas().len();
        let mut missing_stream = None;
        let mut other_fault = None;
        for text in &texts {
            match Statement::parse(text, catalogue) {
                Ok(Statement::Query(query)) => {
                    if let Some(target) = query.into
                        && catalogue.find(&target.schema.name).is_none()
                        && catalogue.declare(target.schema).is_none()
                    {
                        let most = MAX_STREAMS - 1;
                        return Err(text.fault(format!("a run can have at most {most} streams")));
                    }
                }
                Ok(Statement::Command(_)) => {}
                Err(error) => {
                    let is_missing = error.cause.starts_with("unknown stream");
                    let first = if is_missing { &mut missing_stream } else { &mut other_fault };
                    first.get_or_insert_with(|| error.into_fault(|cause| text.fault(cause)));
                }
            }
        }
        if catalogue.schemas().len() == known {
            // A stream that is missing is often one that a faulty query was to make.
            return other_fault.or(missing_stream).map_or(Ok(()), Err);
        }
    }
}
