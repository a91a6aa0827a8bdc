//! `emud doctor`: what this host can do, found out by doing it.

mod images;

use std::net::Ipv6Addr;
use std::time::{Duration, Instant};

use emud_host::program::{NameFiles, Names};
use emud_host::{
    Addressing, Demand, HostError, Hub, Impairment, KernelModule, MAX_MTU, NodeStack, Peer, Queue,
    Resource, Shaping, Tap, Veth,
};
use emud_runner::machine;
use emud_runner::status::{Error, Status};
use emud_virtual::kernel::Kernel;
use emud_world::{NodeId, Seed};

use crate::terminal;

/// The size of `manhattan.yaml`.
const CITY: Demand = Demand {
    nodes: 893,
    protocol_nodes: 893,
    program_nodes: 0,
    programs: 0,
    traffic_sockets: 0,
    cards: 0,
};
const NODE: NodeId = NodeId(0);
const ASKER: NodeId = NodeId(1);
const PATIENCE: Duration = Duration::from_secs(10);

const STACK: NodeStack = NodeStack { ordinary: true, forwards: true, ipv6: false, group: None };

/// Prints a row for each finding, and remembers whether a run could be made.
struct Findings {
    status: Status,
    /// Whether a run can do without what is being tried now.
    is_optional: bool,
}

impl Findings {
    /// Returns whether the kernel has them all.
    fn modules(
        &mut self,
        probed: &[(KernelModule, Option<HostError>)],
        needs: &[KernelModule],
    ) -> Result<bool, Error> {
        let mut has_all = true;
        for (need, lack) in probed.iter().filter(|(need, _)| needs.contains(need)) {
            let (module, purpose) = need.describe();
            has_all &=
                self.row(module, lack.clone().map_or(Ok(((), purpose.into())), Err))?.is_some();
        }
        Ok(has_all)
    }

    fn row<T>(
        &mut self,
        what: &str,
        outcome: Result<(T, String), HostError>,
    ) -> Result<Option<T>, Error> {
        match outcome {
            Ok((found, detail)) => {
                terminal::print(format_args!("ok       {what:<20} {detail}")).map(|()| Some(found))
            }
            Err(HostError { cause, remedy }) => {
                let word = if self.is_optional { "absent" } else { "lacking" };
                self.status = if self.is_optional { self.status } else { Status::Broke };
                let remedy =
                    remedy.map(|remedy| format!("\n{:30}help: {remedy}", "")).unwrap_or_default();
                terminal::print(format_args!("{word:<8} {what:<20} {cause}{remedy}")).map(|()| None)
            }
        }
    }
}

pub(crate) fn doctor() -> Result<Status, Error> {
    emud_host::raise_descriptor_limit();
    let host = machine::describe();
    terminal::print(format_args!(
        "{}, {} of {}\n",
        host.kernel,
        terminal::counted(host.cores, "core"),
        host.cpu
    ))?;
    let mut findings = Findings { status: Status::Success, is_optional: false };
    let hub = try_a_run(&mut findings)?;
    if hub.is_none() {
        terminal::print("untried  the later steps of a run, which need that one")?;
    }
    terminal::print(format_args!("\nRoom for the {} nodes of manhattan.yaml:", CITY.nodes))?;
    for resource in Resource::ALL {
        findings.row(resource.name(), resource.check(CITY).map(|figures| ((), figures)))?;
    }
    findings.is_optional = true;
    if let Some(mut hub) = hub {
        let probed = hub.probe()?;
        terminal::print("\nFor the netem backend, without which `auto` takes userspace:")?;
        if findings.modules(&probed, &KernelModule::NETEM)? {
            let detail = "a frame crossed a link".into();
            findings.row("netem backend", try_netem().map(|()| ((), detail)))?;
        }
        terminal::print("\nFor images, and programs that change their user:")?;
        images::try_all(&mut findings)?;
        terminal::print("\nFor real cards:")?;
        findings.modules(&probed, &[KernelModule::Gates])?;
        try_radios(&mut findings)?;
    }
    terminal::print("\nFor programs in virtual time, which needs none of the above:")?;
    let guest = Kernel::find().and_then(|kernel| {
        emud_virtual::try_out(&kernel)?;
        Ok(((), format!("Linux {} started as a guest", kernel.release)))
    });
    findings.row("virtual backend", guest)?;
    Ok(findings.status)
}

