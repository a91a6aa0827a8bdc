//! The virtual machine, which each test has to itself.

use std::ops::Deref;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::desk::{Desk, NOBODY, wait_until};

const PROGRAMS: &str = "/usr/local/bin";
/// Everything that a test may have added.
const TIDY: &str = "echo /sbin/modprobe >/proc/sys/kernel/modprobe; modprobe -r mac80211_hwsim
    for space in $(ip netns list | cut -d' ' -f1); do ip netns delete $space; done
    for link in $(ls /sys/class/net); do [ $link = lo ] || ip link delete $link; done
    rm -rf /run/emud-cards";

pub(crate) struct Guest {
    desk: Desk,
    _turn: MutexGuard<'static, ()>,
}

impl Guest {
    pub(crate) fn as_root() -> Self {
        Self::new(None)
    }

    pub(crate) fn as_user() -> Self {
        Self::new(Some(NOBODY))
    }

    /// As root, with the cards wlan0, wlan1 and so on.
    pub(crate) fn with_radios(count: u32) -> Self {
        let guest = Self::as_root();
        guest.sh(&format!("modprobe mac80211_hwsim radios={count}"));
        guest
    }

    fn new(user: Option<u32>) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        static INSTALLED: Once = Once::new();
        assert!(std::env::var_os("EMUD_IN_VM").is_some(), "run these with `scripts/test kernel`");
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        INSTALLED.call_once(install);
        Desk::new().shell(TIDY);
        Self { desk: Desk::of(Path::new(PROGRAMS).join("emud"), user), _turn }
    }

    /// Runs a script that has to succeed, and returns its output.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        self.shell(&format!("set -e\n{script}")).exits(0).stdout().trim().into()
    }

    pub(crate) fn phy_of(&self, interface: &str) -> String {
        self.sh(&format!("cat /sys/class/net/{interface}/phy80211/name"))
    }

    /// Plays a scenario until each of `senders` has printed `done`.
    pub(crate) fn play(&self, scenario: &str, senders: &[&str]) -> crate::desk::Ran {
        let run = self.start(scenario);
        senders.iter().for_each(|name| self.wait_for(&format!("out/logs/{name}.log"), "done"));
        run.interrupt()
    }

    /// That of the run in `out`, in seconds since 1970.
    pub(crate) fn time_zero(&self) -> f64 {
        let zero = &self.json("out/evidence.json")["tally"]["epoch"];
        zero["secs"].as_f64().unwrap() + zero["nanos"].as_f64().unwrap() / 1e9
    }

    /// What `rig listen` or `rig sniff` printed in a node.
    pub(crate) fn heard(&self, node: &str) -> Vec<Datagram> {
        let zero = self.time_zero();
        let read = |line: &str| {
            let [from, number, sent, came] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let sent = sent.parse::<f64>().ok()?;
            let came = came.parse::<f64>().ok()?;
            Some(Datagram {
                from: from.into(),
                number: number.parse().ok()?,
                sent: sent - zero,
                took: came - sent,
            })
        };
        self.read(&format!("out/logs/{node}.log")).lines().filter_map(read).collect()
    }

    /// Each captured frame of the run in `out`, with its sender and its time of day.
    pub(crate) fn capture(&self) -> Vec<(u32, f64, Vec<u8>)> {
        let file = std::fs::File::open(self.path("out/capture.pcapng")).unwrap();
        let mut reader = pcap_file::pcapng::PcapNgReader::new(file).unwrap();
        let mut frames = Vec::new();
        while let Some(block) = reader.next_block() {
            if let pcap_file::pcapng::Block::EnhancedPacket(frame) = block.unwrap().0 {
                frames.push((frame.interface_id, frame.timestamp.as_secs_f64(), frame.data.into()));
            }
        }
        frames
    }

    /// Waits until no process of a killed run is left.
    pub(crate) fn await_silence(&self) {
        wait_until("every process is gone", || self.processes().is_empty());
    }
}

impl Deref for Guest {
    type Target = Desk;
    fn deref(&self) -> &Desk {
        &self.desk
    }
}

/// While the guest waits for a file from outside, its clock runs ahead. So everything that a run
/// will start or load is fetched first.
fn install() {
    let built = Path::new(env!("CARGO_BIN_EXE_emud")).parent().unwrap();
    for program in ["emud", "emud-node", "examples/rig"].map(|name| built.join(name)) {
        std::fs::copy(&program, Path::new(PROGRAMS).join(program.file_name().unwrap())).unwrap();
    }
    // Listings are never cached, and every run would list the time zones.
    Desk::new()
        .shell("[ ! -d /usr/share/zoneinfo ] || mount -t tmpfs none /usr/share/zoneinfo")
        .exits(0);
    let warm_up =
        "emud doctor; sleep 0; ping -c 1 localhost; ip link; iw dev; tc qdisc; getent hosts x
        rig send localhost 1 0 99; cp /dev/null x; date; emud up hello --duration 1s
        mount -t debugfs debugfs /sys/kernel/debug";
    Desk::new().shell(warm_up).exits(0);
}

/// Times are in seconds.
#[derive(Debug)]
pub(crate) struct Datagram {
    pub(crate) from: String,
    pub(crate) number: u32,
    /// From time 0.
    pub(crate) sent: f64,
    pub(crate) took: f64,
}

/// A command that does something once these nodes listen, and then leaves time for it to arrive.
pub(crate) fn once(listeners: &[&str], script: &str) -> String {
    let ready: Vec<_> = listeners.iter().map(|name| format!("[ -e {name}.ready ]")).collect();
    format!(
        "command: 'until {}; do sleep 0.05; done; {script}; sleep 1; echo done'",
        ready.join(" && ")
    )
}
