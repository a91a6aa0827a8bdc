//! The hub, the nodes and what unpacks images are this same executable, started again with an
//! argument that says which.

use std::io;
use std::os::unix::fs::FileTypeExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use emud_runner::protocols;
use emud_runner::status::Error;
use emud_world::Fault;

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
    pub(crate) fn of_children() -> Self {
        if HAS_SEEN_MAIN.load(Relaxed) { Self::Main } else { Self::BeforeMain }
    }

    pub(crate) fn node_argument(self) -> &'static str {
        match self {
            Self::Main => "node",
            Self::BeforeMain => "--as-emud-node",
        }
    }

    fn hub_argument(self) -> &'static str {
        match self {
            Self::Main => "hub",
            Self::BeforeMain => "--as-emud-hub",
        }
    }

    fn unpacker_argument(self) -> &'static str {
        match self {
            Self::Main => "unpacker",
            Self::BeforeMain => "--as-emud-unpacker",
        }
    }

    /// Does the whole work of a hub, a node or an unpacker, if this process was started as one.
    pub fn serve(self) -> Option<Result<(), Error>> {
        if let Self::Main = self {
            HAS_SEEN_MAIN.store(true, Relaxed);
        }
        let argument = std::env::args_os().nth(1)?;
        let role: fn() -> io::Result<()> = if argument == self.node_argument() {
            || emud_node::run(protocols::known())
        } else if argument == self.hub_argument() {
            emud_host::serve
        } else if argument == self.unpacker_argument() {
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
    emud_host::Hub::start(EntryPoint::of_children().hub_argument())
}

/// Opens the user's cache of images.
pub fn open_image_cache() -> Result<emud_image::Cache, emud_image::Error> {
    emud_image::Cache::open(EntryPoint::of_children().unpacker_argument())
}
