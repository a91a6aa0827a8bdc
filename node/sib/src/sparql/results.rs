//! Results as an answer's rows, and in the formats of the SPARQL protocol.

use std::io;

use emud_world::Value;
use oxrdf::{Triple, Variable};
use oxrdfio::{RdfFormat, RdfSerializer};
use sparesults::{QueryResultsFormat, QueryResultsSerializer};

use super::Solved;
use crate::term::{self, Term};

pub(crate) fn cells(row: &[Option<Term>]) -> Vec<Value> {
    row.iter().map(|cell| cell.as_deref().map_or(Value::Null, term::value)).collect()
}

impl Solved {
    /// The names of the columns, and the rows.
    pub(crate) fn table(&self) -> (Vec<String>, Vec<Vec<Value>>) {
        match self {
            Self::Rows(variables, rows) => {
                (variables.clone(), rows.iter().map(|row| cells(row)).collect())
            }
            Self::Truth(truth) => (vec!["ask".into()], vec![vec![Value::Bool(*truth)]]),
            Self::Triples(triples) => (
                ["subject", "predicate", "object"].map(Into::into).into(),
                triples
                    .iter()
                    .map(|terms| terms.iter().map(|it| term::value(it)).collect())
                    .collect(),
            ),
            Self::Edit { .. } => Default::default(),
        }
    }

    /// The media type and the body, in the first of `accepted` that suits. `None` if none does.
    pub(crate) fn write(&self, accepted: &[String]) -> Option<io::Result<(&'static str, Vec<u8>)>> {
        let is_any = |it: &str| matches!(it, "*/*" | "application/*" | "text/*");
        let table = || {
            let read = |it: &String| match &it[..] {
                "text/*" => Some(QueryResultsFormat::Csv),
                any if is_any(any) => Some(QueryResultsFormat::Json),
                other => QueryResultsFormat::from_media_type(other),
            };
            accepted
                .iter()
                .find_map(read)
                .map(|it| (it.media_type(), QueryResultsSerializer::from_format(it)))
        };
        Some(match self {
            Self::Truth(truth) => {
                let (kind, writer) = table()?;
                writer.serialize_boolean_to_writer(Vec::new(), *truth).map(|body| (kind, body))
            }
            Self::Rows(variables, rows) => {
                let (kind, writer) = table()?;
                write_rows(writer, variables, rows).map(|body| (kind, body))
            }
            Self::Triples(triples) => {
                let read = |it: &String| {
                    if is_any(it) {
                        Some(RdfFormat::Turtle)
                    } else {
                        RdfFormat::from_media_type(it)
                    }
                };
                let format = accepted.iter().find_map(read)?;
                write_triples(format, triples).map(|body| (format.media_type(), body))
            }
            Self::Edit { .. } => Ok(("text/plain", Vec::new())),
        })
    }
}

fn write_rows(
    writer: QueryResultsSerializer,
    names: &[String],
    rows: &[Vec<Option<Term>>],
) -> io::Result<Vec<u8>> {
    let variables: Vec<_> = names.iter().map(Variable::new_unchecked).collect();
    let mut writer = writer.serialize_solutions_to_writer(Vec::new(), variables.clone())?;
    for row in rows {
        let terms: Vec<_> = row.iter().map(|cell| cell.as_deref().and_then(term::parse)).collect();
        writer.serialize(
            variables.iter().zip(&terms).filter_map(|(name, term)| Some((name, term.as_ref()?))),
        )?;
    }
    writer.finish()
}

fn write_triples(format: RdfFormat, triples: &[[Term; 3]]) -> io::Result<Vec<u8>> {
    let mut writer = RdfSerializer::from_format(format).for_writer(Vec::new());
    for terms in triples {
        if let [Some(subject), Some(predicate), Some(object)] =
            terms.each_ref().map(|it| term::parse(it))
            && let Ok(triple) = Triple::from_terms(subject, predicate, object)
        {
            writer.serialize_triple(&triple)?;
        }
    }
    writer.finish()
}
