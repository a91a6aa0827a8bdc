use std::time::Duration;

use crate::{Scenario, load_text};

fn load(nodes: &str) -> Result<Scenario, String> {
    load_text("test", &format!("nodes: {nodes}"), &[]).map_err(|fault| fault.to_string())
}

#[test]
fn a_groups_nodes_take_the_hosts_ports_in_turn() {
    let ports = "['8000:80', '127.0.0.1:9000-9009:53-54/udp', 22, {target: 1, published: 7000}]";
    let scenario = load(&format!("{{a: {{count: 2, ports: {ports}}}}}")).unwrap();
    let ports = scenario.groups[0].services.ports.iter();
    let ports = ports.map(|it| format!("{}>{}:{}", it.host.unwrap_or(0), it.node.0, it.target));
    assert_eq!(
        Vec::from_iter(ports).join(" "),
        "8000>0:80 8001>1:80 9000>0:53/udp 9001>0:54/udp 9002>1:53/udp 9003>1:54/udp \
         0>0:22 0>1:22 7000>0:1 7001>1:1"
    );
}

#[test]
fn time_0_waits_for_those_that_need_no_link_and_those_that_ask() {
    let scenario = load(
        "{db: {command: x, ready: {port: 1}},
          app: {command: x, ready: {port: 1}, depends_on: [db]},
          slow: {command: x, ready: {port: 1, before_start: false}},
          job: {command: x},
          own: {command: x, ready: {log: x, before_start: true}, depends_on: {job: }}}",
    );
    let groups = scenario.unwrap().groups.into_iter();
    let early = groups.filter(|group| group.services.starts_early).map(|group| group.name.value);
    assert_eq!(Vec::from_iter(early), ["db", "job", "own"]);
}

#[test]
fn a_receivers_rate_has_three_spellings() {
    for rate in ["5Hz", "5/s", "5"] {
        let scenario = load(&format!("{{a: {{gps: {{rate: {rate}}}}}}}")).unwrap();
        let interval = scenario.groups[0].services.gps.as_ref().unwrap().interval;
        assert_eq!(interval, Duration::from_millis(200));
    }
    let off = load("{a: {gps: false, uplink: false}}").unwrap();
    assert!(off.groups[0].services.first_key().is_none());
    assert_eq!(off.groups[0].services.resolver(), None);
}

#[test]
fn faulty_services_are_refused_with_their_cause() {
    let cases = [
        ("{a: {ports: '1:2'}}", "takes a list"),
        ("{a: {ports: ['70000:80']}}", "`70000` is not a port"),
        ("{a: {ports: ['80:0']}}", "`0` is not a port"),
        ("{a: {ports: ['9-8:80']}}", "ends before it begins"),
        ("{a: {ports: ['80:80/sctp']}}", "neither `tcp` nor `udp`"),
        ("{a: {ports: ['0.0.0.0:80:80']}}", "127.0.0.1 only"),
        ("{a: {ports: ['1-65535']}}", "at most 10000 ports"),
        ("{a: {count: 3, ports: ['80-81:80']}}", "needs 3 ports"),
        ("{a: {count: 2, ports: ['65535:80']}}", "needs 2 ports"),
        ("{a: {count: 2, ports: ['80:1']}, b: {ports: ['81:2']}}", "81 leads to a-1:1 already"),
        ("{a: {sysctls: {kernel.shmmax: 1}}}", "names under `net.`"),
        ("{a: {sysctls: {net.//.kernel.shmmax: 1}}}", "not the name of a sysctl"),
        ("{a: {sysctls: [net.a]}}", "`NAME=VALUE`"),
        ("{a: {sysctls: [net.a=1, net.a=2]}}", "set twice"),
        ("{a: {sysctls: {net.a: [1, 2]}}}", "a number or a text"),
        ("{a: {gps: {rate: 0Hz}}}", "between 0.01Hz and 50Hz"),
        ("{a: {gps: {rate: nan}}}", "between 0.01Hz and 50Hz"),
        ("{a: {interface: eth9, gps: true}}", "a real device"),
        ("{a: {ready: {port: 1}}}", "needs a `command`"),
        ("{a: {depends_on: [b], protocols: {cqp: {}}}, b: {}}", "needs a `command`"),
        ("{a: {command: x, ready: {port: 1, log: x}}}", "one of `port`, `log` and `command`"),
        ("{a: {command: x, ready: {log: ''}}}", "is empty"),
        ("{a: {command: x, ready: {port: 1, timeout: 0s}}}", "longer than 0s"),
        ("{a: {command: x, depends_on: [sever]}, server: {}}", "did you mean `server`"),
        ("{a: {count: 2, command: x, depends_on: [a-0]}}", "circle: a → a"),
        (
            "{z: {command: x, depends_on: [a]}, a: {command: x, depends_on: [b]},
              b: {command: x, depends_on: [c]}, c: {command: x, depends_on: [a]}}",
            "circle: a → b → c → a",
        ),
        (
            "{a: {command: x, depends_on: {b: {condition: service_completed_successfully}}}, b: {}}",
            "no `command` that could complete",
        ),
        (
            "{a: {command: x, depends_on: [b], ready: {port: 1, before_start: true}},
              b: {command: x, ready: {port: 1, before_start: false}}}",
            "b has `before_start: false`",
        ),
        (
            "{a: {command: x, depends_on: [b], ready: {port: 1, before_start: true}}, b: {}}\n\
             events: [{at: 0s, kill: b}]",
            "b is not running by then",
        ),
    ];
    for (nodes, cause) in cases {
        let fault = load(&nodes.replace("\n  ", " ")).map(drop).unwrap_err();
        assert!(fault.contains(cause), "{nodes}: {fault}");
    }
}
