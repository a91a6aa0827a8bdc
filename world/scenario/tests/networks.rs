//! Networks, addresses, routes and templates as users write them, rightly and wrongly.

use std::path::Path;

use emud_scenario::{Scenario, load_text};
use emud_world::NodeId;

const FIELD: &str = "
networks:
  lora: {range: 5km, rate: 5kbit}
  lan: {wired: true, rate: 100Mbit, delay: 1ms, subnet: 192.168.1.0/24}
nodes:
  drone: {at: [0, 0, 120], networks: [default, lora]}
  station: {at: [300, 0], networks: {default: {}, lan: {address: 192.168.1.1}}}
  server: {networks: {lan: {address: 192.168.1.10}}}
  laptop: {count: 2, networks: [lan]}
links:
  - {between: [drone, station], rate: 64kbit}";

fn load(text: &str) -> Scenario {
    load_text("t", text, &[]).unwrap()
}

fn interfaces(scenario: &Scenario) -> Vec<String> {
    let of_node = |node: &emud_scenario::Node| {
        let own = scenario.interfaces_of(node.id).map(|it| format!("{} {}", it.name, it.address));
        Vec::from_iter(own).join(", ")
    };
    scenario.nodes.iter().map(of_node).collect()
}

#[test]
fn interfaces_are_named_by_kind_and_get_the_addresses_that_are_free() {
    let expected = [
        "wlan0 10.0.0.1, wlan1 10.1.0.1",
        "wlan0 10.0.0.2, eth0 192.168.1.1",
        "eth0 192.168.1.10",
        "eth0 192.168.1.2",
        "eth0 192.168.1.3",
    ];
    let first = load(FIELD);
    assert_eq!(interfaces(&first), expected);
    assert_eq!(interfaces(&load(&first.resolved().to_string())), expected);
}

#[test]
fn a_map_changes_the_networks_that_a_list_has_given() {
    let set = |change: &str| {
        interfaces(&load_text("t", FIELD, &[change.parse().unwrap()]).unwrap()).remove(0)
    };
    assert_eq!(set("nodes.drone.networks.lora.address=10.1.7.7"), "wlan0 10.0.0.1, wlan1 10.1.7.7");
    let all = "wlan0 10.0.0.1, wlan1 10.1.0.1, eth0 192.168.1.2";
    assert_eq!(set("nodes.drone.networks={default: , lan: }"), all);
}

#[test]
fn a_bare_name_in_a_map_is_a_network_in_the_record_too() {
    let first =
        load("networks:\n  lan:\nnodes:\n  a:\n    networks:\n      default:\n      lan:\n");
    for scenario in [&first, &load(&first.resolved().to_string())] {
        assert_eq!(interfaces(scenario), ["wlan0 10.0.0.1, wlan1 10.1.0.1"]);
    }
}

#[test]
fn the_default_network_takes_a_subnet_too() {
    let scenario = load("medium: {subnet: 172.20.0.0/24}\nnodes: {a: {count: 2}}");
    assert_eq!(interfaces(&scenario), ["wlan0 172.20.0.1", "wlan0 172.20.0.2"]);
}

#[test]
fn a_name_stands_for_the_address_on_a_shared_network() {
    let scenario = load(FIELD);
    let address = |seen_from: usize, name: &str| {
        let hosts = scenario.hosts(0..scenario.nodes.len(), &scenario.groups[seen_from].networks);
        let line = hosts.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap();
        line.split(' ').next().unwrap().to_owned()
    };
    let found = [address(0, "station"), address(2, "station"), address(0, "station.lan")];
    assert_eq!(found, ["10.0.0.2", "192.168.1.1", "192.168.1.1"]);
}

#[test]
fn templates_give_other_nodes_addresses() {
    let text = "{address} {address@lora} {address:server} {address:station@lan} {interface@lora} {other:x}";
    let scenario =
        load(&FIELD.replace("lora]}", &format!("lora], command: x, files: {{f: '{text}'}}}}")));
    let files = scenario.files_of(NodeId(0), Path::new("/"));
    let filled = Vec::from_iter(files.into_iter().map(|(_, content)| content));
    assert_eq!(filled, ["10.0.0.1 10.1.0.1 192.168.1.10 192.168.1.1 wlan1 {other:x}"]);
}

