//! The backends, by the names that scenarios give them.

mod sim;

use emud_runner::Backend;
use emud_runner::site::Site;
use emud_scenario::{Backend as Name, Scenario};

/// The one that was asked for, which may leave the choice open.
pub(crate) fn of(scenario: &Scenario, site: &Site) -> &'static dyn Backend {
    match scenario.backend {
        Name::Sim => &sim::Sim,
        _ if matches!(site, Site::Field { .. }) => &emud_linux::CardsOnly,
        Name::Auto => &emud_linux::Auto,
        Name::Netem => &emud_linux::Netem,
        Name::Userspace => &emud_linux::Userspace,
    }
}
