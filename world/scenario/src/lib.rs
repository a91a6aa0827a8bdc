//! From YAML to a checked [`Scenario`].
//!
//! Files are parsed into a tree that remembers where each value was written. `extends` and `--set`
//! merge such trees, so a fault is reported at the place that the user has to edit. Protocols get
//! their settings as branches of that tree, and decode them into types of their own.

mod attachment;
mod capture;
mod cast;
mod command;
mod document;
mod event;
mod expectation;
mod files;
mod load;
mod overrides;
mod scenario;
pub mod sweep;
mod tree;
mod wifi;

pub use attachment::{Attachment, CardName};
pub use capture::{Capture, CaptureMode};
pub use command::Command;
pub use document::{Access, Backend, Medium, Network, Propagation, PropagationModel, schema};
pub use event::{Action, Event};
pub use expectation::Expectation;
pub use files::{BuiltIns, FileName, UsedFile};
pub use load::{load, load_text, read_yaml};
pub use overrides::Override;
pub use scenario::{Group, Node, Scenario, Sending};
pub use tree::{Located, Phrase, Place, Setting};
pub use wifi::{Frequency, Power, Wifi};
