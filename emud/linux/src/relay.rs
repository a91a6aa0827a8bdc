//! The `userspace` backend: one thread takes every frame through the model, and others help it to
//! hand receptions over.

mod event_loop;
mod helpers;
mod outbox;

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use emud_host::InterfaceState;
use emud_medium::Medium;
use emud_node::Clock;
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt};
use emud_world::{Fault, InterfaceId, Time};

use self::event_loop::{EventLoop, Parts};
use crate::data_plane::{DataPlane, PlaneStatus, Worker};
use crate::interfaces::largest_mtu;
use crate::namespaces::Namespaces;
use crate::nodes::Nodes;
use crate::pace::Pace;
use crate::writer_thread::ResultsSender;

const THREADS_VARIABLE: &str = "EMUD_RELAY_THREADS";
/// By default there is one for each core, up to the first of these. The user may ask for the second.
const MOST_THREADS: [usize; 2] = [8, 64];

pub(super) struct RelayPlane {
    waiting: Option<Parts>,
    running: Option<Worker<()>>,
    interfaces: Sender<(InterfaceId, InterfaceState)>,
    status: Arc<PlaneStatus>,
}

fn thread_count(pace: Pace) -> Result<usize, Fault> {
    let [most_by_default, most] = MOST_THREADS;
    if pace == Pace::VirtualTime {
        return Ok(1);
    }
    let Some(wanted) = std::env::var_os(THREADS_VARIABLE).filter(|it| !it.is_empty()) else {
        return Ok(std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(most_by_default));
    };
    let wanted = wanted.to_string_lossy();
    wanted.trim().parse().ok().filter(|count| (1..=most).contains(count)).ok_or_else(|| {
        Fault::new(format!("`{wanted}` is not a number from 1 to {most}")).in_file(THREADS_VARIABLE)
    })
}

impl RelayPlane {
    pub(super) fn open(
        Context { plan, handle, .. }: Context<'_>,
        nodes: &mut Nodes<'_>,
        _: &Namespaces,
    ) -> Result<Box<dyn DataPlane>, Error> {
        let threads = thread_count(Pace::of(&plan.scenario))?;
        let mut medium = Medium::new(&plan.scenario);
        medium.count_per_link();
        let status = PlaneStatus::new()?;
        let changes = status.follow(handle);
        let (sender, interfaces) = channel();
        let tap = nodes.hub.open_tap(largest_mtu(&plan.scenario))?;
        let parts = Parts { tap, medium, interfaces, changes, handle: handle.clone(), threads };
        Ok(Box::new(Self { waiting: Some(parts), running: None, interfaces: sender, status }))
    }
}

impl DataPlane for RelayPlane {
    fn prepare(&mut self, _: &Interrupt) -> Result<bool, Error> {
        if let Some(Parts { medium, changes, .. }) = &mut self.waiting {
            medium.schedule(&changes.take());
            while medium.poll(Time::ZERO).is_some() {}
        }
        Ok(true)
    }

    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some(parts) = self.waiting.take() else { return Ok(()) };
        let work = move |status: &PlaneStatus| {
            let relay = EventLoop::new(parts, clock, results, status)
                .map_err(Error::trying("start a thread"))?;
            relay.run(end).map_err(Error::trying("relay frames"))
        };
        self.running = Some(Worker::start("emud-relay", &self.status, work)?);
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn follow_interface(&mut self, interface: InterfaceId, state: InterfaceState) {
        _ = self.interfaces.send((interface, state));
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        self.running.take().map_or(Ok(()), Worker::finish)
    }
}
