//! HTTP, as a protocol that serves it sees it. The runtime has the sockets.

use base64::prelude::{BASE64_STANDARD, Engine};
use emud_scenario::{Backend, Located, Scenario};
use emud_world::Fault;
use hmac::digest::CtOutput;
use sha2::{Digest, Sha256};

/// The port of a setting, if a node of this scenario can serve on it.
pub fn http_port(port: &Located<u16>, scenario: &Scenario) -> Result<u16, Fault> {
    if port.value == 0 {
        return Err(port.fault("a port is from 1 to 65535"));
    }
    if scenario.backend == Backend::Sim {
        let fault = port.fault("`sim` has no sockets to serve HTTP on");
        return Err(fault.help("use `--backend virtual`, or a real-time backend"));
    }
    Ok(port.value)
}

/// The key that a port asks of other nodes. Only its hash is kept and compared, in constant time.
#[derive(Clone)]
pub struct HttpKey(CtOutput<Sha256>);

impl HttpKey {
    /// From the key as the scenario has it.
    pub fn new(key: &str) -> Self {
        Self(Sha256::digest(key).into())
    }

    /// Whether the value of an `Authorization` header has the key: as a Bearer token, or as the
    /// Basic password of any user.
    pub fn admits(&self, authorization: &[u8]) -> bool {
        secret(authorization).is_some_and(|secret| self.0 == Sha256::digest(secret).into())
    }
}

fn secret(authorization: &[u8]) -> Option<Vec<u8>> {
    let (scheme, credentials) = split_at_first(authorization, b' ')?;
    let credentials = credentials.trim_ascii();
    if scheme.eq_ignore_ascii_case(b"Bearer") {
        Some(credentials.to_vec())
    } else if scheme.eq_ignore_ascii_case(b"Basic") {
        let decoded = BASE64_STANDARD.decode(credentials).ok()?;
        let (_user, password) = split_at_first(&decoded, b':')?;
        Some(password.to_vec())
    } else {
        None
    }
}

fn split_at_first(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|byte| *byte == separator)?;
    Some((&bytes[..at], &bytes[at + 1..]))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_taken_as_a_bearer_token_or_as_the_basic_password_of_any_user() {
        let key = HttpKey::new("se:same");
        let basic = |pair: &str| format!("Basic {}", BASE64_STANDARD.encode(pair));
        for right in
            ["Bearer se:same", "bearer  se:same", &basic("ana:se:same"), &basic(":se:same")]
        {
            assert!(key.admits(right.as_bytes()), "{right}");
        }
        for wrong in [
            "",
            "se:same",
            "Bearer ",
            "Bearer se:sam",
            "Bearer se:same!",
            "Digest se:same",
            "Basic se:same",
            &basic("se:same"),
        ] {
            assert!(!key.admits(wrong.as_bytes()), "{wrong}");
        }
    }
}
