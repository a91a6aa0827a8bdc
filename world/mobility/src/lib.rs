//! Where everyone is at time t: street maps, buildings, movement models and trace readers.

mod buildings;
mod drive;
mod heights;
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
mod waypoint;
mod xml;

pub use buildings::{Building, BuildingOptions, Buildings, Obstruction};
pub use drive::{Driver, Driving};
pub use heights::Heights;
pub use link::{Link, LinkEdit};
pub use map::{Street, StreetMap};
pub use presence::{Presence, Stay};
pub use projection::{Degrees, Projection};
pub use roam::{Field, Gait, Roaming};
pub use track::Track;
pub use trajectory::Trajectory;
pub use waypoint::{Position, Waypoint};
