//! How to tell that a node's command is ready.

use std::fmt;
use std::time::Duration;

use emud_world::{Fault, Period, cite};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ports::Port;
use crate::{Command, Located, Setting};

const TIMEOUT: Duration = Duration::from_secs(60);

/// A group's `ready`.
#[derive(Debug, Clone)]
pub struct Ready {
    /// What has to hold.
    pub check: Check,
    /// How long after the command's start it may take.
    pub timeout: Duration,
    pub(super) before_start: Option<Located<bool>>,
}

/// What makes a command ready.
#[derive(Debug, Clone)]
pub enum Check {
    /// Something in the node listens on this port.
    Port(Port),
    /// It has printed this text.
    Log(String),
    /// This command succeeds in the node.
    Command(Command),
}

pub(crate) type WrittenReady = Located<Written>;

/// How to tell that a command is ready.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Ready")]
pub(crate) struct Written {
    /// Something in the node listens on this port, such as `80` or `53/udp`.
    port: Option<Setting>,
    /// The node's log has this text.
    log: Option<Located<String>>,
    /// This shell line, or list of arguments, succeeds in the node.
    command: Option<Setting>,
    /// How long it may take before the run fails. 60s by default.
    timeout: Option<Located<Period>>,
    /// Whether the command starts before time 0, which waits for it. By default it does, unless it has `depends_on`.
    before_start: Option<Located<bool>>,
}

impl Ready {
    pub(super) fn read(written: &WrittenReady) -> Result<Located<Self>, Fault> {
        let check = match (&written.port, &written.log, &written.command) {
            (Some(port), None, None) => Check::Port(Port::read(port)?),
            (None, Some(text), None) if text.is_empty() => {
                return Err(text.fault("the text to wait for is empty"));
            }
            (None, Some(text), None) => Check::Log(text.value.clone()),
            (None, None, Some(command)) => Check::Command(Command::read(command, None, None)?),
            _ => return Err(written.fault("`ready` takes one of `port`, `log` and `command`")),
        };
        let timeout = match &written.timeout {
            Some(timeout) if timeout.0.is_zero() => {
                return Err(timeout.fault("a `timeout` must be longer than 0s"));
            }
            Some(timeout) => timeout.0,
            None => TIMEOUT,
        };
        let value = Self { check, timeout, before_start: written.before_start.clone() };
        Ok(Located { value, place: written.place.clone() })
    }
}

/// What is the matter while it does not hold.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(port) => write!(f, "nothing listens on port {port}"),
            Self::Log(text) => write!(f, "its log lacks {}", cite(text)),
            Self::Command(_) => f.write_str("the command of its `ready` has not succeeded"),
        }
    }
}
