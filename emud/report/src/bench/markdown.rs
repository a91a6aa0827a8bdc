//! `summary.md`, in GitHub's flavour, for a pull request or a job's summary.

use emud_world::printable;

use super::{Comparison, Finding, Record};

/// GitHub takes 65,536 characters in a comment. The page has every row.
const FINDINGS_SHOWN: usize = 100;

pub(super) fn render(record: &Record, comparison: Option<&Comparison>) -> String {
    let verdict = comparison.map(|it| format!(": {}", it.verdict.name())).unwrap_or_default();
    let mut blocks = vec![
        format!("# {}{verdict}", text(&record.suite)),
        format!("{}.", text(&record.facts())),
        format!("Runs: {}.", record.tally()),
    ];
    let mut problems = Vec::new();
    for case in &record.cases {
        problems.extend(case.problems().iter().map(|(_, words)| format!("{}: {words}", case.name)));
        problems.extend(case.warnings_in_words().map(|words| format!("{}: {words}", case.name)));
    }
    if let Some(comparison) = comparison {
        blocks.push(format!("Against {}.", text(&comparison.old)));
        blocks.push(format!("{}.", comparison.tally()));
        blocks.extend(comparison.method());
        problems.retain(|problem| !comparison.failures.contains(problem));
        problems.extend(comparison.failures.iter().chain(&comparison.doubts).cloned());
    }
    blocks.push(Vec::from_iter(problems.iter().map(|it| format!("- {}", text(it)))).join("\n"));
    let notable = Vec::from_iter(comparison.into_iter().flat_map(Comparison::notable));
    if !notable.is_empty() {
        blocks
            .push(table(Finding::HEADS, notable.iter().take(FINDINGS_SHOWN).map(|it| it.cells())));
    }
    if notable.len() > FINDINGS_SHOWN {
        blocks.push(format!("The report has {} more.", notable.len() - FINDINGS_SHOWN));
    }
    let figures = record.cases.iter().flat_map(|case| {
        case.key_metrics().map(|(name, series)| {
            let runs = series.samples().len().to_string();
            [case.name.clone(), case.backend.clone(), name.into(), case.describe(name), runs]
        })
    });
    blocks.push("## Figures".into());
    blocks.push(table(["Case", "Backend", "Metric", "Mean, with 95% interval", "Runs"], figures));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut lines = vec![heads.join(" | "), ["---"; N].join(" | ")];
    lines.extend(rows.map(|row| row.map(|cell| text(&cell)).join(" | ")));
    Vec::from_iter(lines.iter().map(|line| format!("| {line} |"))).join("\n")
}

/// Users' text, with nothing left in it that marks up. An underscore inside a word does not.
fn text(raw: &str) -> String {
    let all = Vec::from_iter(printable(raw).chars());
    let is_in_word = |at: usize| {
        [at.wrapping_sub(1), at + 1]
            .iter()
            .all(|at| all.get(*at).is_some_and(|c| c.is_alphanumeric()))
    };
    let escape = |(at, c): (usize, &char)| match c {
        '_' if is_in_word(at) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => {
            format!("\\{c}")
        }
        _ => c.to_string(),
    };
    all.iter().enumerate().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_cannot_leave_their_cells() {
        assert_eq!(super::text("a|b <i> [c](d) _e_ f_g"), r"a\|b \<i\> \[c\](d) \_e\_ f_g");
        assert!(!super::text("a\nb").contains('\n'));
    }
}
