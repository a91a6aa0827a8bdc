//! The run's end of a live command.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use emud_runner::status::{Error, Status};
use emud_runner::{Applied, Phase, QueryEnd};
use emud_world::Fault;
use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::net::UnixStream;
use tokio::task::spawn_blocking;

use crate::messages::{Ask, Connection, Exec, Line, Reply, Request};
use crate::{LiveRun, address, queries};

/// How often a wait looks whether the command is still connected.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long the rest of a request may take to come, once its first byte has.
const PATIENCE: Duration = Duration::from_secs(10);

/// Answers requests until the command or the run is gone. Between requests it needs no thread.
pub(crate) async fn serve(run: Arc<LiveRun>, mut stream: UnixStream) -> io::Result<()> {
    if !address::is_own(&stream) {
        return Ok(());
    }
    loop {
        stream.readable().await?;
        // Descriptors come with a request, and tokio's sockets cannot take those.
        let blocking = stream.into_std()?;
        let run = run.clone();
        let work = move || {
            blocking.set_nonblocking(false)?;
            blocking.set_read_timeout(Some(PATIENCE))?;
            let mut connection = Connection::new(blocking);
            answer(&run, &mut connection)?;
            let socket = connection.0.0;
            socket.set_nonblocking(true).map(|()| socket)
        };
        stream = UnixStream::from_std(spawn_blocking(work).await??)?;
    }
}

fn answer(run: &LiveRun, connection: &mut Connection) -> io::Result<()> {
    let refusal = |error: Error| Reply::Refused(error.status(), error.to_string());
    let (request, attached) = connection.receive().inspect_err(|_| {
        let cause = "the run is of another release, and does not know this request";
        _ = connection.send(&refusal(Error::Broke(cause.into())), &[]);
    })?;
    let reply = match request {
        Request::Describe => {
            let mut description = run.describe();
            description.members = run.members();
            Ok(Reply::Description(description))
        }
        Request::Down => {
            // The reply goes first, since a run that is still starting may be gone at once.
            let sent = connection.send(&Reply::Done, &[]);
            run.handle.bring_down();
            return sent;
        }
        Request::Interrupt => {
            // To a run that is ending, it would be a second Ctrl-C, which skips its nodes' last words.
            if run.handle.phase() != Phase::Ending {
                run.handle.interrupt().raise();
            }
            Ok(Reply::Done)
        }
        Request::Wait => Ok(Reply::Done),
        Request::Time => require_running(run).map(|()| value(run.handle.now().seconds())),
        Request::Positions(group) => {
            run.positions(group.as_deref()).map(value).map_err(Error::from)
        }
        Request::Node(name) => run.node(&name).map(value).map_err(Error::from),
        Request::Listens(node, port) => listens(run, &node, &port),
        Request::Logs(names) => logs(run, names),
        Request::Exec(order) => exec(run, connection, order, attached),
        // Its program has ended meanwhile.
        Request::Signal(_) => return Ok(()),
        Request::Ask(query) => ask(run, connection, &query),
        Request::Stop(id) => stop(run, &id),
        Request::Event(text) => events(run, &text),
        Request::Lines(lines) => submit_lines(run, &lines),
        Request::AwaitEvents => {
            run.handle.await_events();
            Ok(Reply::Done)
        }
        Request::Link([a, b], network) => {
            run.links_between([&a, &b], network.as_deref()).map(Reply::Link).map_err(Error::from)
        }
        Request::Capture(node) => match run.tap(&node) {
            Ok((socket, interfaces)) => {
                return connection.send(&Reply::Interfaces(interfaces), &[socket.as_fd()]);
            }
            Err(error) => Err(error),
        },
    };
    let is_refused = match &reply {
        Ok(Reply::Events(outcomes)) => outcomes.iter().any(Result::is_err),
        reply => reply.is_err(),
    };
    // That the run is ending is no fault of a request's.
    if is_refused && run.handle.phase() == Phase::Ending {
        return connection.send(&Reply::Ending, &[]);
    }
    connection.send(&reply.unwrap_or_else(refusal), &[])
}

fn value(value: impl Into<Value>) -> Reply {
    Reply::Value(value.into())
}

fn listens(run: &LiveRun, node: &str, port: &str) -> Result<Reply, Error> {
    run.listens(node, port.parse()?).map(value)
}

