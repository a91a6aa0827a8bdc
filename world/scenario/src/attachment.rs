//! How a node reaches the others: through the emulated medium, through a real card, or both.

use emud_world::Fault;

use crate::{Interface, Located, document};

/// The gate that keeps a card from hearing nodes out of range is a program of bounded length.
const MAX_ON_CARDS: usize = 2000;

/// A network card, as a scenario names it.
#[derive(Debug, Clone)]
pub enum CardName {
    /// A Wi-Fi card, by phy, interface or Ethernet address, or `auto`.
    Radio(Located<String>),
    /// A wired interface.
    Wire(Located<String>),
}

/// How a node reaches the others.
#[derive(Debug, Clone)]
pub enum Attachment {
    /// Through the emulated medium.
    Emulated,
    /// Through a card of this machine, and as a `gateway` through the emulated medium too.
    Card {
        /// The card.
        card: CardName,
        /// Whether it has an emulated interface as well.
        gateway: bool,
    },
    /// It is a device at the far end of a cable, whose frames enter the emulated medium.
    Device {
        /// This end of the cable.
        interface: Located<String>,
        /// Whether the device runs `emud-node`, and so has the node's Ethernet address.
        external: bool,
    },
    /// `emud-node` runs it on another machine, on a card there.
    External,
}

impl Attachment {
    /// Whether the emulated medium carries frames to and from it.
    pub fn is_emulated(&self) -> bool {
        matches!(self, Self::Emulated | Self::Card { gateway: true, .. } | Self::Device { .. })
    }

    /// Whether it meets other nodes on the real air, or on a real wire.
    pub fn is_on_cards(&self) -> bool {
        matches!(self, Self::Card { .. } | Self::External)
    }

    /// Whether it may be on a Wi-Fi card. An external node's card is not known.
    pub fn is_on_air(&self) -> bool {
        matches!(self, Self::Card { card: CardName::Radio(_), .. } | Self::External)
    }

    /// Whether it may be on a wired card. All of those are taken to be on one network.
    pub fn is_on_wire(&self) -> bool {
        matches!(self, Self::Card { card: CardName::Wire(_), .. } | Self::External)
    }

    /// Whether its card and another node's can reach each other.
    pub fn shares_cards_with(&self, other: &Self) -> bool {
        (self.is_on_air() && other.is_on_air()) || (self.is_on_wire() && other.is_on_wire())
    }

    /// Whether it is a device that runs nothing of ours, and so has an Ethernet address of its own.
    pub fn is_foreign_device(&self) -> bool {
        matches!(self, Self::Device { external: false, .. })
    }

    /// Whether it is for `emud-node` to run.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::External | Self::Device { external: true, .. })
    }
}

/// A group's cards as they are written, whether beside its `networks` or under one.
#[derive(Clone, Copy)]
pub(crate) struct Cards<'a> {
    pub(crate) radio: Option<&'a crate::Setting>,
    pub(crate) interface: Option<&'a crate::Setting>,
}

