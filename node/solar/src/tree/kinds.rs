//! How each operator is written.

use emud_world::cite;

use super::attributes;
use super::branch::{Branch, unknown};
use crate::names::Template;
use crate::operator::{Formula, Function, Kind, Outcome, check_script};

/// Each operator, and the other keys that it takes.
const OPERATORS: [(&str, &[&str]); 12] = [
    ("filter", &["from"]),
    ("transform", &["from", "keep"]),
    ("lookup", &["from", "in"]),
    ("merge", &[]),
    ("aggregate", &["from", "by"]),
    ("table", &["from"]),
    ("changes", &["from", "by"]),
    ("presence", &["from", "report", "missed"]),
    ("script", &["from", "with"]),
    ("alias", &["from"]),
    ("directory", &["from", "while", "target"]),
    ("watch", &[]),
];

/// Checks a map's keys, and returns its operator with what is written after that. It may have none.
pub(super) fn operator_of<'a>(branch: &Branch<'a>) -> Outcome<Option<(&'a str, Branch<'a>)>> {
    let (mut operators, others): (Vec<_>, Vec<_>) =
        branch.entries()?.into_iter().partition(|(key, _)| OPERATORS.iter().any(|it| it.0 == *key));
    if let [(first, _), (second, _), ..] = operators[..] {
        return Err(branch.fault(format!(
            "`{first}` and `{second}` are two operators: put one in the other's `from`"
        )));
    }
    let operator = operators.pop();
    let own = operator
        .as_ref()
        .and_then(|(word, _)| OPERATORS.iter().find(|it| it.0 == *word))
        .map_or(&["from"][..], |it| it.1);
    let keys = own
        .iter()
        .copied()
        .chain(["name", "attributes"])
        .chain(branch.is_root().then_some("subscription"));
    match (others.iter().find(|(key, _)| keys.clone().all(|it| it != *key)), &operator) {
        (None, _) => Ok(operator),
        (Some(("subscription", stray)), _) => {
            Err(stray.fault("only the root says what kind of subscription it is"))
        }
        (Some((key, stray)), Some(_)) => Err(stray.fault(unknown("key", key, keys))),
        (Some((key, stray)), None) => Err(stray.fault(unknown(
            "operator",
            key,
            OPERATORS.iter().map(|it| it.0).chain(["from"]),
        ))),
    }
}

fn formula(text: &str) -> Outcome<Formula> {
    Formula::try_from(text.to_owned())
        .map_err(|error| error.to_string().replace("the query", "the expression"))
}

/// Such as `max(value)`.
fn aggregate(text: &str) -> Outcome<(Function, Formula)> {
    let call = text.trim_end().strip_suffix(')').and_then(|it| it.split_once('('));
    let (name, inside) =
        call.ok_or_else(|| format!("{} is no aggregate, such as `max(value)`", cite(text)))?;
    let function = Function::ALL.iter().find(|it| it.0.eq_ignore_ascii_case(name.trim()));
    match function
        .ok_or_else(|| unknown("aggregate", name.trim(), Function::ALL.iter().map(|it| it.0)))?
        .1
    {
        Function::Count if matches!(inside.trim(), "" | "*") => {
            Ok((Function::Count, formula("1")?))
        }
        // The spaces keep a fault's column right.
        function => {
            Ok((function, formula(&format!("{:1$}{inside}", "", name.chars().count() + 1))?))
        }
    }
}

/// `argument` follows the operator's `word` in `branch`.
pub(super) fn kind(word: &str, argument: &Branch<'_>, branch: &Branch<'_>) -> Outcome<Kind> {
    let by = || branch.get("by").map_or(Ok(Vec::new()), |by| by.words());
    Ok(match word {
        "filter" => Kind::Filter(argument.read(formula)?),
        "transform" => {
            let all = argument
                .entries()?
                .into_iter()
                .map(|(name, text)| Ok((name.into(), text.read(formula)?)));
            let keeps = branch
                .get("keep")
                .map_or(Ok(false), |it| it.choice("value", &[("true", true), ("false", false)]))?;
            Kind::Transform(all.collect::<Outcome<_>>()?, keeps)
        }
        "lookup" => {
            let rows = branch.need("in")?.entries()?.into_iter().map(|(key, row)| {
                Ok((key.into(), attributes(row.json).map_err(|cause| row.fault(cause))?))
            });
            Kind::Lookup(argument.word()?, rows.collect::<Outcome<_>>()?)
        }
        "aggregate" => {
            let all = argument
                .entries()?
                .into_iter()
                .map(|(name, text)| text.read(aggregate).map(|it| (name.into(), it.0, it.1)));
            Kind::Aggregate(all.collect::<Outcome<_>>()?, by()?)
        }
        "table" => Kind::Table(argument.words()?),
        "changes" => Kind::Changes(argument.words()?, by()?),
        "presence" => {
            let count = |text: &str| {
                text.parse()
                    .ok()
                    .filter(|it| *it > 0)
                    .ok_or_else(|| "expected a number of reports, from 1".to_owned())
            };
            let report = branch.get("report").map_or(Ok("report".into()), |it| it.word())?;
            Kind::Presence(
                argument.word()?,
                report,
                branch.get("missed").map_or(Ok(3), |it| it.read(count))?,
            )
        }
        "alias" => Kind::Alias(argument.read(Template::parse)?),
        "directory" => {
            let test = branch.get("while").map(|it| it.read(formula)).transpose()?;
            Kind::Directory(
                argument.word()?,
                test,
                branch.get("target").map(|it| it.read(Template::parse)).transpose()?,
            )
        }
        _ => {
            let text =
                argument.read(|text| check_script(text).map(|()| text.trim_end().to_owned()))?;
            Kind::Script(text, branch.get("with").map_or("{}".into(), |it| it.json.to_string()))
        }
    })
}
