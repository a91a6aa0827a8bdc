//! What can be done to a run while it goes on.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use emud_host::services::Protocol;
use emud_host::{Exit, ProcessId, UserProgram};
use emud_report::{Evidence, files};
use emud_runner::status::{Error, Status};
use emud_runner::{Applied, Request, RunHandle, program};
use emud_scenario::services::{Port, Transport};
use emud_scenario::{LiveEvent, NodeState, Secrets};
use emud_world::{Fault, NodeId, Time};
use nix::sys::signal::Signal;

use crate::address;
use crate::messages::{Ask, Description, Exec, InterfaceReport};

/// What faults in an event name as their file.
const SOURCE: &str = "event";

/// A run, with the name and the page by which it is known outside.
pub struct LiveRun {
    /// The run itself.
    pub handle: Arc<RunHandle>,
    name: String,
    url: Option<String>,
    is_strict: bool,
    /// Whether its results are complete, so that no more answers can come.
    is_over: AtomicBool,
    /// The part of the page's scene that changes only when a node is added.
    pub(crate) scene: Mutex<Evidence>,
}

/// A program that has been started in a node.
pub struct Process<'a> {
    run: &'a LiveRun,
    id: ProcessId,
    exit: Receiver<Exit>,
}

impl Process<'_> {
    /// How it has ended, if it does within this time.
    pub fn wait(&self, patience: Duration) -> Option<Exit> {
        match self.exit.recv_timeout(patience) {
            Ok(exit) => Some(exit),
            Err(RecvTimeoutError::Disconnected) => Some(Exit::Signal(nix::libc::SIGKILL)),
            Err(RecvTimeoutError::Timeout) => None,
        }
    }

    /// Sends a signal to its process group.
    pub fn signal(&self, signal: Signal) {
        self.run.handle.request(Request::Signal(self.id, signal));
    }
}

impl LiveRun {
    /// `is_strict` says whether it was started with `--strict`.
    pub fn new(handle: Arc<RunHandle>, name: String, url: Option<String>, is_strict: bool) -> Self {
        Self {
            handle,
            name,
            url,
            is_strict,
            is_over: AtomicBool::new(false),
            scene: Mutex::default(),
        }
    }

    /// The run, without its nodes.
    pub fn describe(&self) -> Description {
        let scenario = &self.handle.plan.scenario;
        Description {
            name: self.name.clone(),
            scenario: scenario.name.clone(),
            backend: self.handle.backend.name().into(),
            state: self.handle.phase().name().into(),
            nodes: scenario.node_count(),
            time: self.handle.now().seconds(),
            duration: (scenario.stop < Time::NEVER).then(|| scenario.stop.seconds()),
            pid: std::process::id(),
            socket: address::socket_name(&self.name),
            folder: self.handle.folder.to_string_lossy().into(),
            directory: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
            url: self.url.clone(),
            strict: self.is_strict,
            members: Vec::new(),
        }
    }

    /// Reads an event, or a list of them.
    pub(crate) fn parse(&self, text: &str) -> Vec<Result<LiveEvent, Fault>> {
        self.parse_list(text).unwrap_or_else(|| vec![self.parse_one(text)])
    }

    pub(crate) fn parse_list(&self, text: &str) -> Option<Vec<Result<LiveEvent, Fault>>> {
        // Most texts are no lists, and need not be read twice to find that out.
        let may_be_list =
            text.trim_start_matches('\u{feff}').trim_start().starts_with(['[', '-', '#']);
        let check = |scenario: &_, node, at| self.handle.check_addition(scenario, node, at);
        may_be_list
            .then(|| LiveEvent::parse_list(&self.handle.plan.scenario, SOURCE, text, &check))?
    }

    /// Reads one event.
    pub fn parse_one(&self, text: &str) -> Result<LiveEvent, Fault> {
        let check = |scenario: &_, node, at| self.handle.check_addition(scenario, node, at);
        LiveEvent::parse_checked(&self.handle.plan.scenario, SOURCE, text, &check)
    }

    /// Applies events together, and returns once they hold. A faulty one does not stop the rest.
    pub fn apply_all(&self, events: Vec<Result<LiveEvent, Fault>>) -> Vec<Result<Applied, Fault>> {
        let outcomes = self.handle.submit(events);
        self.handle.await_events();
        outcomes
    }

    /// The same for one.
    pub fn apply(&self, text: &str) -> Result<Applied, Fault> {
        self.apply_all(vec![self.parse_one(text)]).pop().ok_or_else(RunHandle::ending)?
    }

