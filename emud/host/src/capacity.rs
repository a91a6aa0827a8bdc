//! Whether the host has room for a run, asked before anything is created.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::resource::{Resource as Limit, getrlimit, setrlimit};

use crate::HostError;
use crate::error::{MORE_DESCRIPTORS, MORE_MEMORY, MORE_PROCESSES};
use crate::memory::kilobytes_line;

const MIB: u64 = 1 << 20;
/// The kernel's memory for a namespace and its veth.
const NAMESPACE_BYTES: u64 = 350 << 10;
/// The least that a small process takes, with its page tables.
const PROCESS_BYTES: u64 = 450 << 10;
/// For the results, the sockets that do not grow with the run, and a few live commands.
const SPARE_DESCRIPTORS: u64 = 40;
/// Its lock, its ring, and a handle and two netlink sockets for each of its two namespaces.
const CARD_DESCRIPTORS: u64 = 8;
/// The hub's processes and the controller's threads, with the relay's helpers.
const SPARE_THREADS: u64 = 12 + 7;
const CONTROLLER_BYTES: u64 = 64 * MIB;
/// The controller's threads each reserve far more addresses than they use.
const CONTROLLER_ADDRESSES: u64 = 512 * MIB;

/// Lifts the soft limit on open files, which is 1,024 in most shells, to the hard one.
pub fn raise_descriptor_limit() {
    if let Ok((_, hard)) = getrlimit(Limit::RLIMIT_NOFILE) {
        _ = setrlimit(Limit::RLIMIT_NOFILE, hard, hard);
    }
}

/// The size of a run.
#[derive(Debug, Clone, Copy, Default)]
pub struct Demand {
    /// Network namespaces.
    pub nodes: u64,
    /// Those that run protocols.
    pub protocol_nodes: u64,
    /// Those that run users' programs.
    pub program_nodes: u64,
    /// Those programs, and the processes that serve nodes from outside.
    pub programs: u64,
    /// The controller's sockets for `traffic`, ports, uplinks and receivers.
    pub traffic_sockets: u64,
    /// Real cards.
    pub cards: u64,
}

impl Demand {
    /// A node with programs has a process 1 beside them.
    fn processes(self) -> u64 {
        self.protocol_nodes + self.program_nodes + self.programs
    }

    /// The limit holds for each process, so the one that needs most decides.
    fn descriptors(self) -> u64 {
        // A program's output takes a pipe and its log.
        let hub = self.nodes + 2 * self.programs + self.cards;
        let controller = self.protocol_nodes + self.traffic_sockets + CARD_DESCRIPTORS * self.cards;
        hub.max(controller) + SPARE_DESCRIPTORS
    }
}

/// Something of which a run needs a certain amount.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// Open files in one process.
    Descriptors,
    /// Memory.
    Memory,
    /// Virtual addresses in one process.
    AddressSpace,
    /// Processes.
    Processes,
    /// Network namespaces.
    Namespaces,
}

impl Resource {
    /// Every resource.
    pub const ALL: [Self; 5] =
        [Self::Descriptors, Self::Memory, Self::AddressSpace, Self::Processes, Self::Namespaces];

    /// What people call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Descriptors => "file descriptors",
            Self::Memory => "memory",
            Self::AddressSpace => "address space",
            Self::Processes => "processes",
            Self::Namespaces => "network namespaces",
        }
    }

    /// Says how much is needed and how much there is; as an error, if that is too little.
    pub fn check(self, demand: Demand) -> Result<String, HostError> {
        let limit = |limit| {
            let (soft, _) = getrlimit(limit).ok()?;
            #[allow(clippy::useless_conversion, reason = "a limit has 32 bits on some machines")]
            (soft != libc::RLIM_INFINITY).then_some(u64::from(soft))
        };
        let (needed, available, remedy) = match self {
            Self::Descriptors => {
                (demand.descriptors(), limit(Limit::RLIMIT_NOFILE), MORE_DESCRIPTORS)
            }
            Self::Memory => {
                let needed = CONTROLLER_BYTES
                    + demand.nodes * NAMESPACE_BYTES
                    + demand.processes() * PROCESS_BYTES;
                let free = kilobytes_line(Path::new("/proc/meminfo"), "MemAvailable:");
                let available = cgroups("memory").filter_map(memory_room).chain(free).min();
                (needed, available, MORE_MEMORY)
            }
            Self::AddressSpace => (
                CONTROLLER_ADDRESSES,
                limit(Limit::RLIMIT_AS),
                "lift the limit on memory: `ulimit -v unlimited`",
            ),
            Self::Processes => {
                let own = limit(Limit::RLIMIT_NPROC).filter(|_| !nix::unistd::geteuid().is_root());
                let room = |group: PathBuf| {
                    let most = number(group.join("pids.max"))?;
                    let current = number(group.join("pids.current"))?;
                    Some(most.saturating_sub(current))
                };
                let limits = [own, number("/proc/sys/kernel/pid_max")].into_iter().flatten();
                let available = limits.chain(cgroups("pids").filter_map(room)).min();
                (demand.processes() + SPARE_THREADS, available, MORE_PROCESSES)
            }
            Self::Namespaces => (
                demand.nodes + 1,
                number("/proc/sys/user/max_net_namespaces"),
                "raise the limit: `sudo sysctl -w user.max_net_namespaces=65536`",
            ),
        };
        let amount = |amount: u64| match self {
            Self::Memory | Self::AddressSpace => format!("{} MiB", amount / MIB),
            _ => amount.to_string(),
        };
        let figures = format!(
            "{} needed, {} available",
            amount(needed),
            available.map_or("any amount".into(), amount)
        );
        if available.is_none_or(|available| available >= needed) {
            return Ok(figures);
        }
        let cause = format!("not enough {} for {} nodes: {figures}", self.name(), demand.nodes);
        Err(HostError { cause, remedy: Some(remedy.into()) })
    }
}

fn number(file: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// The folders of the control groups that limit this process, in either version's layout.
fn cgroups(controller: &str) -> impl Iterator<Item = PathBuf> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut folders = Vec::new();
    for line in memberships.lines() {
        if let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..]
            && (controllers.is_empty() || controllers == controller)
        {
            let root = Path::new("/sys/fs/cgroup").join(controllers);
            folders.extend(
                Path::new(path.trim_start_matches('/')).ancestors().map(|group| root.join(group)),
            );
        }
    }
    folders.into_iter()
}

/// What a control group has left, counting its file cache as free.
fn memory_room(group: PathBuf) -> Option<u64> {
    let limit =
        number(group.join("memory.max")).or_else(|| number(group.join("memory.limit_in_bytes")))?;
    let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
    let used = statistics
        .lines()
        .find_map(|line| line.strip_prefix("anon ").or(line.strip_prefix("total_rss ")));
    Some(limit.saturating_sub(used.and_then(|bytes| bytes.parse().ok()).unwrap_or(0)))
}
