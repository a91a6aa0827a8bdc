//! The routes by which programs subscribe and publish.

use emud_core::{Context, HttpRequest, HttpResponse, RequestId};
use emud_world::cite;
use serde_json::{Map, Value, json};

use super::Node;
use super::applications::{Outlet, Reply};
use super::mailbox::Mailbox;
use super::receipts::Asker;

const MAX_CLIENTS: usize = 10_000;

pub(super) fn respond(cx: &mut Context<'_>, id: RequestId, (status, body): (u16, Value)) {
    cx.respond(
        id,
        HttpResponse {
            status,
            headers: vec![("Content-Type", "application/json".into())],
            body: format!("{body}\n").into(),
        },
    );
}

fn refusal(status: u16, cause: impl ToString) -> (u16, Value) {
    (status, json!({"error": cause.to_string()}))
}

impl Node {
    pub(super) fn serve(&mut self, cx: &mut Context<'_>, id: RequestId, request: &HttpRequest) {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, "after=0"));
        let response = match (request.method.as_str(), path, path.strip_prefix("/solar/")) {
            ("POST", "/solar", _) => match self.on_post(cx, id, &request.body) {
                Some(response) => response,
                None => return,
            },
            (_, _, Some(name)) if !self.mailboxes.contains_key(name) => {
                refusal(404, format!("there is no subscription {}", cite(name)))
            }
            ("GET", _, Some(name)) => match (
                query.strip_prefix("after=").and_then(|it| it.parse().ok()),
                self.mailboxes.get_mut(name),
            ) {
                (Some(after), Some(mailbox)) => {
                    let displaced = mailbox.ask(id, after, cx.now());
                    return displaced.into_iter().for_each(|old| {
                        respond(cx, old, refusal(409, "a later request took this one's place"))
                    });
                }
                _ => refusal(400, "expected `?after=` and the `next` of the last response"),
            },
            ("DELETE", _, Some(name)) => {
                self.close_mailbox(cx, name);
                (200, json!({}))
            }
            _ => {
                refusal(404, "the routes are `POST /solar`, `GET /solar/ID` and `DELETE /solar/ID`")
            }
        };
        respond(cx, id, response);
    }

    /// Nothing if the response comes later.
    fn on_post(
        &mut self,
        cx: &mut Context<'_>,
        id: RequestId,
        body: &[u8],
    ) -> Option<(u16, Value)> {
        let name = format!("http-{}-{}", self.life.nanos() / 1_000_000, self.serial);
        let Ok(text) = std::str::from_utf8(body) else {
            return Some(refusal(400, "the body is not UTF-8"));
        };
        if self.mailboxes.len() >= MAX_CLIENTS {
            return Some(refusal(503, format!("a node has at most {MAX_CLIENTS} clients")));
        }
        Some(match self.request(cx, &name, text, Outlet::Mailbox, Asker::Client(id)) {
            Ok(Reply::Publication) => return None,
            Err(cause) => refusal(400, cause),
            Ok(Reply::Rows(rows)) => {
                let rows = rows.iter().map(|row| {
                    Map::from_iter(row.iter().map(|(name, value)| (name.to_string(), value.into())))
                });
                (200, json!({"rows": Vec::from_iter(rows)}))
            }
            Ok(Reply::Subscription) => {
                self.mailboxes.insert(name.clone(), Mailbox::new(cx.now()));
                (201, json!({"id": name}))
            }
        })
    }

    fn close_mailbox(&mut self, cx: &mut Context<'_>, name: &str) {
        // It may have ended by itself.
        _ = self.unsubscribe(cx, name);
        if let Some((request, mailbox)) =
            self.mailboxes.remove(name).and_then(|it| Some((it.request?, it)))
        {
            respond(cx, request, (200, mailbox.page()));
        }
    }

    pub(super) fn tend_mailboxes(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        let mut gone = Vec::new();
        for (name, mailbox) in self.mailboxes.iter_mut().filter(|it| it.1.due() <= now) {
            match mailbox.request.take() {
                Some(request) => respond(cx, request, (200, mailbox.page())),
                None => gone.push(name.clone()),
            }
        }
        gone.iter().for_each(|name| self.close_mailbox(cx, name));
    }
}
