//! The live page and its API.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, RawQuery, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use emud_report::live::ASSETS;
use emud_runner::{Applied, Fetched};
use emud_world::Fault;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::outcome::Outcome;
use crate::{LiveRun, queries};

const LONGEST_BODY: usize = 1 << 20;
const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) fn router(run: Arc<LiveRun>, outcome: Arc<Outcome>, token: String) -> Router {
    let outcome = get(async move || reply(StatusCode::OK, &outcome.wait().await));
    Router::new()
        .route("/api/scene", reading(|run, _| Ok(run.scene())))
        .route("/api/state", reading(|run, _| Ok(run.state())))
        .route("/api/node", reading(|run, query| run.node(&query.get("name")?)))
        .route("/api/link", reading(link))
        .route("/api/answers", reading(answers))
        .route("/api/outcome", outcome)
        .route("/api/event", changing(events))
        .route("/api/ask", changing(ask))
        .route("/api/stop", changing(stop))
        .fallback(asset)
        .method_not_allowed_fallback(asset)
        .layer(DefaultBodyLimit::max(LONGEST_BODY))
        .layer(middleware::from_fn_with_state(Arc::from(token), guard))
        .with_state(run)
}

/// Refuses a request that is not for this server, or that is for the API and lacks the token.
fn objection(request: &Request, token: &str) -> Option<Response> {
    let field = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    // Any port will do, since a tunnel may have changed it. Another name is another site's.
    let host = field(header::HOST).unwrap_or_default();
    let host = host.split_once(':').map_or(host, |(name, _)| name);
    if !["127.0.0.1", "localhost"].contains(&host) {
        return Some(refusal(
            StatusCode::FORBIDDEN,
            "this server is known only as 127.0.0.1 or localhost",
        ));
    }
    let given = field(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let is_allowed =
        !request.uri().path().starts_with("/api/") || given.is_some_and(|it| is_same(it, token));
    (!is_allowed).then(|| refusal(StatusCode::UNAUTHORIZED, "the token is missing or wrong"))
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let mut response = match objection(&request, &token) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Takes as long wherever they differ.
fn is_same(given: &str, token: &str) -> bool {
    let differences = given.bytes().zip(token.bytes()).fold(0, |any, (a, b)| any | (a ^ b));
    given.len() == token.len() && std::hint::black_box(differences) == 0
}

fn reply(status: StatusCode, value: &Value) -> Response {
    let kind = [(header::CONTENT_TYPE, "application/json; charset=utf-8")];
    (status, kind, value.to_string()).into_response()
}

fn refusal(status: StatusCode, cause: &str) -> Response {
    reply(status, &json!({"error": cause}))
}

async fn asset(method: Method, uri: Uri) -> Response {
    let wanted = if uri.path() == "/" { "live.html" } else { uri.path().trim_start_matches('/') };
    let Some((name, text)) =
        ASSETS.iter().find(|(name, _)| *name == wanted && method == Method::GET)
    else {
        let kind = if wanted.starts_with("api/") { "route" } else { "page" };
        return refusal(StatusCode::NOT_FOUND, &format!("there is no such {kind}"));
    };
    let folder = std::env::var_os("EMUD_ASSETS").filter(|_| cfg!(debug_assertions));
    let edited =
        folder.and_then(|it| std::fs::read_to_string(std::path::Path::new(&it).join(name)).ok());
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], edited.unwrap_or_else(|| (*text).into())).into_response()
}

/// A request's query string.
struct Query(String);

impl Query {
    fn get(&self, name: &str) -> Result<String, Fault> {
        let own = form_urlencoded::parse(self.0.as_bytes()).find(|(own, _)| own == name);
        own.map(|(_, value)| value.into()).ok_or_else(|| Fault::new(format!("`{name}` is missing")))
    }
}

fn reading(view: fn(&LiveRun, &Query) -> Result<Value, Fault>) -> MethodRouter<Arc<LiveRun>> {
    get(move |State(run), RawQuery(query)| {
        respond(run, Box::new(move |run| view(run, &Query(query.unwrap_or_default()))))
    })
}

