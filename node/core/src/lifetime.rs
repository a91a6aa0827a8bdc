//! How long a standing query lasts.

use crate::AnswerRecord;

/// What ends a standing query, and what does not. By default no ask does, and it ends with its node
/// or with a `failed` answer.
#[derive(Debug, Clone)]
pub struct Lifetime {
    /// The asks that end it, when they are put to its node. The first ends nothing else.
    pub stops: Vec<String>,
    /// Whether it goes on once its node has been started again, or at another node.
    pub outlasts_node: bool,
    /// Whether it goes on after this `failed` answer.
    pub outlasts_failure: fn(&AnswerRecord) -> bool,
}

impl Default for Lifetime {
    fn default() -> Self {
        Self { stops: Vec::new(), outlasts_node: false, outlasts_failure: |_| false }
    }
}

impl Lifetime {
    /// One that this ask ends.
    pub fn until(stop: String) -> Self {
        Self { stops: vec![stop], ..Self::default() }
    }

    /// Whether a text is one of its `stops`, whatever its case, spacing and punctuation.
    pub fn is_ended_by(&self, text: &str) -> bool {
        self.stops.iter().any(|stop| words(stop).eq(words(text)))
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || ":;'\"".contains(c));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_is_known_however_it_is_typed_but_not_with_another_id() {
        let lifetime = Lifetime::until("DROP QUERY \"ask-1\"".into());
        assert!(lifetime.is_ended_by(" drop  query\nask-1;"));
        assert!(!lifetime.is_ended_by("DROP QUERY ask-10"));
        assert!(!lifetime.is_ended_by("DROP QUERY"));
    }
}
