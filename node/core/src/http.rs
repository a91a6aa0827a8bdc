//! HTTP, as a protocol that serves it sees it. The runtime has the sockets.

use emud_scenario::{Backend, Located, Scenario};
use emud_world::Fault;

/// The port of a setting, if a node of this scenario can serve on it.
pub fn http_port(port: &Located<u16>, scenario: &Scenario) -> Result<u16, Fault> {
    if port.value == 0 {
        return Err(port.fault("a port is from 1 to 65535"));
    }
    if scenario.backend == Backend::Sim {
        let fault = port.fault("`sim` has no sockets to serve HTTP on");
        return Err(fault.help("use a real-time backend"));
    }
    Ok(port.value)
}

/// Names a request within its node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(pub u64);

/// A request that has arrived whole.
#[derive(Debug, Clone, Default)]
pub struct HttpRequest {
    /// Such as `GET`.
    pub method: String,
    /// The path and the query string.
    pub target: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// Empty if it has none.
    pub body: Vec<u8>,
}

impl HttpRequest {
    /// The first header of that name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|it| &*it.1)
    }
}

/// The answer to one.
#[derive(Debug, Clone)]
pub struct HttpResponse {
    /// Such as 200.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(&'static str, String)>,
    /// Empty for none.
    pub body: Vec<u8>,
}
