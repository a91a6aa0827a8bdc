//! Finds the run that the user means, and puts a request to it.

use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use emud_control::address;
use emud_control::messages::{Connection, Description, Reply, Request};
use emud_runner::RunHandle;
use emud_runner::status::Error;
use emud_world::Fault;

use crate::cli::live::Run;
use crate::terminal;

/// A run that has not described itself by then is passed over. It may have been stopped with Ctrl-Z.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn describe(name: &str) -> Option<Description> {
    let mut call = Call::place(name, &Request::Describe, &[]).ok()?;
    call.connection.0.0.set_read_timeout(Some(PATIENCE)).ok()?;
    match call.next() {
        Ok(Some(Reply::Description(description))) => Some(description),
        Ok(_) => None,
        Err(error) => {
            terminal::warn(format_args!("{name}: {error}"));
            None
        }
    }
}

/// This user's runs, in order of name.
pub(super) fn all() -> Result<Vec<Description>, Error> {
    let names = address::names().map_err(Error::trying("list the runs"))?;
    Ok(names.iter().filter_map(|name| describe(name)).collect())
}

/// The one that is meant when none is named.
pub(super) fn usual(runs: &[Description]) -> Option<&Description> {
    let here = std::env::current_dir().unwrap_or_default();
    let from_here = Vec::from_iter(runs.iter().filter(|run| Path::new(&run.directory) == here));
    match (runs, &from_here[..]) {
        ([only], _) | (_, &[only]) => Some(only),
        _ => None,
    }
}

pub(super) fn choose(Run { name }: &Run) -> Result<Description, Error> {
    if let Some(run) = name.as_deref().and_then(describe) {
        return Ok(run);
    }
    let runs = all()?;
    let names = runs.iter().map(|run| run.name.as_str());
    let start = "start one with `emud up -d SCENARIO`; one started with sudo needs sudo here too";
    let is_meant =
        |[own, _]: &[String; 2]| name.as_ref().map_or(runs.is_empty(), |name| name == own);
    if let Some([name, backend]) =
        address::Marker::all().unwrap_or_default().into_iter().find(is_meant)
    {
        let cause = format!(
            "`{name}` is on the {backend} backend, which keeps virtual time, so it takes no live commands"
        );
        return Err(Fault::new(cause)
            .help("write `events` into the scenario, or use `--backend auto`; Ctrl-C ends the run")
            .into());
    }
    let fault = match (name, usual(&runs)) {
        (Some(name), _) => {
            let fault = Fault::new(format!("you have no run `{name}`")).in_file("--run");
            fault.suggest(name, names).or_help(start)
        }
        (None, Some(run)) => return Ok(run.clone()),
        (None, None) if runs.is_empty() => Fault::new("you have no run going").help(start),
        (None, None) => Fault::new(format!("you have {} runs going", runs.len()))
            .help(format!("choose one with `--run`: {}", Vec::from_iter(names).join(", "))),
    };
    Err(fault.into())
}

pub(super) fn unexpected_reply() -> Error {
    Error::Broke("the run is of another release, and its reply is not understood".into())
}

pub(super) fn ended() -> Error {
    Error::Broke("the run has ended".into())
}

pub(super) struct Call {
    pub(super) connection: Connection,
    /// What came with the last reply.
    pub(super) attached: Vec<OwnedFd>,
}

impl Call {
    pub(super) fn to(
        run: &Run,
        request: &Request,
        attached: &[BorrowedFd<'_>],
    ) -> Result<Self, Error> {
        Self::place(&choose(run)?.name, request, attached)
    }

    pub(super) fn place(
        name: &str,
        request: &Request,
        attached: &[BorrowedFd<'_>],
    ) -> Result<Self, Error> {
        let mut connection = Connection::new(address::connect(name).map_err(|_| ended())?);
        connection.send(request, attached).map_err(Error::trying("reach the run"))?;
        Ok(Self { connection, attached: Vec::new() })
    }

    /// Puts another request, and waits for its reply.
    pub(super) fn request(&mut self, request: &Request) -> Result<Reply, Error> {
        self.connection.send(request, &[]).map_err(|_| ended())?;
        self.reply()
    }

    /// The next reply, unless the run has ended.
    pub(super) fn next(&mut self) -> Result<Option<Reply>, Error> {
        match self.connection.receive().map_err(|error: io::Error| error.kind()) {
            Ok((Reply::Refused(status, cause), _)) => Err(Error::Relayed(status, cause)),
            Ok((Reply::Ending, _)) => Err(Error::Broke(RunHandle::ending().to_string())),
            Ok((reply, attached)) => {
                self.attached = attached;
                Ok(Some(reply))
            }
            Err(ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => Ok(None),
            Err(ErrorKind::WouldBlock) => Err(Error::Broke("the run does not answer".into())),
            Err(_) => Err(unexpected_reply()),
        }
    }

    pub(super) fn reply(&mut self) -> Result<Reply, Error> {
        self.next()?.ok_or_else(ended)
    }
}
