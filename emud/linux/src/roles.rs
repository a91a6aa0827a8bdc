//! The hub, the nodes and what unpacks images are this same executable, started again with an
//! argument that says which.

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use emud_runner::protocols;
use emud_runner::status::Error;
use emud_world::Fault;

pub(crate) const NODE: &str = "node";
const HUB: &str = "hub";
const UNPACKER: &str = "unpacker";

static HAS_SEEN_MAIN: AtomicBool = AtomicBool::new(false);

/// Where a process looks at its first argument.
#[derive(Clone, Copy)]
pub enum EntryPoint {
    /// First thing in `main`, once the program's own protocols are known.
    Main,
    /// Before `main`, for a program that never does so there, as a test cannot.
    BeforeMain,
}

impl EntryPoint {
    /// The one at which this program's children will look.
    pub fn of_children() -> Self {
        if HAS_SEEN_MAIN.load(Relaxed) { Self::Main } else { Self::BeforeMain }
    }

    /// The first argument of a process that is to have this role.
    pub fn argument(self, role: &str) -> String {
        match self {
            Self::Main => role.into(),
            Self::BeforeMain => format!("--as-emud-{role}"),
        }
    }

    /// Whether this process was started in a role.
    pub fn is_as(self, role: &str) -> bool {
        std::env::args_os().nth(1).is_some_and(|argument| argument == *self.argument(role))
    }

    /// Does the whole work of a hub, a node or an unpacker, if this process was started as one.
    pub fn serve(self) -> Option<Result<(), Error>> {
        if let Self::Main = self {
            HAS_SEEN_MAIN.store(true, Relaxed);
        }
        let role: fn() -> io::Result<()> = if self.is_as(NODE) {
            || emud_node::run(protocols::known())
        } else if self.is_as(HUB) {
            emud_host::serve
        } else if self.is_as(UNPACKER) {
            emud_image::serve
        } else {
            return None;
        };
        if !std::fs::metadata("/proc/self/fd/0").is_ok_and(|input| input.file_type().is_socket()) {
            return Some(Err(Fault::new("only `emud up` starts nodes and hubs").into()));
        }
        emud_host::ignore_broken_pipes();
        Some(role().map_err(|error| Error::Broke(error.to_string())))
    }
}

/// Starts a hub.
pub fn start_hub() -> Result<emud_host::Hub, emud_host::HostError> {
    emud_host::Hub::start(&EntryPoint::of_children().argument(HUB))
}

/// Opens the user's cache of images.
pub fn open_image_cache() -> Result<emud_image::Cache, emud_image::Error> {
    static ARGUMENT: OnceLock<String> = OnceLock::new();
    emud_image::Cache::open(ARGUMENT.get_or_init(|| EntryPoint::of_children().argument(UNPACKER)))
}
