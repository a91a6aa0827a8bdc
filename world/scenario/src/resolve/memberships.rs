//! The networks of one group, and what its nodes' interfaces on each have in common.

use emud_world::{Fault, NetworkId};

use super::is_removed;
use crate::attachment::{self, Cards};
use crate::document::membership;
use crate::interface::link_network;
use crate::{Attachment, Jammer, Located, Network, Place, Sending, Setting, document, network};

pub(super) struct Membership {
    pub(super) network: NetworkId,
    /// Where the group names the network, or else where it is written itself.
    pub(super) place: Place,
    pub(super) name: String,
    pub(super) address: Option<Setting>,
    pub(super) mtu: u32,
    pub(super) sending: Sending,
    pub(super) jammer: Option<Jammer>,
    /// For each node, if this is where the group's cards are.
    pub(super) attachments: Option<Vec<Attachment>>,
    pub(super) goes_by_distance: bool,
}

/// A group's networks, beside all that the scenario has.
#[derive(Clone, Copy)]
pub(super) struct OwnNetworks<'a> {
    pub(super) group: &'a str,
    pub(super) own: &'a [NetworkId],
    pub(super) all: &'a [Network],
}

impl OwnNetworks<'_> {
    /// That of a link among the group's nodes.
    pub(super) fn of_link(self, name: Option<&Located<String>>) -> Result<NetworkId, Fault> {
        of_link(self.all, [(self.group, self.own); 2], name)
    }
}

/// The network of a link whose ends have these names and networks.
pub(super) fn of_link(
    networks: &[Network],
    ends: [(&str, &[NetworkId]); 2],
    name: Option<&Located<String>>,
) -> Result<NetworkId, Fault> {
    let Some(name) = name else { return link_network(networks, ends, None) };
    let found = network::find(networks, name).and_then(|id| link_network(networks, ends, Some(id)));
    found.map_err(|fault| name.place.locate(fault))
}

/// The networks of a group that is written at `place`, each with its settings as written.
pub(super) fn written(
    group: &document::Group,
    place: &Place,
    networks: &[Network],
) -> Result<Vec<Written>, Fault> {
    let default = Located { value: NetworkId::DEFAULT, place: place.clone() };
    group.networks.as_ref().map_or(Ok(vec![(default, <_>::default())]), |it| list(it, networks))
}

/// The same, checked, for a group of `count` nodes.
pub(super) fn read(
    group: &document::Group,
    written: &[Written],
    count: usize,
    networks: &[Network],
) -> Result<Vec<Membership>, Fault> {
    let (card_place, cards) = find_cards(group, written, networks)?;
    let cards_are_given = cards.radio.or(cards.interface).is_some();
    let mut attachments = Some(attachment::attach(group, cards, count, written.len())?);
    if let Some(medium) = &group.medium
        && !written.iter().any(|(id, _)| id.is_default())
    {
        let fault = medium.fault("`medium` is for the network `default`, which these are not on");
        return Err(fault.help("write the settings under the network's name in `networks`"));
    }

    let mut memberships = Vec::new();
    let mut counts = [0; 2];
    for (index, (id, own)) in written.iter().enumerate() {
        let network = &networks[id.index()];
        let mut sending = Sending::of(&network.medium);
        if let Some(medium) = group.medium.as_ref().filter(|_| id.is_default()) {
            sending = sending.with(medium, &medium.place)?;
        }
        let number = &mut counts[usize::from(network.medium.wired)];
        let name = format!("{}{number}", if network.medium.wired { "eth" } else { "wlan" });
        *number += 1;
        let mtu = own.mtu.as_ref().map(|mtu| network.check_mtu(mtu.value, &mtu.place));
        memberships.push(Membership {
            network: id.value,
            place: id.place.clone(),
            name,
            address: own.address.clone().filter(|address| !address.is_null()),
            mtu: mtu.transpose()?.unwrap_or(network.mtu),
            sending: sending.with(&own.medium(), &id.place)?,
            jammer: None,
            attachments: attachments.take_if(|_| index == card_place),
            goes_by_distance: false,
        });
    }
    if let Some(jammer) = &group.jammer {
        let first = memberships.iter_mut().find(|it| !networks[it.network.index()].medium.wired);
        let is_card = cards_are_given || group.host.is_some();
        let Some(own) = first.filter(|_| !is_card && group.links.is_none()) else {
            return Err(
                jammer.fault("a jammer needs an emulated radio, and a place in place of `links`")
            );
        };
        own.sending = Jammer::sending(jammer, own.sending)?;
        own.jammer = Some(jammer.value);
    }
    Ok(memberships)
}

/// For each of a group's networks, the antenna that is written for it.
pub(super) fn antennas(
    group: &document::Group,
    written: &[Written],
    networks: &[Network],
) -> Vec<Option<Located<crate::antenna::Written>>> {
    let antenna = |(network, own): &Written| {
        let usual = group.antenna.as_ref().filter(|_| !networks[network.index()].medium.wired);
        own.antenna.as_ref().or(usual).cloned()
    };
    written.iter().map(antenna).collect()
}

pub(super) type Written = (Located<NetworkId>, membership::Membership);

fn list(setting: &Setting, networks: &[Network]) -> Result<Vec<Written>, Fault> {
    let mut named = Vec::new();
    match (setting.entries(), setting.items()) {
        (Some(entries), _) => {
            for (name, own) in entries.iter().filter(|(_, own)| !is_removed(own)) {
                named.push((name.clone(), own.decode::<Option<_>>()?.unwrap_or_default()));
            }
        }
        (_, Some(_)) => {
            let names: Vec<Located<String>> = setting.decode()?;
            named.extend(names.into_iter().map(|name| (name, <_>::default())));
        }
        _ => named.push((setting.decode()?, <_>::default())),
    }
    let mut written: Vec<Written> = Vec::new();
    for (name, own) in named {
        let id = network::find(networks, &name).map_err(|fault| name.place.locate(fault))?;
        if written.iter().any(|(other, _)| other.value == id) {
            return Err(name.fault("a node has one interface on each network"));
        }
        written.push((Located { value: id, place: name.place }, own));
    }
    if written.is_empty() {
        return Err(setting.fault("a node needs at least one network"));
    }
    Ok(written)
}

/// The group's cards, and which of its interfaces they are: the one that names them, or else the
/// first on a network of their kind.
fn find_cards<'a>(
    group: &'a document::Group,
    written: &'a [Written],
    networks: &[Network],
) -> Result<(usize, Cards<'a>), Fault> {
    let mut cards = Cards { radio: group.radio.as_ref(), interface: group.interface.as_ref() };
    let fits = |(id, _): &Written| networks[id.index()].medium.wired == cards.interface.is_some();
    let mut place = written.iter().position(fits).unwrap_or(0);
    for (index, (_, own)) in written.iter().enumerate() {
        let Some(card) = own.radio.as_ref().or(own.interface.as_ref()) else { continue };
        if cards.radio.or(cards.interface).is_some() {
            return Err(card.fault("only one of a node's interfaces can be a real card"));
        }
        cards = Cards { radio: own.radio.as_ref(), interface: own.interface.as_ref() };
        place = index;
    }
    let network = &networks[written[place].0.index()];
    match cards.radio.filter(|_| network.medium.wired) {
        Some(radio) => {
            Err(radio.fault(format!("a radio cannot be on `{}`, which is wired", network.name)))
        }
        None => Ok((place, cards)),
    }
}
