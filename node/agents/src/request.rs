//! What a user can ask.

use emud_world::{Period, cite};
use emud_xquery::{Error, Query};

use crate::inputs::{Options, Rule};

pub(crate) enum Request {
    Members,
    Leave,
    Join,
    /// With a name as `doc()` takes it.
    Schema(String),
    Explain(Query),
    Run(Query),
}

impl Request {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let (word, rest) =
            text.trim_start().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        Ok(match (word.to_ascii_uppercase().as_str(), rest.trim()) {
            ("MEMBERS", "") => Self::Members,
            ("LEAVE", "") => Self::Leave,
            ("JOIN", "") => Self::Join,
            ("SCHEMA", "") => Self::Schema("*".into()),
            ("SCHEMA", name) => Self::Schema(name.trim_matches(['"', '\'']).into()),
            ("EXPLAIN", _) => Self::Explain(Query::parse(text, text.len() - rest.len())?),
            _ => Self::Run(Query::parse(text, 0)?),
        })
    }

    /// A member's usual options, as the query changes them.
    pub(crate) fn options(&self, usual: &Options) -> Result<Options, Error> {
        let mut options = usual.clone();
        let (Self::Explain(query) | Self::Run(query)) = self else { return Ok(options) };
        for setting in query.settings() {
            let error = |cause: &str| query.error(setting.at, cause);
            match (setting.name.as_str(), setting.value.as_str()) {
                ("deadline", value) => {
                    options.deadline = value.parse::<Period>().map_err(|cause| error(&cause))?.0
                }
                ("backup", value) => options.backup = Some(value.into()),
                ("push-down" | "push_down", value) => {
                    options.pushes_down =
                        value.parse().map_err(|_| error("`push-down` is \"true\" or \"false\""))?
                }
                ("commit", "mobile") => options.rule = Rule::Mobile,
                ("commit", "plain") => options.rule = Rule::Plain,
                ("commit", "unsafe") => options.rule = Rule::Unsafe,
                ("commit", _) => {
                    return Err(error("`commit` is \"mobile\", \"plain\" or \"unsafe\""));
                }
                (name, _) => {
                    return Err(error(&format!(
                        "unknown option {}: there are `deadline`, `push-down`, `commit` and `backup`",
                        cite(name)
                    )));
                }
            }
        }
        Ok(options)
    }
}
