//! What an experiment has to say about a run.

use serde::{Deserialize, Serialize};

/// A protocol's part of the summary and the report.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Score {
    /// Its metrics. One that has no meaning in this run, such as a share of nothing, is left out.
    pub metrics: Vec<Metric>,
    /// The few that go at the top of the report and into the terminal.
    pub headlines: Vec<Headline>,
    /// Its charts.
    pub figures: Vec<Figure>,
}

impl Score {
    /// The value of a metric.
    pub fn value(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|metric| metric.name == name).map(|metric| metric.value)
    }
}

/// A named measurement.
#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    /// Its full name, such as `cqp.success_rate`.
    pub name: String,
    /// A finite number.
    pub value: f64,
    /// What it is measured in.
    pub unit: Unit,
    /// Which way is better, if either is.
    pub better: Option<Better>,
}

/// What a metric is measured in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Seconds.
    Seconds,
    /// Bytes.
    Bytes,
    /// A share from 0 to 1.
    Ratio,
    /// A plain number.
    Count,
    /// A signal's strength, in decibels over a milliwatt.
    Dbm,
    /// Joules.
    Joules,
    /// Bits a second.
    #[serde(rename = "bits_per_second")]
    BitsPerSecond,
}

/// The direction in which a metric improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// Down.
    Lower,
    /// Up.
    Higher,
}

/// A metric to show prominently. It is passed over if the run has no such metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    /// What to call it.
    pub label: String,
    /// The metric's name.
    pub metric: String,
}

impl From<(&str, &str)> for Headline {
    fn from((label, metric): (&str, &str)) -> Self {
        Self { label: label.into(), metric: metric.into() }
    }
}

/// A chart with its words.
#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    /// Its heading.
    pub title: String,
    /// A sentence or two on how to read it.
    pub caption: String,
    /// What its values are measured in.
    pub unit: Unit,
    /// Its shape.
    pub chart: Chart,
    /// Its values, one for each category or time.
    pub series: Vec<Series>,
}

/// The shape of a figure.
#[derive(Debug, Clone, PartialEq)]
pub enum Chart {
    /// For each of these categories, a bar per series.
    Bars(Vec<String>),
    /// A line per series, over these times in seconds.
    OverTime(Vec<f64>),
}

/// One set of values in a figure.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// Its values.
    pub values: Vec<f64>,
}
