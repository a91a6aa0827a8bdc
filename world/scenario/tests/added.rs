//! The nodes that `add` events define.

use emud_scenario::{LiveEvent, Scenario, load_text};
use emud_world::{Fault, NodeId};

const BASE: &str = "medium: {access: shared, rate: auto}
networks: {lan: {wired: true, subnet: 192.168.1.0/29}}
nodes:
  gate: {networks: [default, lan]}
  car: {count: 2, command: 'echo {index}', medium: {range: 50m}}
  sensor: {count: 0, protocols: {cqp: {}}}
";

fn base() -> Scenario {
    load_text("t", BASE, &[]).unwrap()
}

fn add(scenario: &Scenario, settings: &str) -> Result<NodeId, Fault> {
    let event = LiveEvent::parse(scenario, "event", &format!("add: {settings}"))?;
    Ok(event.actions()[0].subject().unwrap())
}

fn addresses(scenario: &Scenario, node: NodeId) -> Vec<String> {
    scenario.interfaces_of(node).map(|it| format!("{} {}", it.name, it.address)).collect()
}

#[test]
fn a_node_that_joins_a_group_is_like_its_declared_members() {
    let scenario = base();
    let node = add(&scenario, "{node: taxi, group: car, at: [7, 8]}").unwrap();
    let declared = scenario.find("car-1").unwrap();
    let [own, theirs] = [node, declared].map(|it| scenario.first_interface(it).sending);
    assert_eq!(own, theirs);
    assert_eq!(addresses(&scenario, node), ["wlan0 10.0.0.4"]);
    let command = scenario.group_of(node).command.as_ref().unwrap();
    assert_eq!(scenario.invocation(node, "/".as_ref(), command).arguments[2], "echo 2");
}

#[test]
fn a_node_with_settings_of_its_own_gets_free_addresses_and_its_routes() {
    let scenario = base();
    let fixed = add(&scenario, "{node: db, networks: {lan: {address: 192.168.1.2}}}").unwrap();
    let settings = "{node: pc, networks: [lan, default], routes: [{to: default, via: gate}]}";
    let node = add(&scenario, settings).unwrap();
    assert_eq!(addresses(&scenario, fixed), ["eth0 192.168.1.2"]);
    assert_eq!(addresses(&scenario, node), ["eth0 192.168.1.3", "wlan0 10.0.0.5"]);
    let (_, via) = scenario.next_hop(node, [198, 51, 100, 1].into()).unwrap();
    assert_eq!(via.to_string(), "192.168.1.1");
}

#[test]
fn a_faulty_node_is_refused_with_the_cause_and_leaves_nothing_behind() {
    let scenario = base();
    let cases = [
        ("{at: [0, 0]}", "needs the name of a `node`"),
        ("taxi", "no node `taxi` to bring back"),
        ("{node: 'a b'}", "cannot be a host name"),
        ("{node: GATE}", "is taken already, by the node `gate`"),
        ("{node: gate.lan}", "by an interface of `gate`"),
        ("'a b'", "cannot be a host name"),
        ("car", "that is a group"),
        ("{node: car}", "is taken already, by the group `car`"),
        ("{node: gate, command: date}", "with other settings"),
        ("{node: gate, group: car}", "with other settings"),
        ("{node: x, group: cars}", "did you mean `car`"),
        ("{node: x, group: car, command: date}", "has that group's settings"),
        ("{node: x, group: sensor}", "with `protocols` cannot be added"),
        ("{node: x, ports: ['80']}", "with `ports` cannot be added"),
        ("{node: x, count: 2}", "adds one node"),
        ("{node: x, comand: date}", "did you mean `command`"),
        ("{node: x, at: [[0, 0], [1, 1]]}", "several places"),
        ("{node: x, at: {latitude: 1, longitude: 2}}", "where on the Earth"),
        ("{node: x, command: 'ping {address:nobody}'}", "no node `nobody`"),
        ("{node: x, command: date, depends_on: [x]}", "no node or group"),
        ("{node: x, networks: {lan: {address: 192.168.1.1}}}", "`gate` has the address"),
        ("{node: x, networks: {lan: {rate: auto}}}", "`access: shared`"),
    ];
    for (settings, cause) in cases {
        let fault = add(&scenario, settings).expect_err(settings).to_string();
        assert!(fault.contains(cause) && fault.contains("event:1:"), "{settings}: {fault}");
    }
    assert_eq!((scenario.node_count(), scenario.interface_count()), (3, 4));
}

#[test]
fn a_small_subnet_runs_out_of_addresses() {
    let scenario = base();
    let add = |index| add(&scenario, &format!("{{node: pc-{index}, networks: [lan]}}"));
    assert!((0..5).all(|index| add(index).is_ok()));
    assert!(add(5).unwrap_err().to_string().contains("has no address left"));
}

#[test]
fn the_same_settings_again_mean_the_same_node() {
    let scenario = base();
    let first = add(&scenario, "{node: x, at: [0, 0], command: date}").unwrap();
    assert_eq!(add(&scenario, "{node: x, at: [9, 9], command: date}").unwrap(), first);
    assert!(add(&scenario, "{node: x, command: uptime}").is_err());
}

#[test]
fn a_written_node_can_be_named_anywhere_and_is_recorded_with_its_folder() {
    let text = "networks: {lan: {wired: true}}
nodes: {a: {command: 'ping {address:late}'}}
traffic: [{from: a, to: late}]
events:
  - {at: 9s, cut: [a, late]}
  - {at: 5s, add: {node: late, networks: [default, lan], command: date}}";
    let resolved = load_text("t", text, &[]).unwrap().resolved();
    let here = std::env::current_dir().unwrap();
    assert_eq!(resolved["events"][1]["add"]["directory"], here.to_str().unwrap());
    assert_eq!(load_text("t", &resolved.to_string(), &[]).unwrap().node_count(), 2);
}

#[test]
fn the_variables_and_passwords_of_an_added_node_are_secrets() {
    let own = "environment: {TOKEN: hunter2hunter2}, command: [app, --password, opensesame]";
    let text = format!("nodes: {{a: {{}}}}\nevents: [{{at: 1s, add: {{node: x, {own}}}}}]");
    let written = load_text("t", &text, &[]).unwrap();
    let live = base();
    add(&live, &format!("{{node: x, {own}}}")).unwrap();
    for scenario in [&written, &live] {
        assert_eq!(scenario.secrets().hide("hunter2hunter2 opensesame"), "*** ***");
    }
    let mut shown = written.resolved();
    written.secrets().mask(&mut shown);
    assert_eq!(shown["events"][0]["add"]["environment"]["TOKEN"], "***");
}