fn try_radios(findings: &mut Findings) -> Result<(), Error> {
    findings.row(
        "rights",
        emud_host::may_borrow_cards().map(|()| ((), "cards can be moved into nodes".into())),
    )?;
    let radios = emud_host::radios().and_then(|radios| match radios.len() {
        0 => Err(HostError::new(
            "there is no Wi-Fi card",
            "plug one in; docs/radios.md lists some that work",
        )),
        count => Ok((radios, terminal::counted(count, "card"))),
    });
    for radio in findings.row("Wi-Fi", radios)?.unwrap_or_default() {
        let fit = radio.check_alone().map(|()| ((), "does ad-hoc mode, and is not blocked".into()));
        findings.row(&emud_world::printable(&radio.name), fit)?;
    }
    Ok(())
}

/// A node's one interface, as on the default network.
fn veth(node: NodeId, shaping: Option<Shaping>) -> Veth {
    let id = node.first_interface();
    let own = Peer { interface: id, address: node.address(), address6: Ipv6Addr::UNSPECIFIED };
    let addressing =
        Some(Addressing { own, prefix_length: 16, is_first: true, routes: Vec::new() });
    Veth { id, name: "wlan0".into(), mtu: MAX_MTU, most_mtu: MAX_MTU, addressing, shaping }
}

/// Has one node's kernel answer another across a netem link.
fn try_netem() -> Result<(), HostError> {
    let mut hub = emud_linux::roles::start_hub()?;
    let mut tap = hub.open_tap(MAX_MTU)?;
    let mut receptions = hub.open_reception_tap()?;
    let queue = Queue { bytes_per_second: 1 << 20, frames: 10 };
    let shaping = Shaping { queue, links: None, port: None, overhears: false };
    for node in [NODE, ASKER] {
        hub.add_node(node, STACK, vec![veth(node, Some(shaping.clone()))])?;
    }
    let mut netem = hub.open_netem_links(Seed(1))?;
    let link = Impairment {
        delay: Duration::from_millis(1),
        jitter: Duration::ZERO,
        loss: 0.0,
        bursts: None,
    };
    netem.set(NODE.first_interface(), ASKER.first_interface(), Some(link));
    netem.flush()?;
    hub.settle(2)?;
    echo(&mut tap)?;
    await_frame(|| {
        let mut crossed = false;
        while receptions.receive(|receiver, _| crossed |= receiver == ASKER.first_interface()) {}
        crossed
    })
}

/// Goes through a run's steps with one node. A host may allow the first and forbid the next.
fn try_a_run(findings: &mut Findings) -> Result<Option<Hub>, Error> {
    let how = if nix::unistd::geteuid().is_root() {
        "as root"
    } else {
        "without root, in a user namespace"
    };
    let Some(mut hub) =
        findings.row("namespaces", emud_linux::roles::start_hub().map(|hub| (hub, how.into())))?
    else {
        return Ok(None);
    };
    let added = hub.add_node(NODE, STACK, vec![veth(NODE, None)]);
    if findings
        .row("veth", added.map(|()| ((), "made over netlink, with offload off".into())))?
        .is_none()
    {
        return Ok(None);
    }
    let names = Some(Names { id: 0, files: Some(NameFiles::default()) });
    let isolated = hub.isolate(NODE, emud_host::Isolation { names, ..Default::default() });
    findings.row(
        "isolation",
        isolated.map(|_| {
            ((), "programs get PID and IPC namespaces, a /dev/shm and an /etc/hosts".into())
        }),
    )?;
    let echoed = hub.open_tap(MAX_MTU).and_then(|mut tap| echo(&mut tap));
    findings.row(
        "userspace backend",
        echoed.map(|()| ((), "a frame went to a node, and its reply came back".into())),
    )?;
    Ok(Some(hub))
}

/// Asks the node for its Ethernet address by ARP, which its kernel answers.
fn echo(tap: &mut Tap) -> Result<(), HostError> {
    const ARP_REQUEST: [u8; 10] = [0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, 1];
    let from = ASKER.address().octets();
    let to = NODE.address().octets();
    let mac = ASKER.first_interface().mac();
    let frame = [&[0xff; 6][..], &mac, &ARP_REQUEST, &mac, &from, &[0; 6], &to].concat();
    tap.outlet()
        .deliver([(NODE.first_interface(), &frame[..])])
        .map_err(|error| HostError::from_io(error, "hand a frame to a node"))?;
    await_frame(|| {
        let mut answered = false;
        while tap.receive(|_, _, reply| answered |= reply.starts_with(&mac)) {}
        answered
    })
}

fn await_frame(mut has_come: impl FnMut() -> bool) -> Result<(), HostError> {
    let began = Instant::now();
    while !has_come() {
        if began.elapsed() > PATIENCE {
            let remedy = "use a Linux kernel, not a sandbox that imitates one";
            return Err(HostError::new("a node's answer to a frame never came", remedy));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
