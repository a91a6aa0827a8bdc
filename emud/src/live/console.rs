//! The run's end of a live command.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use emud_host::{Exit, Foreign};
use emud_medium::Conditions;
use emud_world::{Fault, NodeId, Time};

use super::lab::ending;
use super::links::state_of;
use super::messages::{Ask, Exec, Reply, Request, Wire};
use super::{Errand, Lab, address};
use crate::program;
use crate::status::{Error, Status};

/// How often a wait looks whether the command is still there.
const GLANCE: Duration = Duration::from_millis(100);

pub(super) fn attend(lab: &Lab, stream: UnixStream) {
    if !address::is_own(&stream) {
        return;
    }
    let mut wire = Wire::new(stream);
    let served = match wire.receive() {
        Ok((request, attached)) => serve(lab, &mut wire, request, attached),
        Err(_) => Err(Error::Broke(
            "the run is of another release, and does not know this request".into(),
        )),
    };
    let refusal = |error: Error| Reply::Refused(error.status(), error.to_string());
    _ = wire.send(&served.unwrap_or_else(refusal), &[]);
}

/// Returns the last reply.
fn serve(
    lab: &Lab,
    wire: &mut Wire,
    request: Request,
    attached: Vec<OwnedFd>,
) -> Result<Reply, Error> {
    let (reply, socket) = match request {
        Request::Describe => {
            let mut description = lab.describe();
            description.members = lab.members(Time::from_seconds(description.time));
            return Ok(Reply::Description(description));
        }
        Request::Exec(order) => return exec(lab, wire, order, attached),
        Request::Ask(query) => return ask(lab, wire, &query),
        Request::Event(text) => return Ok(Reply::Applied(lab.apply(&text)?.0)),
        Request::Link([a, b]) => {
            return Ok(Reply::Link([lab.link(&a, &b)?, lab.link(&b, &a)?].into()));
        }
        Request::Down => {
            // The reply goes first, since a run that is still starting may be gone at once.
            _ = wire.send(&Reply::Done, &[]);
            lab.bring_down();
            (None, None)
        }
        Request::Wait => (Some(Reply::Done), None),
        Request::Logs(names) => (Some(logs(lab, names)?), None),
        Request::Capture(name) => {
            let (opened, socket) = channel();
            lab.errands.leave(Errand::Tap(housed(lab, &name, &["away"])?, opened));
            (Some(Reply::Done), Some(socket.recv().map_err(|_| ending())??))
        }
    };
    if let Some(reply) = reply {
        _ = wire.send(&reply, &Vec::from_iter(socket.iter().map(AsFd::as_fd)));
    }
    drop(socket);
    while !wire.has_stirred(u16::MAX) {}
    Ok(Reply::Done)
}

fn logs(lab: &Lab, mut names: Vec<String>) -> Result<Reply, Fault> {
    let scenario = lab.editions.latest().scenario.clone();
    names.iter().try_for_each(|name| scenario.find(name).map(drop))?;
    if names.is_empty() {
        names.extend(scenario.nodes.iter().map(|node| node.name.clone()));
    }
    Ok(Reply::Logs(names.into_iter().map(|name| (name.clone(), lab.log(&name).into())).collect()))
}

/// A node that is on this machine, and in none of these states.
fn housed(lab: &Lab, name: &str, unfit: &[&str]) -> Result<NodeId, Fault> {
    lab.clock()?;
    let (edition, now) = lab.present();
    let node = edition.scenario.node(edition.scenario.find(name)?);
    match state_of(&Conditions::at(&edition.scenario, now), node.id) {
        _ if !lab.site.runs(node) || node.attachment.is_foreign_device() => {
            Err(Fault::new(format!("`{name}` is on another machine")))
        }
        state if unfit.contains(&state) => Err(Fault::new(format!("`{name}` is {state}"))),
        _ => Ok(node.id),
    }
}

fn exec(lab: &Lab, wire: &Wire, order: Exec, streams: Vec<OwnedFd>) -> Result<Reply, Error> {
    let Exec { node, arguments, directory, environment, has_terminal } = order;
    let node = housed(lab, &node, &["away", "killed", "paused"])?;
    let path = environment.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
    if let Some(name) = arguments.first().and_then(|name| name.to_str())
        && let Err(fault) = program::find(name, Path::new(&directory), &path.unwrap_or_default())
    {
        return Ok(Reply::Refused(Status::NotFound, fault.to_string()));
    }
    let program = Foreign { arguments, directory, environment, has_terminal, ..Foreign::default() };
    let ((started, process), (ended, exit)) = (channel(), channel());
    lab.errands.leave(Errand::Exec { node, program, streams, started, ended });
    let process = process.recv().map_err(|_| ending())??;
    loop {
        match exit.recv_timeout(GLANCE) {
            Ok(exit) => return Ok(Reply::Exited(exit)),
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Reply::Exited(Exit::Signal(nix::libc::SIGKILL)));
            }
            Err(RecvTimeoutError::Timeout) if wire.has_stirred(0) => {
                lab.errands.leave(Errand::HangUp(process));
                return Ok(Reply::Refused(Status::Interrupted, "it was hung up on".into()));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn ask(lab: &Lab, wire: &mut Wire, query: &Ask) -> Result<Reply, Error> {
    let (id, mut from) = (lab.ask(query)?, 0);
    while let Some(fetched) = lab.answers.fetch(&id, from, GLANCE) {
        from = fetched.next;
        let sent =
            fetched.answers.into_iter().try_for_each(|it| wire.send(&Reply::Answer(it), &[]));
        if sent.is_err() || fetched.is_done || wire.has_stirred(0) {
            break;
        }
    }
    Ok(Reply::Done)
}
