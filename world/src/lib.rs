//! What every part of emud shares: units, identities, seeds, faults in users' input, and the
//! readers for their files and tables.

mod decode;
mod fault;
mod id;
mod input;
mod mac;
mod memory;
pub mod node_log;
mod point;
mod seed;
mod source;
mod table;
mod text;
mod time;
mod units;
mod unpack;
mod value;
mod zip;

pub use decode::Decoder;
pub use fault::{Fault, cite, nearest, printable};
pub use id::{InterfaceId, MAX_INTERFACES, MAX_NODES, NetworkId, NodeId, composed};
pub use input::Input;
pub use mac::Mac;
pub use memory::counted_size;
pub use point::Point;
pub use seed::{Seed, Stream};
pub use source::Source;
pub use table::{
    DayOrder, Mark, Moment, Numbers, Record, Row, Sheet, Table, inert_cell, is_missing, is_number,
};
pub use text::Text;
pub use time::{Contact, Time};
pub use units::{
    Altitude, BitRate, ByteSize, Joules, Metres, Period, Ratio, Speed, TimeOfDay,
    with_decimal_point,
};
pub use value::Value;
