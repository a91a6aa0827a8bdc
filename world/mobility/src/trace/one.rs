//! The connection events of The ONE simulator: `TIME CONN A B up`, among events about messages.

use emud_world::{Fault, Text, cite};

use super::draft::Draft;
use super::words::{code, is_data, words};

/// Create, send, delivered, abort, drop and remove.
const ABOUT_MESSAGES: [&str; 6] = ["C", "S", "DE", "A", "DR", "R"];

pub(super) fn is_event(code: &str) -> bool {
    words(code).nth(1).is_some_and(|verb| verb.eq_ignore_ascii_case("CONN")) && is_data(code)
}

pub(super) fn read_events(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let mut numbers = draft.begin(text.name(), 1);
    let mut is_title = true;
    text.each_line(|_, line| {
        let code = code(line);
        let words: Vec<&str> = words(code).take(5).collect();
        let is = |known: &str| words.get(1).is_some_and(|verb| verb.eq_ignore_ascii_case(known));
        is_title = is_title
            && !is_data(code)
            && !(is("CONN") && code.contains(char::is_numeric) && words.len() == 5);
        match words[..] {
            _ if is_title || words.is_empty() || ABOUT_MESSAGES.into_iter().any(is) => Ok(()),
            [time, _, a, b, state] if is("CONN") => {
                let time = draft.clock.read(&mut numbers, time)?;
                let ends = [draft.node(a)?, draft.node(b)?];
                draft.switch(ends, time, state)
            }
            _ => Err(Fault::new(format!("{} is not an event of The ONE", cite(code)))
                .help("a connection event reads `20.5 CONN 1 2 up`")),
        }
    })
}
