//! What a sweep is to draw.

use emud_world::Fault;
use indexmap::IndexMap;
use serde::Deserialize;

use super::grid::{self, Axis, Choices};
use crate::{Located, Setting};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a plot, such as `{x: medium.loss, y: cqp.success_rate}`")]
pub(super) struct Written {
    x: Located<String>,
    /// A metric, a list of them, or a map from labels to them.
    y: Setting,
    by: Option<Located<String>>,
    #[serde(rename = "where")]
    among: Option<Setting>,
    title: Option<String>,
    x_label: Option<String>,
    y_label: Option<String>,
    #[serde(default)]
    marks: IndexMap<String, IndexMap<Located<String>, f64>>,
    relative_to: Option<Setting>,
}

/// One plot. Every axis but `x` gives a curve to each of its values.
#[derive(Debug, Clone, Default)]
pub struct Plot {
    /// The number of the axis along the bottom.
    pub x: usize,
    /// The metrics, each after its label.
    pub y: Vec<(String, Located<String>)>,
    /// The axis that is named first in the legend.
    pub by: Option<usize>,
    /// The points that it shows.
    pub among: Choices,
    /// Its heading.
    pub title: Option<String>,
    /// The words along the bottom.
    pub x_label: Option<String>,
    /// The words up the side.
    pub y_label: Option<String>,
    /// Figures from elsewhere, to set beside the measured ones.
    pub marks: Vec<Marks>,
    /// The value of `x` by whose result each seed's results are divided.
    pub relative_to: Option<usize>,
}

/// Figures that belong together.
#[derive(Debug, Clone)]
pub struct Marks {
    /// Their entry in the legend.
    pub label: String,
    /// Each figure after the number of its value of `x`.
    pub figures: Vec<(usize, f64)>,
}

impl Plot {
    pub(super) fn read(written: Located<Written>, axes: &[Axis]) -> Result<Self, Fault> {
        let Written { x, y, by, among, title, x_label, y_label, marks, relative_to } =
            written.value;
        let x = grid::find(axes, &x)?;
        let other = |by: Located<String>| match grid::find(axes, &by)? {
            same if same == x => Err(by.fault("`by` must differ from `x`")),
            by => Ok(by),
        };
        let marks = marks.into_iter().map(|(label, figures)| {
            let figures = figures.into_iter().map(|(at, figure)| Ok((axes[x].find(&at)?, figure)));
            Ok(Marks { label, figures: figures.collect::<Result<_, Fault>>()? })
        });
        Ok(Self {
            x,
            y: metrics(&y)?,
            by: by.map(other).transpose()?,
            among: among.map(|among| Choices::read(&among, axes)).transpose()?.unwrap_or_default(),
            title,
            x_label,
            y_label,
            marks: marks.collect::<Result<_, Fault>>()?,
            relative_to: relative_to.map(|value| axes[x].find_written(&value)).transpose()?,
        })
    }
}

fn metrics(y: &Setting) -> Result<Vec<(String, Located<String>)>, Fault> {
    let by_name = |metric: Located<String>| (metric.value.clone(), metric);
    let metrics: Vec<_> = match (y.text(), y.items()) {
        (Some(_), _) => vec![by_name(y.decode()?)],
        (_, Some(_)) => y.decode::<Vec<_>>()?.into_iter().map(by_name).collect(),
        _ => y.decode::<IndexMap<_, _>>()?.into_iter().collect(),
    };
    if metrics.is_empty() { Err(y.fault("`y` needs a metric")) } else { Ok(metrics) }
}
