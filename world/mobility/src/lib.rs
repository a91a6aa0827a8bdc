//! Where everyone is at time t: street maps, movement models and trace readers.

mod drive;
mod legs;
mod link;
mod map;
mod presence;
mod projection;
pub mod proximity;
mod roam;
pub mod trace;
mod track;
mod trajectory;
mod xml;

pub use drive::{Driver, Driving};
pub use link::{Link, LinkEdit};
pub use map::{Street, StreetMap};
pub use presence::{Presence, Stay};
pub use projection::{Degrees, Projection};
pub use roam::{Field, Gait, Roaming};
pub use track::Track;
pub use trajectory::{Trajectory, Waypoint};
