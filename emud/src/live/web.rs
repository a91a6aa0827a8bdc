//! The live page's routes.

use std::net::TcpStream;
use std::time::Duration;

use emud_report::live::ASSETS;
use emud_world::{Fault, cite};
use serde_json::{Value, json};

use super::Lab;
use super::answers::Fetched;
use super::http::{Request, Response};

const BAD: &str = "400 Bad Request";
const NOT_FOUND: &str = "404 Not Found";

pub(super) fn attend(lab: &Lab, token: &str, mut stream: TcpStream) {
    let response = match Request::read(&mut stream) {
        Ok(request) => respond(lab, token, &request),
        // Browsers open connections that they never use, and would take a refusal for an answer.
        Err(error) if error.kind() != std::io::ErrorKind::Other => return,
        Err(error) => refusal(BAD, error),
    };
    _ = response.write(&mut stream);
}

fn refusal(status: &'static str, cause: impl ToString) -> Response {
    Response {
        status,
        kind: "application/json",
        body: json!({"error": cause.to_string()}).to_string(),
    }
}

fn respond(lab: &Lab, token: &str, request: &Request) -> Response {
    // Any port will do, since a tunnel may have changed it. Another name is another site's.
    let host = request.header("Host").unwrap_or_default();
    if !["127.0.0.1", "localhost"].contains(&host.split_once(':').map_or(host, |(name, _)| name)) {
        return refusal("403 Forbidden", "this server is known only as 127.0.0.1 or localhost");
    }
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let Some(route) = path.strip_prefix("/api/") else {
        let file = asset(path).filter(|_| request.method == "GET");
        return file.unwrap_or_else(|| refusal(NOT_FOUND, "there is no such page"));
    };
    let given = request.header("Authorization").and_then(|value| value.strip_prefix("Bearer "));
    if !given.is_some_and(|given| is_same(given, token)) {
        return refusal("401 Unauthorized", "the token is missing or wrong");
    }
    match api(lab, (&request.method, route), query, &request.body) {
        Ok(Some(value)) => {
            Response { status: "200 OK", kind: "application/json", body: value.to_string() }
        }
        Ok(None) => refusal(NOT_FOUND, "there is no such route"),
        Err(fault) => refusal(BAD, lab.secrets().hide(&fault.to_string())),
    }
}

/// Takes as long wherever they differ.
fn is_same(given: &str, token: &str) -> bool {
    let differences = given.bytes().zip(token.bytes()).fold(0, |any, (a, b)| any | (a ^ b));
    given.len() == token.len() && std::hint::black_box(differences) == 0
}

fn asset(path: &str) -> Option<Response> {
    let wanted = if path == "/" { "live.html" } else { path.strip_prefix('/')? };
    let (name, text) = ASSETS.iter().find(|(name, _)| *name == wanted)?;
    let folder = std::env::var_os("EMUD_ASSETS").filter(|_| cfg!(debug_assertions));
    let edited =
        folder.and_then(|it| std::fs::read_to_string(std::path::Path::new(&it).join(name)).ok());
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        _ => "text/javascript",
    };
    Some(Response { status: "200 OK", kind, body: edited.unwrap_or_else(|| (*text).into()) })
}

fn api(lab: &Lab, route: (&str, &str), query: &str, body: &[u8]) -> Result<Option<Value>, Fault> {
    let parameter = |name: &str| {
        let own = form_urlencoded::parse(query.as_bytes()).find(|(own, _)| own == name);
        own.map(|(_, value)| value).ok_or_else(|| Fault::new(format!("`{name}` is missing")))
    };
    let text = || str::from_utf8(body).map_err(|_| Fault::new("the body is not UTF-8"));
    Ok(Some(match route {
        ("GET", "scene") => lab.scene(),
        ("GET", "state") => lab.state(),
        ("GET", "node") => lab.node(&parameter("name")?)?,
        ("GET", "link") => json!(lab.link(&parameter("from")?, &parameter("to")?)?),
        ("POST", "event") => json!(lab.apply(text()?)?.0),
        ("POST", "ask") => {
            let ask = serde_json::from_str(text()?);
            let ask = ask.map_err(|error| {
                Fault::new(format!("this is no `{{node, protocol, text}}`: {error}"))
            })?;
            json!({"id": lab.ask(&ask)?})
        }
        ("GET", "answers") => {
            let (id, from) = (parameter("id")?, parameter("from").unwrap_or("0".into()));
            let from = from.parse().map_err(|_| Fault::new("`from` takes a whole number"))?;
            let Fetched { mut answers, next, is_done } =
                (lab.answers.fetch(&id, from, Duration::ZERO)).ok_or_else(|| {
                    Fault::new(format!("no recent live query has the id {}", cite(&id)))
                })?;
            let secrets = lab.secrets();
            answers.iter_mut().for_each(|answer| emud_report::hide_in_answer(&secrets, answer));
            json!({"answers": answers, "next": next, "done": is_done})
        }
        _ => return Ok(None),
    }))
}