    /// Puts a query to a node, and returns its id.
    pub fn ask(&self, Ask { node, protocol, text }: &Ask) -> Result<String, Fault> {
        let event = serde_json::json!({"node": node, "ask": {protocol: text}});
        let applied = self.apply(&event.to_string()).map_err(Fault::unplaced)?;
        applied.id.ok_or_else(RunHandle::ending)
    }

    /// Starts a program in a node, with these as its standard output, input and error.
    pub fn exec(&self, order: Exec, streams: Vec<OwnedFd>) -> Result<Process<'_>, Error> {
        let Exec { node, arguments, directory, mut environment, has_terminal } = order;
        let node = self.local_node(&node, |state| state == NodeState::Running)?;
        let own = environment.iter().rfind(|(name, _)| name == "PATH");
        let path = emud_host::with_admin_tools(own.map(|(_, path)| path.clone()));
        environment.push(("PATH".into(), path.clone()));
        // What a node has in its image is known only to the node.
        let has_image = self.handle.plan.scenario.group_of(node).image.is_some();
        if !has_image
            && let Some(name) = arguments.first().and_then(|name| name.to_str())
            && let Err(fault) = program::find(name, Path::new(&directory), &path)
        {
            return Err(Error::Relayed(Status::NotFound, fault.to_string()));
        }
        let lacks_directory = !has_image && !Path::new(&directory).is_dir();
        let no_directory = Fault::new(format!("there is no folder `{}`", directory.display()));
        let program = UserProgram {
            arguments,
            directory,
            environment,
            has_terminal,
            ..UserProgram::default()
        };
        let (started, process) = channel();
        let (ended, exit) = channel();
        self.handle.request(Request::Exec { node, program, streams, started, ended });
        // A folder that the host lacks may still be among the node's private ones.
        let id = process.recv().map_err(|_| RunHandle::ending())?;
        let id = id.map_err(|error| if lacks_directory { no_directory.into() } else { error })?;
        Ok(Process { run: self, id, exit })
    }

    /// Opens a packet socket in a node, and lists the interfaces that the scenario gives it.
    pub(crate) fn tap(&self, node: &str) -> Result<(OwnedFd, Vec<InterfaceReport>), Error> {
        let node = self.local_node(node, |state| state != NodeState::Away)?;
        let (opened, socket) = channel();
        self.handle.request(Request::Tap(node, opened));
        Ok((
            socket.recv().map_err(|_| RunHandle::ending())??,
            InterfaceReport::all_of(&self.handle.plan.scenario, node),
        ))
    }

    /// Whether a program in a node listens on a port. None does in a node that is not present.
    pub(crate) fn listens(&self, node: &str, port: Port) -> Result<bool, Error> {
        let id = self.local_node(node, |_| true)?;
        if self.local_node(node, |state| state != NodeState::Away).is_err() {
            return Ok(false);
        }
        let (opened, sockets) = channel();
        self.handle.request(Request::Sockets(id, opened));
        let sockets = sockets.recv().map_err(|_| RunHandle::ending())??;
        let protocol = if port.transport == Transport::Tcp { Protocol::Tcp } else { Protocol::Udp };
        let listeners = sockets.listeners(protocol, port.number);
        Ok(!listeners.map_err(Error::trying("look at a node's sockets"))?.is_empty())
    }

    /// A node that is on this machine, and in a state that fits.
    fn local_node(&self, name: &str, fits: fn(NodeState) -> bool) -> Result<NodeId, Fault> {
        self.handle.live_clock()?;
        let plan = &self.handle.plan;
        let node = plan.scenario.node(plan.scenario.find(name)?);
        if !plan.site.runs(node) || node.attachment.is_foreign_device() {
            return Err(Fault::new(format!("`{name}` is on another machine")));
        }
        let (state, at) = self
            .handle
            .inspect(|engine, at| (engine.planner().conditions().state().node(node.id), at));
        if !fits(state) {
            return Err(Fault::new(format!("`{name}` is {}", state.name())));
        }
        // The engine is a little ahead, so the node may be only about to get into that state.
        self.handle.await_done(at);
        Ok(node.id)
    }

    /// A node's log.
    pub fn log(&self, node: &str) -> PathBuf {
        self.handle.folder.join(files::log(node))
    }

    /// Those of the scenario, and of the live events so far.
    pub(crate) fn secrets(&self) -> Secrets {
        self.handle.inspect(|engine, _| engine.secrets().clone())
    }

    /// Says that its results are complete.
    pub fn finish(&self) {
        self.is_over.store(true, Relaxed);
    }

    /// Whether they are.
    pub fn is_over(&self) -> bool {
        self.is_over.load(Relaxed)
    }
}
