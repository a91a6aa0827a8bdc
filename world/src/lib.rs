//! What every part of emud shares: units, identities, seeds, faults in users' input, and the
//! reader for their tables.

mod fault;
mod id;
mod input;
mod mac;
mod point;
mod seed;
mod table;
mod time;
mod units;
mod value;

pub use fault::{Fault, nearest, printable};
pub use id::{MAX_NODES, NodeId};
pub use input::Input;
pub use mac::Mac;
pub use point::Point;
pub use seed::{Seed, Stream};
pub use table::{Row, Table};
pub use time::{Contact, Time};
pub use units::{BitRate, ByteSize, Metres, Period, Ratio, Speed, TimeOfDay};
pub use value::Value;