#[test]
fn the_longest_route_wins() {
    let routes = "routes: [{to: default, via: station}, {to: server, via: 10.1.0.9}]";
    let scenario = load(&FIELD.replace("lora]}", &format!("lora], {routes}}}")));
    let hop = |to: &str| {
        let (interface, via) = scenario.next_hop(NodeId(0), to.parse().unwrap()).unwrap();
        format!("{} {via}", scenario.interface(interface).name)
    };
    let found = ["192.168.1.10", "192.168.1.2", "10.1.0.7"].map(hop);
    assert_eq!(found, ["wlan1 10.1.0.9", "wlan0 10.0.0.2", "wlan1 10.1.0.7"]);
}

#[test]
fn a_model_keeps_its_nodes_at_the_height_of_its_origin() {
    let scenario = load("nodes: {a: {count: 2, mobility: {model: random, origin: [0, 0, 80]}}}");
    assert_eq!(
        [0, 1].map(|node| scenario.nodes[node].trajectory.waypoint(scenario.end()).height),
        [80.0; 2]
    );
}

#[test]
fn each_fault_names_its_line_and_cause() {
    let lan = "networks: {lan: {wired: true, subnet: 192.168.1.0/29}}";
    let cases = [
        ("nodes: {a: {networks: [lna]}}", "there is no network `lna`"),
        ("nodes: {a: {networks: []}}", "at least one network"),
        ("nodes: {a: {networks: [lan, lan]}}", "one interface on each network"),
        (
            "nodes: {a: {networks: {lan: {address: 192.168.1.5}}}, b: {networks: {lan: {address: 192.168.1.5}}}}",
            "`a` has the address 192.168.1.5 too",
        ),
        ("nodes: {a: {count: 2, networks: {lan: {address: 192.168.1.5}}}}", "1 given, for 2"),
        ("nodes: {a: {networks: {lan: {address: 192.168.2.5}}}}", "is not in 192.168.1.0/29"),
        ("nodes: {a: {networks: {lan: {address: 192.168.1.7}}}}", "stands for all of"),
        ("nodes: {a: {networks: {lan: {address: printer}}}}", "is not an IPv4 address"),
        ("nodes: {a: {networks: {lan: {mtu: 20000}}}}", "an MTU from 68 to 9216"),
        ("nodes: {a: {networks: {lan: {mtu: 600}}, protocols: {cqp: {}}}}", "an MTU of 1500"),
        ("nodes: {a: {networks: {lan: {radio: auto}}}}", "a radio cannot be on `lan`"),
        ("nodes: {a: {networks: [lan], medium: {loss: 1%}}}", "which these are not on"),
        ("nodes: {a: {command: 'ping {address:b}'}}", "`{address:b}` cannot be filled"),
        ("nodes: {a: {command: 'ping {address@lan}'}}", "`a` is not on the network `lan`"),
        ("nodes: {a: {routes: [{to: lan, via: 172.16.0.1}]}}", "on none of the node's networks"),
        ("nodes: {a: {routes: [{to: 10.9.0.1/16, via: b}]}, b: {}}", "write 10.9.0.0/16"),
        ("nodes: {a: {routes: [{to: lan, via: a}]}}", "by way of another node"),
        ("links: [[a, b]]\nnodes: {a: {}, b: {networks: [lan]}}", "no network in common"),
        ("events: [{at: 1s, cut: [a, b], network: lan}]\nnodes: {a: {}, b: {}}", "is not on"),
        ("routes: shortest\nnodes: {a: {mobility: {model: random_walk}}}", "`a` moves"),
    ];
    for (text, cause) in cases {
        let fault = load_text("t", &format!("{lan}\n{text}"), &[]).unwrap_err().to_string();
        assert!(fault.starts_with("t.yaml:2:") && fault.contains(cause), "{text}\n{fault}");
    }
    let networks = [
        ("{default: {}}", "are the scenario's `medium`"),
        ("{'a b': {}}", "letters, digits"),
        (
            "{x: {subnet: 10.8.0.0/16}, y: {subnet: 10.8.3.0/24}}",
            "overlaps the subnet of the network `x`",
        ),
        ("{x: {subnet: 127.0.0.0/8}}", "is kept for other uses"),
        ("{x: {subnet: 192.168.1.0/30}}", "has no room for 3 nodes"),
    ];
    for (text, cause) in networks {
        let text = format!("networks: {text}\nnodes: {{a: {{count: 3, networks: [x]}}}}");
        let fault = load_text("t", &text, &[]).unwrap_err().to_string();
        assert!(fault.starts_with("t.yaml:1:") && fault.contains(cause), "{text}\n{fault}");
    }
}
