//! The SPARQL 1.1 Protocol, at `/sparql`.

use emud_core::{HttpRequest, HttpResponse};
use emud_world::Time;
use oxrdf::NamedNode;
use spargebra::Query;
use spargebra::algebra::QueryDataset;

use super::membership::Membership;
use crate::sparql::{self, Solved, Step};

type Refusal = (u16, String);

pub(super) fn refusal((status, cause): Refusal) -> HttpResponse {
    let mut headers = vec![("Content-Type", "text/plain; charset=utf-8".to_owned())];
    if status == 405 {
        headers.push(("Allow", "GET, POST".into()));
    }
    HttpResponse { status, headers, body: format!("{cause}\n").into() }
}

/// The media types of an `Accept` header, the most wanted first.
pub(super) fn accepted(header: Option<&str>) -> Vec<String> {
    let range = |range: &str| {
        let mut parts = range.split(';').map(str::trim);
        let kind = parts.next().unwrap_or_default().to_ascii_lowercase();
        (parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0), kind)
    };
    let mut ranges: Vec<(f64, String)> =
        header.filter(|it| !it.trim().is_empty()).unwrap_or("*/*").split(',').map(range).collect();
    ranges.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranges.into_iter().filter(|(weight, _)| *weight > 0.0).map(|(_, kind)| kind).collect()
}

fn dataset(fields: &[(String, String)], names: [&str; 2]) -> Result<Option<QueryDataset>, String> {
    let [default, named] = names.map(|name| {
        let iris = fields.iter().filter(|field| field.0 == name && !field.1.is_empty());
        iris.map(|(_, iri)| NamedNode::new(iri).map_err(|error| format!("`{name}`: {error}")))
            .collect::<Result<Vec<_>, _>>()
    });
    let default = default?;
    let named = named?;
    Ok((!default.is_empty() || !named.is_empty())
        .then_some(QueryDataset { default, named: Some(named) }))
}

pub(super) fn steps(request: &HttpRequest) -> Result<Vec<Step>, Refusal> {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    if path.trim_end_matches('/') != "/sparql" {
        return Err((404, "the endpoint is /sparql".into()));
    }
    let mut fields: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let kind =
        request.header("Content-Type").unwrap_or_default().split(';').next().unwrap_or_default();
    let body = || {
        String::from_utf8(request.body.clone())
            .map_err(|_| (400, "the body is not UTF-8".to_owned()))
    };
    match (&request.method[..], &kind.trim().to_ascii_lowercase()[..]) {
        ("GET", _) if fields.iter().any(|field| field.0 == "update") => {
            return Err((405, "an update needs POST".into()));
        }
        ("GET", _) => {}
        ("POST", "application/x-www-form-urlencoded") => {
            fields.extend(form_urlencoded::parse(&request.body).into_owned())
        }
        ("POST", "application/sparql-query") => fields.push(("query".into(), body()?)),
        ("POST", "application/sparql-update") => fields.push(("update".into(), body()?)),
        ("POST", _) => {
            return Err((
                415,
                "send a form, application/sparql-query or application/sparql-update".into(),
            ));
        }
        _ => return Err((405, "use GET or POST".into())),
    }
    // A form's bytes that are not UTF-8 would be stored as replacement characters.
    let raw = [query.as_bytes(), &request.body].concat().to_ascii_uppercase();
    let has = |sought: &[u8]| raw.windows(sought.len()).any(|bytes| bytes == sought);
    if fields.iter().any(|it| it.1.contains('\u{fffd}'))
        && !has(b"%EF%BF%BD")
        && !has("\u{fffd}".as_bytes())
    {
        return Err((400, "the request is not UTF-8".into()));
    }
    let statements = fields.iter().filter(|field| field.0 == "query" || field.0 == "update");
    let statements = Vec::from_iter(statements);
    let read = || match statements[..] {
        [(name, text)] if name == "query" => {
            let mut query = sparql::query(text)?;
            let (Query::Select { dataset: own, .. }
            | Query::Construct { dataset: own, .. }
            | Query::Describe { dataset: own, .. }
            | Query::Ask { dataset: own, .. }) = &mut query;
            *own = dataset(&fields, ["default-graph-uri", "named-graph-uri"])?.or(own.take());
            Ok(vec![Step::Query(query.into())])
        }
        [(_, text)] => {
            let mut steps = sparql::update(text)?;
            if let Some(graphs) = dataset(&fields, ["using-graph-uri", "using-named-graph-uri"])? {
                for step in &mut steps {
                    step.use_graphs(&graphs)?;
                }
            }
            Ok(steps)
        }
        _ => Err("a request has one `query` or one `update`".to_owned()),
    };
    read().map_err(|cause| (400, cause))
}

pub(super) fn response(
    membership: &Membership,
    now: Time,
    accepted: &[String],
    outcome: Result<Option<Solved>, String>,
    missed: u64,
) -> HttpResponse {
    let written = match outcome {
        Err(cause) if membership.is_refused(now) => Err((403, cause)),
        Err(cause) if membership.is_out() => Err((503, cause)),
        Err(cause) => Err((400, cause)),
        Ok(None) => Ok(("text/plain", Vec::new())),
        Ok(Some(solved)) => match solved.write(accepted) {
            Some(written) => written.map_err(|error| (500, error.to_string())),
            None => Err((406, "the result cannot be given in any type that `Accept` names".into())),
        },
    };
    written.map_or_else(refusal, |(kind, body)| {
        let status = if missed == 0 { "complete" } else { "partial" };
        HttpResponse {
            status: 200,
            headers: vec![("Content-Type", kind.into()), ("Emud-Status", status.into())],
            body,
        }
    })
}
