//! One file for each command.

mod check;
mod doctor;
mod new;
mod radio;
mod report;
mod schema;
mod sweep;
mod trace;
mod up;

pub(crate) use check::check;
pub(crate) use doctor::doctor;
pub(crate) use new::new;
pub(crate) use radio::radio_list;
pub(crate) use report::report;
pub(crate) use schema::schema;
pub(crate) use sweep::sweep;
pub(crate) use trace::trace;
pub(crate) use up::{field_node, up};
