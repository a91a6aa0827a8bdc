//! The last phase: the query is run over what its fragments yielded.

mod writes;

use std::collections::BTreeMap;

use emud_core::AnswerStatus;
use emud_xquery::{Documents, Query};

use crate::agent::{Mission, PartialResult, Report};
use crate::source::{Outcome, Write};

#[derive(Clone)]
pub(crate) struct Collected {
    pub(crate) mission: Mission,
    pub(crate) partials: BTreeMap<usize, PartialResult>,
    /// For each fragment, its source and member in words.
    pub(crate) labels: Vec<String>,
}

pub(crate) struct Combined {
    pub(crate) report: Report,
    /// For each fragment.
    pub(crate) writes: Vec<Vec<Write>>,
    pub(crate) steps: u64,
}

impl Collected {
    /// Whether one source was read before a transaction and another after it.
    pub(crate) fn is_torn(&self) -> bool {
        self.partials.values().any(|own| {
            let address = self
                .mission
                .fragments
                .get(own.fragment)
                .map(|it| &it.address)
                .filter(|_| own.extract.is_ok());
            address.is_some_and(|address| {
                self.partials
                    .values()
                    .any(|other| other.clock.get(address) > own.clock.get(address))
            })
        })
    }

    /// Whether a source that it cannot do without has failed, so that waiting is of no use.
    pub(crate) fn is_hopeless(&self) -> bool {
        let has_failed =
            |at: &usize| self.partials.get(at).is_some_and(|partial| partial.extract.is_err());
        self.mission.names.iter().any(|(name, all)| match self.mission.is_update {
            true => all.iter().any(has_failed),
            false => !name.contains('*') && all.iter().all(has_failed),
        })
    }

    /// A name that stands for several sources can do without some. An update can do without none.
    pub(crate) fn combine(&self, is_cancelled: &dyn Fn() -> bool) -> Combined {
        let trouble = |(at, label): (usize, &String)| match self
            .partials
            .get(&at)
            .map(|partial| &partial.extract)
        {
            Some(Ok(_)) => None,
            Some(Err(cause)) => Some((label.clone(), format!("{label}: {cause}"))),
            None if self.is_hopeless() => None,
            None => Some((label.clone(), format!("no answer from {label}"))),
        };
        let (missing, causes): (Vec<_>, Vec<_>) =
            self.labels.iter().enumerate().filter_map(trouble).unzip();
        let is_there =
            |at: &usize| self.partials.get(at).is_some_and(|partial| partial.extract.is_ok());
        let can_go_on = |(name, all): (&String, &Vec<usize>)| {
            !self.mission.is_update && (name.contains('*') || all.iter().any(is_there))
        };
        let evaluated = match missing.is_empty() || self.mission.names.iter().all(can_go_on) {
            true => self.evaluate(is_cancelled),
            false => Err(causes.join("; ")),
        };
        let mut combined = evaluated.unwrap_or_else(|cause| Combined {
            report: Report::failed(cause),
            writes: Vec::new(),
            steps: 0,
        });
        let unmatched = self.mission.names.iter().filter(|(_, all)| all.is_empty());
        let mut warnings = Vec::from_iter(
            unmatched.map(|(name, _)| format!("no source has the path from `doc(\"{name}\")`")),
        );
        for ((fragment, label), partial) in self
            .mission
            .fragments
            .iter()
            .zip(&self.labels)
            .filter_map(|it| Some((it, self.partials.get(&it.0.number)?)))
        {
            let tables = partial.extract.iter().flat_map(|extract| extract.tables());
            combined.report.counts.extend(
                tables.map(|rows| (fragment.address.clone(), rows.table.clone(), rows.total)),
            );
            warnings
                .extend(partial.warnings.iter().map(|warning| format!("in {label}, {warning}")));
        }
        if !missing.is_empty() && combined.report.status == AnswerStatus::Complete {
            combined.report.status = AnswerStatus::Partial;
            warnings.extend(causes);
        }
        combined.report.spent = self.mission.spent;
        combined.report = combined
            .report
            .with("missing", &missing.join(", "))
            .with("warning", &warnings.join("; "));
        combined
    }

    fn evaluate(&self, is_cancelled: &dyn Fn() -> bool) -> Outcome<Combined> {
        let query = Query::parse(&self.mission.text, 0).map_err(|error| error.to_string())?;
        let extracts = self
            .partials
            .iter()
            .filter_map(|(at, partial)| Some((*at, partial.extract.as_ref().ok()?)));
        let trees: BTreeMap<_, _> = extracts
            .map(|(at, extract)| Ok((at, (extract, extract.document()?))))
            .collect::<Outcome<_>>()?;
        let named = |(name, all): (&String, &Vec<usize>)| {
            (name.clone(), all.iter().filter_map(|at| Some(trees.get(at)?.1.clone())).collect())
        };
        let documents: Documents = self.mission.names.iter().map(named).collect();
        let evaluation = query.run(&documents, is_cancelled).map_err(|error| error.to_string())?;
        let updates = &evaluation.updates;
        let placed = |(at, cause)| query.error(at, cause).to_string();
        if let Some(stray) = updates
            .iter()
            .find(|update| trees.values().all(|(_, tree)| *tree != update.target.root()))
        {
            return Err(placed((
                stray.at,
                "the target is a node that the query has made, and in no source".into(),
            )));
        }
        let writes = trees
            .values()
            .map(|(extract, tree)| writes::translate(extract, tree, updates).map_err(placed))
            .collect::<Outcome<_>>()?;
        let steps =
            evaluation.steps + trees.values().map(|(_, tree)| tree.size() as u64).sum::<u64>();
        Ok(Combined { report: Report::of(evaluation.items), writes, steps })
    }
}