fn logs(run: &LiveRun, mut names: Vec<String>) -> Result<Reply, Error> {
    let scenario = &run.handle.plan.scenario;
    for name in &names {
        scenario.find(name)?;
    }
    if names.is_empty() {
        names.extend(scenario.all_nodes().map(|node| node.name.clone()));
    }
    Ok(Reply::Logs(names.into_iter().map(|name| (name.clone(), run.log(&name).into())).collect()))
}

fn require_running(run: &LiveRun) -> Result<(), Error> {
    Ok(run.handle.live_clock().map(drop)?)
}

fn events(run: &LiveRun, text: &str) -> Result<Reply, Error> {
    require_running(run)?;
    Ok(outcomes(run, run.apply_all(run.parse(text)), |_, fault| fault.to_string()))
}

fn submit_lines(run: &LiveRun, lines: &[Line]) -> Result<Reply, Error> {
    require_running(run)?;
    let mut numbers = Vec::new();
    let mut events = Vec::new();
    for Line { number, text } in lines {
        events.extend(run.parse(text));
        numbers.resize(events.len(), number);
    }
    let submitted = run.handle.submit(events);
    Ok(outcomes(run, submitted, |index, fault| {
        format!("line {}: {}", numbers[index], fault.unplaced())
    }))
}

/// `describe` is given each fault with its place in the list.
fn outcomes(
    run: &LiveRun,
    outcomes: Vec<Result<Applied, Fault>>,
    describe: impl Fn(usize, Fault) -> String,
) -> Reply {
    let outcome = |(index, outcome): (usize, Result<_, _>)| {
        outcome.map_err(|fault| run.secrets().hide(&describe(index, fault)))
    };
    Reply::Events(outcomes.into_iter().enumerate().map(outcome).collect())
}

/// The caller's, which an image is unlikely to have.
fn shell(run: &LiveRun, order: &Exec) -> Result<OsString, Fault> {
    let scenario = &run.handle.plan.scenario;
    let has_image = scenario.group_of(scenario.find(&order.node)?).image.is_some();
    let own = order.environment.iter().find(|(name, _)| name == "SHELL" && !has_image);
    Ok(own.map_or_else(|| "/bin/sh".into(), |(_, shell)| shell.clone()))
}

fn exec(
    run: &LiveRun,
    connection: &mut Connection,
    mut order: Exec,
    streams: Vec<OwnedFd>,
) -> Result<Reply, Error> {
    if order.arguments.is_empty() {
        order.arguments.push(shell(run, &order)?);
    }
    let process = run.exec(order, streams)?;
    // A command that is gone is noticed below.
    _ = connection.send(&Reply::Started, &[]);
    loop {
        if let Some(exit) = process.wait(POLL_INTERVAL) {
            return Ok(Reply::Exited(exit));
        }
        if !connection.is_readable(0) {
            continue;
        }
        let Ok((Request::Signal(number), _)) = connection.receive() else {
            process.signal(Signal::SIGHUP);
            return Ok(Reply::Refused(Status::Interrupted, "it was hung up on".into()));
        };
        if let Ok(signal) = Signal::try_from(number) {
            process.signal(signal);
        }
    }
}

/// A query that has ended, or that ends by itself, needs nothing.
fn stop(run: &LiveRun, id: &str) -> Result<Reply, Error> {
    if run.handle.answers.queries().iter().any(|query| query.id == id && query.stop().is_some()) {
        queries::stop(run, id)?;
    }
    Ok(Reply::Done)
}

fn ask(run: &LiveRun, connection: &mut Connection, query: &Ask) -> Result<Reply, Error> {
    let id = run.ask(query)?;
    // A command that is gone is noticed below.
    _ = connection.send(&Reply::Asked(id.clone()), &[]);
    let mut from = 0;
    loop {
        let was_over = run.is_over();
        let Some(fetched) = run.handle.answers.fetch(&id, from, POLL_INTERVAL) else { break };
        from = fetched.next;
        let mut answers = fetched.answers.into_iter();
        let sent = answers.try_for_each(|answer| connection.send(&Reply::Answer(answer), &[]));
        match fetched.end {
            Some(QueryEnd::Stopped) => return Ok(Reply::Stopped),
            Some(QueryEnd::Lost(cause)) => {
                let cause = format!("{id} has ended: {}", queries::loss(cause));
                return Err(Error::Relayed(Status::Failed, cause));
            }
            _ => {}
        }
        if sent.is_err() || fetched.is_done || was_over || connection.is_readable(0) {
            break;
        }
    }
    Ok(Reply::Done)
}
