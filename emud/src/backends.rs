//! The backends, by the names that scenarios give them.

mod sim;

use emud_host::HostError;
use emud_runner::Backend;
use emud_runner::site::Site;
use emud_scenario::{Backend as Name, Scenario};
use emud_virtual::kernel::Kernel;

/// The one that was asked for, which may leave the choice open.
pub(crate) fn of(scenario: &Scenario, site: &Site) -> &'static dyn Backend {
    match scenario.backend {
        Name::Sim => &sim::Sim,
        Name::Virtual => &emud_virtual::Virtual,
        _ if matches!(site, Site::Field { .. }) => &emud_linux::CardsOnly,
        Name::Auto => &emud_linux::Auto,
        Name::Netem => &emud_linux::Netem,
        Name::Userspace => &emud_linux::Userspace,
    }
}

/// For a sweep or a job on this host: says once what each of its runs would lack.
pub(crate) fn check_host(mut backends: impl Iterator<Item = Name>) -> Result<(), HostError> {
    if backends.any(|backend| backend == Name::Virtual) {
        emud_virtual::try_out(&Kernel::find()?)?;
    }
    Ok(())
}
