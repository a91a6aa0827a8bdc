//! Gives each shared network its physical layer, once its senders' rates are known.

use emud_mobility::Link;
use emud_world::Fault;

use crate::{Access, Group, Interface, Network, Node, Phy, Place, Rate, Setting};

/// `tree` is the whole scenario, for the places of rates.
pub(crate) fn settle(
    networks: &mut [Network],
    interfaces: &mut [Interface],
    (nodes, groups): (&[Node], &[Group]),
    links: &[Link],
    tree: &Setting,
) -> Result<(), Fault> {
    for network in networks {
        let own = || interfaces.iter().filter(|interface| interface.network == network.id);
        let place = |interface: &Interface| {
            rate_place(tree, network, &groups[nodes[interface.node.index()].group])
        };
        let adapting = own().find(|interface| interface.sending.adapts);
        if network.medium.access != Access::Shared {
            match adapting {
                Some(interface) => return Err(place(interface).locate(not_shared())),
                None => continue,
            }
        }
        let fixed = own().filter(|interface| !interface.sending.adapts);
        let listed = links.iter().filter(|link| link.network == network.id);
        let listed = Vec::from_iter(listed.filter_map(|link| link.quality.as_ref()?.rate));
        let mut rates =
            Vec::from_iter(fixed.clone().map(|it| it.sending.rate).chain(listed.clone()));
        rates.sort_by_key(|rate| rate.0);
        rates.dedup();
        let channel = network.medium.channel;
        let phy = Phy::fitting(channel, &rates, adapting.is_some());

        // An earlier release took any rate.
        if !crate::unused::is_recorded(&network.place) {
            for interface in fixed {
                phy.check(interface.sending.rate).map_err(|it| place(interface).locate(it))?;
            }
            for rate in listed.into_iter().chain(channel.basic_rate).chain(channel.broadcast_rate) {
                phy.check(rate).map_err(|fault| network.place.locate(fault))?;
            }
        }
        network.phy = Some(phy);
        network.medium.rate = network.sending().rate;
        for interface in interfaces.iter_mut().filter(|it| it.network == network.id) {
            interface.sending = interface.sending.on(Some(phy));
        }
    }
    Ok(())
}

fn not_shared() -> Fault {
    Fault::new("`rate: auto` needs `access: shared`")
        .help("it learns from frames that go unanswered")
}

/// Refuses a rate that an event cannot give on a network. The fault has no place.
pub(crate) fn check_rate(network: &Network, rate: Rate) -> Result<(), Fault> {
    match (network.phy, rate) {
        (None, Rate::Auto) => Err(not_shared()),
        (Some(phy), Rate::Fixed(rate)) if !crate::unused::is_recorded(&network.place) => {
            phy.check(rate)
        }
        _ => Ok(()),
    }
}

fn rate_place(tree: &Setting, network: &Network, group: &Group) -> Place {
    let at = |path: &[&str]| path.iter().try_fold(tree, |branch, key| branch.get(key));
    let is_default = network.id.is_default();
    let written = at(&["nodes", &group.name, "networks", &network.name, "rate"])
        .or(at(&["nodes", &group.name, "medium", "rate"]).filter(|_| is_default))
        .or(at(&["networks", &network.name, "rate"]))
        .or(at(&["medium", "rate"]).filter(|_| is_default));
    written.map_or(&network.place, Setting::place).clone()
}
