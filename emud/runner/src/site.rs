//! Which of a scenario's nodes are this machine's to run, and on which cards.

use emud_host::{CardSelector, Cell};
use emud_scenario::{Attachment, CardName, Interface, Node, Scenario};
use emud_world::{Fault, NodeId};

/// This machine's place in a run.
#[derive(Clone)]
pub enum Site {
    /// It runs every node that is not external, and the emulated medium.
    Controller,
    /// It runs one external node.
    Field {
        /// Which.
        node: NodeId,
        /// Its card, as the user named it.
        interface: String,
    },
}

impl Site {
    /// That of `emud up`.
    pub fn controller(scenario: &Scenario) -> Result<Self, Fault> {
        scenario.refuse_unused_wifi()?;
        let is_real = |id: &NodeId| scenario.node(*id).attachment.is_on_cards();
        let groups = scenario.groups.iter().filter(|group| !group.members.iter().all(is_real));
        let of_group = groups.filter_map(|group| group.physical.as_ref()).next();
        let any_real = scenario.nodes.iter().any(|node| is_real(&node.id));
        match of_group.or(scenario.physical.as_ref().filter(|_| !any_real)) {
            Some(place) => Err(place
                .fault("`mobility: physical` is for nodes on real cards")
                .help("give them a `radio`, or `host: external`")),
            None => Ok(Self::Controller),
        }
    }

    /// That of `emud-node`. A scenario that marks no node as external is taken to mean that all are.
    pub fn field(scenario: &mut Scenario, name: &str, interface: &str) -> Result<Self, Fault> {
        if !scenario.nodes.iter().any(|node| node.attachment.is_external()) {
            scenario.disperse()?;
        }
        let Some(node) = scenario.nodes.iter().find(|node| node.name == name) else {
            let names = scenario.nodes.iter().map(|node| node.name.as_str());
            let fault = Fault::new(format!("the scenario has no node `{name}`"));
            return Err(fault.in_file("--node").suggest(name, names));
        };
        if !node.attachment.is_external() {
            let fault = scenario.group_of(node.id).name.fault(format!("`emud up` runs `{name}`"));
            return Err(fault.help("mark it `host: external`, as others are"));
        }
        Ok(Self::Field { node: node.id, interface: interface.into() })
    }

    /// Whether what the node does, it does here.
    pub fn runs(&self, node: &Node) -> bool {
        match self {
            Self::Controller => !node.attachment.is_external(),
            Self::Field { node: own, .. } => *own == node.id,
        }
    }

    /// Whether other machines have a part in the scenario.
    pub fn is_part_of(&self, scenario: &Scenario) -> bool {
        !scenario.nodes.iter().all(|node| self.runs(node))
    }

    /// Whether the node has an interface on a medium that is emulated here.
    pub fn emulates(&self, node: &Node) -> bool {
        matches!(self, Self::Controller) && node.is_emulated()
    }

    /// Whether an interface is on such a medium.
    pub fn emulates_interface(&self, interface: &Interface) -> bool {
        matches!(self, Self::Controller) && interface.attachment.is_emulated()
    }

    /// Whether the node has a namespace here.
    pub fn hosts(&self, node: &Node) -> bool {
        self.runs(node) || self.emulates(node)
    }

    /// The card of this machine that the node needs.
    pub fn selector<'a>(&'a self, node: &'a Node) -> Option<CardSelector<'a>> {
        match (self, &node.attachment) {
            (Self::Field { interface, .. }, _) => self.runs(node).then_some(match &**interface {
                "auto" => CardSelector::Radio(interface),
                _ => CardSelector::Either(interface),
            }),
            (_, Attachment::Card { card: CardName::Radio(name), .. }) => {
                Some(CardSelector::Radio(name))
            }
            (_, Attachment::Card { card: CardName::Wire(name), .. })
            | (_, Attachment::Device { interface: name, .. }) => Some(CardSelector::Wire(name)),
            (_, Attachment::Emulated | Attachment::External) => None,
        }
    }
}

/// The cell that the scenario's radios join.
pub fn cell(scenario: &Scenario) -> Cell {
    let wifi = &scenario.wifi;
    Cell {
        ssid: wifi.ssid.clone(),
        megahertz: wifi.frequency.0,
        bssid: (wifi.mode != Some(emud_scenario::WifiMode::Mesh)).then_some(wifi.bssid.0),
        power: wifi.tx_power.map(|power| power.0),
        width: wifi.width.map(|width| width.megahertz()),
        broadcast_rate: wifi.broadcast_rate.map(|rate| rate.0),
        radios: scenario.interfaces.iter().filter(|it| it.attachment.is_on_air()).count(),
    }
}