fn changing(change: fn(&LiveRun, &str) -> Result<Value, Fault>) -> MethodRouter<Arc<LiveRun>> {
    post(move |State(run), body: Result<Bytes, BytesRejection>| {
        let work = move |run: &LiveRun| {
            let body =
                body.map_err(|_| Fault::new("a body has up to 1 MiB, and must come whole"))?;
            change(run, str::from_utf8(&body).map_err(|_| Fault::new("the body is not UTF-8"))?)
        };
        respond(run, Box::new(work))
    })
}

type Work = Box<dyn FnOnce(&LiveRun) -> Result<Value, Fault> + Send>;

/// The work may wait for the run, so it gets a thread. What has an `error` is a refusal.
async fn respond(run: Arc<LiveRun>, work: Work) -> Response {
    let answer = move || match work(&run) {
        Ok(value) if value.get("error").is_some() => reply(StatusCode::BAD_REQUEST, &value),
        Ok(value) => reply(StatusCode::OK, &value),
        Err(fault) => {
            let secrets = run.secrets();
            let error = secrets.hide(&fault.to_string());
            let cause = secrets.hide(&fault.unplaced().to_string());
            reply(StatusCode::BAD_REQUEST, &json!({"error": error, "cause": cause}))
        }
    };
    let broke = |_| refusal(StatusCode::INTERNAL_SERVER_ERROR, "the request could not be answered");
    spawn_blocking(answer).await.unwrap_or_else(broke)
}

fn link(run: &LiveRun, query: &Query) -> Result<Value, Fault> {
    let network = query.get("network").ok();
    Ok(json!(run.link(&query.get("from")?, &query.get("to")?, network.as_deref())?))
}

fn events(run: &LiveRun, text: &str) -> Result<Value, Fault> {
    let Some(list) = run.parse_list(text) else { return Ok(json!(run.apply(text)?)) };
    let mut errors = Vec::new();
    let outcome = |(outcome, number): (Result<Applied, Fault>, usize)| match outcome {
        Ok(applied) => json!(applied),
        Err(fault) => {
            let cause = run.secrets().hide(&fault.unplaced().to_string());
            errors.push(format!("event {number}: {cause}"));
            json!({"error": cause})
        }
    };
    let outcomes = Value::from_iter(run.apply_all(list).into_iter().zip(1..).map(outcome));
    Ok(if errors.is_empty() {
        outcomes
    } else {
        json!({"error": errors.join("\n"), "events": outcomes})
    })
}

fn ask(run: &LiveRun, text: &str) -> Result<Value, Fault> {
    let malformed = |error| Fault::new(format!("this is no `{{node, protocol, text}}`: {error}"));
    Ok(json!({"id": run.ask(&serde_json::from_str(text).map_err(malformed)?)?}))
}

fn stop(run: &LiveRun, text: &str) -> Result<Value, Fault> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Stop {
        id: String,
    }
    let malformed = |error| Fault::new(format!("this is no `{{id}}`: {error}"));
    let Stop { id } = serde_json::from_str(text).map_err(malformed)?;
    Ok(json!({"id": queries::stop(run, &id)?}))
}

fn answers(run: &LiveRun, query: &Query) -> Result<Value, Fault> {
    let id = query.get("id")?;
    let from = query.get("from").map_or(Ok(0), |from| from.parse());
    let from = from.map_err(|_| Fault::new("`from` takes a whole number"))?;
    let fetched = run.handle.answers.fetch(&id, from, Duration::ZERO);
    let Fetched { mut answers, next, is_done, .. } =
        fetched.ok_or_else(|| queries::unknown(&id))?;
    let secrets = run.secrets();
    for answer in &mut answers {
        emud_report::hide_in_answer(&secrets, answer);
    }
    Ok(json!({"answers": answers, "next": next, "done": is_done}))
}
