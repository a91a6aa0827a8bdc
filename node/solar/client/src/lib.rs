//! Lets a program subscribe and publish through a Solar node that has `http: PORT`.
//! `examples/thermostat.rs` does both.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A node answers every request well within this.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The node could not be reached, or is no Solar node.
    #[error("cannot talk to the node: {0}")]
    Io(#[from] io::Error),
    /// The node or the Star refused, for this reason.
    #[error("{0}")]
    Refused(String),
    /// The node has the event, but the Star has not confirmed its source. Publishing it again
    /// could repeat it.
    #[error("{0}")]
    Unconfirmed(String),
}

/// A set of typed attributes.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The source whose event led to this one.
    pub source: String,
    /// When that published it, in seconds since the run began.
    pub time: f64,
    /// Numbers, text, truth values and nulls.
    pub attributes: Map<String, Value>,
}

/// What a subscription yields.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// Events that spell out the state: at first if that was asked for, and after a rebinding or a gap.
    State(Vec<Event>),
    /// A live event.
    Event(Event),
    /// Events may be missing here, for this reason.
    Gap(String),
    /// An operator of the tree has been stopped, for this reason.
    Fault(String),
}

#[derive(Deserialize)]
struct Written {
    kind: String,
    events: Vec<Event>,
    cause: Option<String>,
    warning: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    next: u64,
    ended: bool,
    notices: Vec<Written>,
}

/// The way to one node.
#[derive(Clone, Copy)]
pub struct Client {
    node: SocketAddr,
    /// The header that bears the key, or nothing.
    authorization: &'static str,
}

/// Without the key.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("node", &self.node).finish_non_exhaustive()
    }
}

impl Client {
    /// For the node at this address, such as `([127, 0, 0, 1], 8080)` within its namespace.
    pub fn new(node: impl Into<SocketAddr>) -> Self {
        Self { node: node.into(), authorization: "" }
    }

    /// With the node's `key`, which a program on another node needs. A client is copied freely, so
    /// the key stays in memory until the program ends: make one client, and keep it.
    #[must_use]
    pub fn with_key(self, key: &str) -> Self {
        let header =
            format!("Authorization: Basic {}\r\n", BASE64_STANDARD.encode(format!(":{key}")));
        Self { authorization: header.leak(), ..self }
    }

    /// In HTTP/1.0, whose response is all that comes until the connection closes.
    fn call<T: DeserializeOwned>(self, method: &str, target: &str, body: &str) -> Result<T, Error> {
        let mut stream = TcpStream::connect_timeout(&self.node, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let headers = format!("{}Content-Length: {}\r\n", self.authorization, body.len());
        stream
            .write_all(format!("{method} {target} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        if response.split(' ').nth(1) == Some("401") {
            return Err(Error::Refused("the node needs its key: see `Client::with_key`".into()));
        }
        let json: Value =
            serde_json::from_str(response.split_once("\r\n\r\n").map_or("", |it| it.1))
                .map_err(io::Error::other)?;
        match json["error"].as_str() {
            Some(cause) => Err(Error::Refused(cause.into())),
            None => Ok(serde_json::from_value(json).map_err(io::Error::other)?),
        }
    }

    /// Publishes an event, which is a JSON object. A name that is new becomes a source on the node.
    /// After `Ok`, every subscription that stood gets the event or a gap.
    pub fn publish(self, name: &str, event: &Value) -> Result<(), Error> {
        if name.contains(char::is_whitespace) {
            return Err(Error::Refused(format!("`{name}` is no name")));
        }
        let receipt: Value = self.call("POST", "/solar", &format!("PUBLISH {name} {event}"))?;
        receipt["warning"].as_str().map_or(Ok(()), |cause| Err(Error::Unconfirmed(cause.into())))
    }

    /// Subscribes to a tree, in YAML or JSON. It waits until the subscription is in place, so
    /// whatever is published after it returns will arrive.
    pub fn subscribe(self, tree: &str) -> Result<Subscription, Error> {
        let accepted: Value = self.call("POST", "/solar", tree)?;
        let id = accepted["id"]
            .as_str()
            .ok_or_else(|| Error::Refused("this is a command, and no tree".into()))?;
        let mut subscription = Subscription {
            client: self,
            target: format!("/solar/{id}"),
            next: 0,
            has_ended: false,
            notices: VecDeque::new(),
            warning: None,
        };
        while subscription.next == 0 && !subscription.has_ended {
            subscription.fetch()?;
        }
        match subscription.notices.front() {
            Some(Notice::Fault(cause)) if subscription.has_ended => {
                Err(Error::Refused(cause.clone()))
            }
            _ => Ok(subscription),
        }
    }
}

/// An iterator that waits for each notice. Dropping it unsubscribes, and so does not reading from it for a minute.
#[derive(Debug)]
pub struct Subscription {
    client: Client,
    target: String,
    next: u64,
    has_ended: bool,
    notices: VecDeque<Notice>,
    warning: Option<String>,
}

impl Subscription {
    /// What the Star found odd, such as a name under which nothing publishes.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    fn fetch(&mut self) -> Result<(), Error> {
        let page: Page =
            self.client.call("GET", &format!("{}?after={}", self.target, self.next), "")?;
        (self.next, self.has_ended) = (page.next, page.ended);
        for Written { kind, events, cause, warning } in page.notices {
            self.warning = self.warning.take().or(warning);
            match &*kind {
                "event" => self.notices.extend(events.into_iter().map(Notice::Event)),
                "state" => self.notices.push_back(Notice::State(events)),
                _ => {}
            }
            self.notices.extend(cause.map(if kind == "fault" {
                Notice::Fault
            } else {
                Notice::Gap
            }));
        }
        Ok(())
    }
}

impl Iterator for Subscription {
    type Item = Result<Notice, Error>;

    /// After an error, calling it again loses nothing.
    fn next(&mut self) -> Option<Self::Item> {
        while self.notices.is_empty() && !self.has_ended {
            if let Err(error) = self.fetch() {
                return Some(Err(error));
            }
        }
        self.notices.pop_front().map(Ok)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // If this is lost, the lease runs out.
        _ = self.client.call::<Value>("DELETE", &self.target, "");
    }
}
