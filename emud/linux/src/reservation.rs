//! A host that has been reserved for a run on one of the real-time backends.

use emud_report::Evidence;
use emud_runner::status::Error;
use emud_runner::{Backend, Context, Plan, Reservation};
use emud_world::printable;

use crate::data_plane::Open;
use crate::host::Host;
use crate::setup;

pub(crate) struct HostReservation {
    host: Host,
    backend: &'static dyn Backend,
    medium: Option<Open>,
}

impl HostReservation {
    /// `medium` is the data plane of the emulated nodes. Cards get theirs beside it.
    pub(crate) fn boxed(
        host: Host,
        backend: &'static dyn Backend,
        medium: Option<Open>,
    ) -> Box<dyn Reservation> {
        Box::new(Self { host, backend, medium })
    }
}

impl Reservation for HostReservation {
    fn backend(&self) -> &'static dyn Backend {
        self.backend
    }

    fn run(self: Box<Self>, context: Context<'_>) -> Result<Evidence, Error> {
        let session = setup::set_up(context, self.host, self.medium)?;
        Ok(emud_runner::run(Box::new(session), context))
    }

    fn outline(&self, plan: &Plan) -> String {
        let Host { namespaces, cards, services, reason, .. } = &self.host;
        let reason = reason.as_ref().map(|reason| format!(", since {reason}"));
        let mut lines =
            vec![format!("backend: {}{}", self.backend.name(), reason.unwrap_or_default())];
        if namespaces.peak < plan.hosted().count() {
            lines
                .push(format!("nodes come and go, and at most {} are up at once", namespaces.peak));
        }
        for (id, card) in cards {
            let node = plan.scenario.node(*id);
            let card = printable(card.name());
            let Some(interface) = plan.scenario.card_of(*id) else { continue };
            let address = interface.address;
            lines.push(match node.attachment.is_foreign_device() {
                true => {
                    let prefix = plan.scenario.network_of(interface.id).subnet.prefix_len();
                    format!(
                        "{} is the device on {card}, which needs the address {address}/{prefix}",
                        node.name
                    )
                }
                false => format!("{} is on {card}, at {address}", node.name),
            });
        }
        lines.extend(services.outline(plan));
        lines.join("\n")
    }
}
