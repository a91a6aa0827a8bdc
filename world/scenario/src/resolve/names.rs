//! Nodes' names, which are host names and file names too.

use std::collections::BTreeSet;

use emud_world::Fault;

use super::members::Member;
use crate::{Located, Place};

/// The longest label of a host name.
const MAX_NAME: usize = 63;

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

pub(crate) fn check(name: &str, place: &Place) -> Result<(), Fault> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(place.fault(format!("`{name}` cannot be a host name")).help(format!(
        "start with a letter or digit, and use at most {MAX_NAME} letters, digits, `-`, `_` and `.`"
    )))
}

/// Those that are taken, in lower case.
pub(super) struct Names(BTreeSet<String>);

impl Default for Names {
    fn default() -> Self {
        Self(BTreeSet::from(["localhost".to_owned()]))
    }
}

impl Names {
    /// Names a group's nodes. An id from a trace is bent to fit, since its user did not choose it.
    pub(super) fn claim(
        &mut self,
        group: &Located<String>,
        members: &[Member<'_>],
    ) -> Result<Vec<String>, Fault> {
        let wish = |member: &Member<'_>| {
            member.id.as_ref().map_or_else(|| group.value.clone(), |id| format!("{}-{id}", **group))
        };
        let mut names: Vec<String> = members.iter().map(wish).collect();
        // Ids that fit go first, so that none loses its name to one that was bent.
        let mut own = BTreeSet::new();
        let mut unfit = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let fits = check(name, &group.place);
            if members[index].is_traced && (fits.is_err() || !own.insert(name.to_lowercase())) {
                unfit.push(index);
            } else if !fits.map(|()| self.0.insert(name.to_lowercase()))? {
                return Err(group.fault(format!("the name `{name}` is taken already")));
            }
        }
        for index in unfit {
            let bent: String =
                names[index].chars().map(|c| if is_allowed(c) { c } else { '_' }).collect();
            let endings =
                [String::new()].into_iter().chain((index..).map(|number| format!("-{number}")));
            let mut spellings =
                endings.map(|ending| format!("{bent:.0$}{ending}", MAX_NAME - ending.len()));
            names[index] =
                spellings.find(|name| self.0.insert(name.to_lowercase())).unwrap_or_default();
        }
        Ok(names)
    }
}
