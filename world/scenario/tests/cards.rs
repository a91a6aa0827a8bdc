//! Cards, cells and links as users write them, rightly and wrongly.

use emud_scenario::{Attachment, CardName, load_text};

#[test]
fn what_a_node_has_to_do_decides_which_end_of_a_cable_it_is() {
    let text = "nodes:
      device: {interface: eth1}
      here: {interface: eth2, gateway: true}
      there: {interface: eth3, host: external, command: 'true'}
      pair: {count: 2, radio: [phy1, auto], gateway: true}";
    let scenario = load_text("t", text, &[]).unwrap();
    let attachments: Vec<_> = scenario.nodes.iter().map(|node| &node.attachment).collect();
    let [
        Attachment::Device { external: false, .. },
        Attachment::Card { card: CardName::Wire(_), gateway: true },
        Attachment::Device { external: true, .. },
        Attachment::Card { card: CardName::Radio(first), gateway: true },
        Attachment::Card { card: CardName::Radio(second), gateway: true },
    ] = attachments[..]
    else {
        panic!("{attachments:?}")
    };
    assert_eq!([&**first, &**second], ["phy1", "auto"]);
    assert_eq!(scenario.warnings, [""; 0]);
}

#[test]
fn a_cell_reads_in_its_usual_spellings_and_loads_again_from_the_record() {
    let text = "wifi: {ssid: 42, frequency: 5.18 GHz, bssid: 02-CA-FF-EE-BA-BE, tx_power: 100mW}
nodes: {a: {radio: auto}}";
    let first = load_text("t", text, &[]).unwrap();
    for wifi in [&first.wifi, &load_text("t", &first.resolved().to_string(), &[]).unwrap().wifi] {
        let read = (&*wifi.ssid, wifi.frequency.0, wifi.bssid.0, wifi.tx_power.unwrap().0);
        assert_eq!(read, ("42", 5180, [2, 0xca, 0xff, 0xee, 0xba, 0xbe], 20.0));
    }
}

#[test]
fn settings_that_would_do_nothing_earn_a_warning() {
    let text = "medium: {loss: 5%}\nnodes: {a: {radio: auto}, b: {}}";
    let warnings = load_text("t", text, &[]).unwrap().warnings.join("\n");
    assert!(warnings.contains("never meet") && warnings.contains("do not apply"), "{warnings}");
}

#[test]
fn each_fault_names_its_place_and_cause() {
    let two = "nodes: {a: {radio: auto}, b: {}, c: {}}\n";
    let cases: [(String, &str); _] = [
        ("wifi: {frequency: 6}".into(), "1:19: `6` looks like a channel; write it as `2437MHz`"),
        ("wifi: {frequency: 2.4Hz}".into(), "1:19: `2.4Hz` is not the centre"),
        ("wifi: {tx_power: 10}".into(), "1:18: `10` is not a power"),
        ("wifi: {tx_power: 0mW}".into(), "1:18: `0mW` is not between"),
        ("wifi: {ssid: ''}".into(), "1:8: an SSID has from 1 to 32 bytes"),
        ("wifi: {bssid: 'ff:ff:ff:ff:ff:ff'}".into(), "1:15: `ff:ff:ff:ff:ff:ff` is a group's"),
        ("wifi: {bssid: '02:+1:00:00:00:00'}".into(), "is not an address"),
        ("nodes: {a: {count: 2, radio: phy1}}".into(), "1:30: each node needs a card of its own"),
        ("nodes: {a: {radio: auto, interface: eth1}}".into(), "1:37: a node has either"),
        ("nodes: {a: {gateway: true}}".into(), "1:22: a gateway needs"),
        ("nodes: {a: {radio: auto, host: external}}".into(), "1:20: an external node uses"),
        ("nodes: {a: {mobility: phyiscal}}".into(), "did you mean `physical`?"),
        ("nodes: {a: {medium: {queue: 0}}}".into(), "1:29: a queue holds"),
        (format!("{two}events: [{{at: 1s, link: {{from: b, to: c}}}}]"), "2:25: `link` needs"),
        (
            format!("{two}events: [{{at: 1s, link: {{from: a, to: b, loss: 1%}}}}]"),
            "2:32: `a` is on a real",
        ),
    ];
    for (text, expected) in cases {
        let fault = load_text("t", &text, &[]).unwrap_err().to_string();
        assert!(fault.contains(expected), "{text}\n{fault}");
    }
}
