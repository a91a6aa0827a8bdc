//! One file for each command.

mod bench;
mod check;
mod compare;
mod detach;
mod doctor;
mod image;
mod kernel;
mod live;
mod log_tail;
mod manual;
mod new;
mod radio;
mod report;
mod schema;
mod sweep;
mod trace;
mod up;

pub(crate) use bench::bench;
pub(crate) use check::check;
pub(crate) use compare::compare;
pub(crate) use doctor::doctor;
pub(crate) use image::image;
pub(crate) use kernel::kernel;
pub(crate) use live::live;
pub(crate) use log_tail::log_tail;
pub(crate) use manual::manual;
pub(crate) use new::new;
pub(crate) use radio::radio_list;
pub(crate) use report::report;
pub(crate) use schema::schema;
pub(crate) use sweep::sweep;
pub(crate) use trace::trace;
pub(crate) use up::{field_node, up};
