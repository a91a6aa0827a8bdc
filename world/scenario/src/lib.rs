//! From YAML to a checked [`Scenario`].
//!
//! Files are parsed into a tree that remembers where each value was written. `extends` and `--set`
//! merge such trees, so a fault is reported at the place that the user has to edit. Protocols get
//! their settings as branches of that tree, and decode them into types of their own.

mod added;
mod antenna;
mod attachment;
mod capture;
mod channel;
mod command;
mod directory;
mod document;
mod duration;
mod event;
mod expectation;
mod files;
mod guest;
mod hosts;
pub mod image;
mod interface;
mod jammer;
mod load;
mod medium;
mod network;
mod node;
mod overrides;
mod phy;
mod propagation;
mod rate;
mod resolve;
mod route;
mod scenario;
mod secrets;
pub mod services;
pub mod suite;
pub mod sweep;
mod template;
mod traffic;
mod tree;
mod unused;
mod wifi;
mod window;

pub use added::AdditionCheck;
pub use antenna::{Antenna, Direction, Pattern};
pub use attachment::{Attachment, CardName};
pub use capture::{Capture, CaptureMode};
pub use channel::{Channel, Guard, Timing, Width};
pub use command::{Command, Invocation, Surroundings};
pub use document::{Backend, Neighbours, NetworkLayer, schema};
pub use event::{
    Action, Barrier, Event, Inserted, LiveEvent, NodeState, RunState, Senders, Sides, Timeline,
};
pub use expectation::Expectation;
pub use files::{BuiltIns, FileName, UsedFile};
pub use guest::Guest;
pub use interface::Interface;
pub use jammer::Jammer;
pub use load::{load, load_text, load_text_with, read_yaml};
pub use medium::{Access, Medium, MediumEdit, Sending};
pub use network::Network;
pub use node::{Group, Node};
pub use overrides::Override;
pub use phy::Phy;
pub use propagation::{Dbm, Decibels, Propagation, PropagationModel, Walls};
pub use rate::Rate;
pub use route::Route;
pub use scenario::Scenario;
pub use secrets::Secrets;
pub use traffic::{Flow, FlowKind, FlowPattern, OnOff, Spacing};
pub use tree::{Located, Phrase, Place, Setting};
pub use unused::{Dependency, Written};
pub use wifi::{Frequency, Power, Wifi, WifiMode};