/// The attachment of each of a group's `count` nodes, which are on so many `networks`.
pub(crate) fn attach(
    group: &document::Group,
    cards: Cards<'_>,
    count: usize,
    networks: usize,
) -> Result<Vec<Attachment>, Fault> {
    let gateway = group.gateway.as_ref().filter(|flag| flag.value);
    let external = group.host.as_ref().filter(|host| host.value == document::Host::External);
    if let Some(external) = external.filter(|_| networks > 1) {
        return Err(external.fault("an external node has one card, and so is on one network"));
    }
    // A node with several networks routes between them.
    let has_work = group.command.is_some()
        || group.image.is_some()
        || !group.protocols.is_empty()
        || networks > 1;
    let on_card = |card| Attachment::Card { card, gateway: gateway.is_some() };
    match (cards.radio, cards.interface, external, gateway) {
        (Some(_), Some(interface), ..) => {
            Err(interface.fault("a node has either `radio` or `interface`, not both"))
        }
        (Some(radio), _, Some(_), _) => Err(radio
            .fault("an external node uses a card of its own machine")
            .help("name that with `emud-node --interface`")),
        (.., Some(_), Some(gateway)) => {
            Err(gateway.fault("a gateway runs on the machine that emulates the medium"))
        }
        (None, None, _, Some(gateway)) => {
            Err(gateway.fault("a gateway needs a `radio` or an `interface`"))
        }
        (None, None, Some(_), _) => Ok(vec![Attachment::External; count]),
        (None, None, None, _) => Ok(vec![Attachment::Emulated; count]),
        (Some(radio), ..) => {
            let names = one_each(radio, count, Some("auto"))?;
            Ok(names.into_iter().map(|name| on_card(CardName::Radio(name))).collect())
        }
        (_, Some(interface), ..) => {
            let attach = |interface| match external.is_some() {
                false if has_work || gateway.is_some() => on_card(CardName::Wire(interface)),
                external => Attachment::Device { interface, external },
            };
            Ok(one_each(interface, count, None)?.into_iter().map(attach).collect())
        }
    }
}

/// Reads a name or a list of names. Only `shared` may stand for several nodes.
fn one_each(
    written: &crate::Setting,
    count: usize,
    shared: Option<&str>,
) -> Result<Vec<Located<String>>, Fault> {
    let names: Vec<Located<String>> = match (written.text(), written.items()) {
        (Some(name), _) if Some(name) == shared => vec![written.decode()?; count],
        (Some(_), _) => vec![written.decode()?],
        (_, Some(_)) => written.decode()?,
        _ => return Err(written.fault("this takes a card's name, or a list of them")),
    };
    if let Some(empty) = names.iter().find(|name| name.trim().is_empty()) {
        return Err(empty.fault("the card's name is empty"));
    }
    if names.len() == count || count == 0 {
        return Ok(names);
    }
    let or = shared.map(|word| format!(", or `{word}`")).unwrap_or_default();
    let cause = format!("each node needs a card of its own: {} named, for {count}", names.len());
    Err(written.fault(cause).help(format!("write a list with one for each{or}")))
}

/// What is wrong or doubtful about the nodes' attachments taken together.
pub(crate) fn check(scenario: &crate::Scenario) -> Result<Vec<String>, Fault> {
    let on_cards = || scenario.nodes.iter().filter(|node| node.attachment.is_on_cards());
    if let Some(extra) = on_cards().nth(MAX_ON_CARDS) {
        let cause = format!("at most {MAX_ON_CARDS} nodes can be on cards or external");
        return Err(scenario.group_of(extra.id).name.fault(cause));
    }
    let mut warnings = Vec::new();
    let cards = || on_cards().filter_map(|node| scenario.card_of(node.id));
    let has_gateway = |card: &Interface| {
        let mut gateways = cards().filter(|other| other.attachment.is_emulated());
        gateways.any(|gateway| gateway.shares_cards_with(card))
    };
    let name = |interface: &Interface| &scenario.node(interface.node).name;
    let stranded = cards().filter(|card| !has_gateway(card)).find_map(|card| {
        let is_apart =
            |other: &&Interface| other.network == card.network && !card.shares_cards_with(other);
        Some((name(card), name(scenario.interfaces.iter().find(is_apart)?)))
    });
    warnings.extend(stranded.map(|(node, other)| {
        format!(
            "{node} and {other} never meet: no node on {node}'s kind of card has `gateway: true`"
        )
    }));
    let impaired = |Interface { attachment, sending, .. }: &&Interface| {
        !attachment.is_emulated() && (sending.loss.0 > 0.0 || !sending.jitter.0.is_zero())
    };
    if let Some(name) = cards().find(impaired).map(name) {
        warnings.push(format!("`loss` and `jitter` do not apply to real cards, such as {name}'s"));
    }
    Ok(warnings)
}
