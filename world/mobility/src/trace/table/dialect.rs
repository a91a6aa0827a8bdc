//! What the logs of some well-known programs leave unsaid, and the columns that give them away.

use emud_world::DayOrder;

use super::Role;
use super::heading::Heading;
use super::layout::Layout;
use super::survey::{Kind, Survey};
use crate::trace::TimeUnit;
use crate::trace::unit::Unit;

const PX4: [&str; 5] =
    ["timestamp_sample", "time_utc_usec", "xy_valid", "dead_reckoning", "s_variance_m_s"];
/// With the autopilots' own logs.
const MAVLINK: [&str; 4] = ["eph", "time_boot_ms", "time_usec", "timeus"];

fn has_any(headings: &[Heading], names: &[&str]) -> bool {
    let is_known = |heading: &Heading| {
        let own = heading.written.rsplit('.').next().unwrap_or_default();
        names.iter().any(|name| name.eq_ignore_ascii_case(own))
    };
    headings.iter().any(is_known)
}

/// Columbus's loggers, whose `TAG` is the kind of a fix and not a node.
pub(super) fn is_columbus(headings: &[Heading]) -> bool {
    let names = headings.iter().take(4).map(|heading| &*heading.label.name);
    names.eq(["index", "tag", "date", "time"])
}

/// Gives columns the units that their program is known to use.
pub(super) fn complete(layout: &mut Layout, headings: &[Heading], survey: &Survey<'_>) {
    let is_px4 = has_any(headings, &PX4);
    if is_px4 && layout.get(Role::Time).is_some_and(|time| time.kind == Kind::Whole) {
        layout.assume(Role::Time, Unit::Time(TimeUnit::Us));
    }
    let is_scaled = layout.get(Role::Latitude).is_some_and(|it| survey.are_scaled_angles(it));
    if is_scaled && (is_px4 || has_any(headings, &MAVLINK)) {
        layout.assume(Role::Latitude, Unit::Angle(1e-7));
        layout.assume(Role::Longitude, Unit::Angle(1e-7));
    }
    if is_columbus(headings) {
        layout.day_order.get_or_insert(DayOrder::YearFirst);
    }
}
