//! A run's figures by flow, by node and over time, for the page and for the four CSV files.

mod answers;
mod csv_files;
mod flows;
mod nodes;
mod readings;
mod series;

use std::collections::BTreeMap;

use emud_core::{AnswerRecord, Unit};
use emud_world::NodeId;

pub(crate) use self::csv_files::header;
pub(crate) use self::flows::FlowRow;
pub(crate) use self::series::{Series, Subject, step_within};
use crate::metrics::Metrics;
use crate::{Breakdown, Evidence, Tally};

/// What a run does not have is left out.
pub(crate) struct Tables {
    /// In the evidence's order.
    pub(crate) flows: Vec<FlowRow>,
    /// By metric.
    pub(crate) nodes: BTreeMap<String, NodeColumn>,
    /// In order of subject, and then of metric.
    pub(crate) series: Vec<Series>,
}

/// One metric's value at each node that has one.
pub(crate) struct NodeColumn {
    pub(crate) unit: Unit,
    pub(crate) values: BTreeMap<NodeId, f64>,
}

/// What tables are made of.
pub(crate) struct Sources<'a> {
    pub(crate) evidence: &'a Evidence,
    pub(crate) tally: &'a Tally,
    pub(crate) answers: &'a [AnswerRecord],
    /// The percentiles in the latency log.
    pub(crate) latencies: Vec<Series>,
    /// Programs' metrics, which have their units in the run's.
    pub(crate) readings: &'a Breakdown,
    pub(crate) metrics: &'a Metrics,
}

impl Tables {
    pub(crate) fn new(sources: Sources<'_>) -> Self {
        let Sources { evidence, tally, answers, latencies, readings, metrics } = sources;
        let mut tables =
            Self { flows: flows::rows(evidence), nodes: BTreeMap::new(), series: latencies };
        if evidence.omits_tables {
            return Self { series: Vec::new(), ..tables };
        }
        nodes::add(&mut tables, evidence, tally);
        series::add(&mut tables.series, evidence);
        answers::add(&mut tables, evidence, answers);
        readings::add(&mut tables, evidence, readings, metrics);
        tables.series.retain(|series| series.values.iter().any(Option::is_some));
        tables.series.sort_by(|a, b| (a.subject, &a.metric).cmp(&(b.subject, &b.metric)));
        tables
    }

    /// Adds to a node's value of a metric.
    fn add_to_node(&mut self, node: NodeId, metric: &str, unit: Unit, value: Option<f64>) {
        if let Some(value) = value {
            let fresh = NodeColumn { unit, values: BTreeMap::new() };
            let column = self.nodes.entry(metric.into()).or_insert(fresh);
            *column.values.entry(node).or_default() += value;
        }
    }

    /// What `series.csv` calls it.
    pub(crate) fn name_of<'a>(&'a self, subject: Subject, evidence: &'a Evidence) -> &'a str {
        match subject {
            Subject::Run => "",
            Subject::Node(node) => evidence.name_of(node),
            Subject::Flow(flow) => self.flows.get(flow).map_or("?", |row| &row.name),
        }
    }
}
