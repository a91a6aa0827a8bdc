//! The Wireshark dissector, as tshark runs it.

use std::collections::BTreeMap;

use emud_node::REGISTRY;

use crate::desk::{Desk, desk_with};

const DISSECTOR: &str = include_str!("../../../wireshark/emud.lua");

/// Wireshark can be set up to ignore root's scripts, so it runs as someone else.
fn desk_with_dissector() -> Option<Desk> {
    let desk = desk_with(&["tshark", "text2pcap"]).and_then(Desk::without_root)?;
    desk.write("emud.lua", DISSECTOR);
    Some(desk)
}

/// A line for each frame that passes `filter`, with `|` between the fields.
fn dissect(desk: &Desk, capture: &str, filter: &str, fields: &[&str]) -> Vec<String> {
    let fields = fields.join(" -e ");
    // With another home, it does not also load a copy that the user has installed.
    let ran = desk.shell(&format!(
        "HOME=$PWD tshark -n -X lua_script:emud.lua -r {capture} -Y '{filter}' \
         -T fields -E 'separator=|' -e {fields}"
    ));
    ran.exits(0).stdout().lines().map(String::from).collect()
}

/// Puts datagrams, given in hexadecimal, into `made.pcapng`.
fn make_capture(desk: &Desk, datagrams: &[&str]) {
    let lines: Vec<_> = datagrams.iter().map(|bytes| format!("0000 {bytes}\n")).collect();
    desk.write("made.txt", &lines.concat());
    desk.shell("HOME=$PWD text2pcap -u 3683,3683 made.txt made.pcapng").exits(0);
}

#[test]
fn every_protocols_frames_are_decoded_and_counted_as_in_the_summary() {
    let Some(desk) = desk_with_dissector() else { return };
    for (scenario, protocol, capture) in [
        ("hello", "cqp", "full"),
        ("prices", "broker", "full"),
        ("smart-space", "sib", "headers"),
        ("field-clinic", "agents", "full"),
        ("office", "solar", "headers"),
    ] {
        desk.shell(&format!(
            "rm -rf out; $EMUD up {scenario} --backend sim --out out --duration 10s \
             --set 'expect=[]' --set capture={capture}"
        ))
        .exits(0);
        let sound = "emud.sender == ip.src && !emud.malformed && !_ws.malformed && !_ws.lua.error";
        let mut counts = BTreeMap::new();
        for number in dissect(&desk, "out/capture.pcapng", sound, &["emud.protocol"]) {
            let known = REGISTRY.iter().find(|known| known.number().to_string() == number);
            *counts.entry(known.map_or("net", |known| known.name())).or_insert(0.0) += 1.0;
        }
        let sent = |name: &str| desk.metric(&format!("{name}.frames_sent"));
        let expected = BTreeMap::from([("net", sent("net")), (protocol, sent(protocol))]);
        assert_eq!(counts, expected, "{scenario}");
        assert_eq!(counts.values().sum::<f64>(), sent("medium"), "{scenario}");
    }
}

#[test]
fn every_type_of_packet_is_put_into_words_and_an_unknown_protocol_goes_by_its_number() {
    let Some(desk) = desk_with_dissector() else { return };
    let cases = [
        ("45 01 00 00 02 01 01 aa c8 00", "EMUD|hello, advert of cqp, advert of protocol 200"),
        ("45 01 ac 02 01 01 04 02 68 69", "CQP|bid, len 2"),
        ("45 01 00 01 c8 07 00", "EMUD/200|message 7, len 0"),
        (
            "45 01 00 02 ac 02 ff ff ff ff ff ff ff ff ff 01 02 08 03 00 00",
            "SIB|join, flood 18446744073709551615 from 10.0.1.51, hop 2 of 8, len 0",
        ),
        (
            "45 01 00 03 00 01 01 01 09 02 05 05 02 01 ff",
            "SOLAR|events, 10.0.0.1 → 10.0.0.2, hop 1, fragment 3 of 5, len 1",
        ),
        (
            "45 01 01 03 01 00 01 02 04 09 02 01",
            "AGENTS|fragment receipt, 10.0.0.2 → 10.0.0.1, hop 1, for fragment 3",
        ),
        (
            "45 01 00 04 00 07 01 02 05",
            "EMUD|route request, flood 7 from 10.0.0.1, hop 1 of 2, seeks 10.0.0.6",
        ),
        ("45 01 05 05 05 00 01 09", "EMUD|route reply, 10.0.0.6 → 10.0.0.1, hop 1"),
        ("45 01 00 06 02 05 fa 01", "EMUD|route error, lost 10.0.0.6, lost 10.0.1.1"),
    ];
    make_capture(&desk, &cases.map(|(bytes, _)| bytes));
    // The names of the columns' fields changed in Wireshark 4.2. Their formats did not.
    let ran = desk.shell(
        "HOME=$PWD tshark -n -X lua_script:emud.lua -r made.pcapng \
         -o 'gui.column.format:Protocol,%p,Info,%i' -T tabs",
    );
    let columns = ran.exits(0).stdout().replace('\t', "|");
    let lines: Vec<_> = columns.lines().map(str::trim).collect();
    assert_eq!(lines, cases.map(|(_, words)| words));
    let bid = "emud.protocol == \"cqp\" && emud.message == \"bid\"";
    let fields = ["emud.sender", "emud.payload"];
    assert_eq!(dissect(&desk, "made.pcapng", bid, &fields), ["10.0.1.51|6869"]);
}

#[test]
fn a_malformed_datagram_has_an_expert_note_that_says_why() {
    let Some(desk) = desk_with_dissector() else { return };
    let cases = [
        ("46 01 00 00 00", "it does not begin with E"),
        ("45 02 00 00 00", "its version is 2, not 1"),
        ("45 01 00 07", "there is no type 7"),
        ("45 01 00 03 00 01 01 03", "there is no cargo 3"),
        ("45 01 00 01 01 04 03 68 69", "it ends too soon"),
        ("45 01 00 06 ff ff ff ff 0f", "it ends too soon"),
        ("45 01 ff ff ff ff 10 00 00", "a number has more than 32 bits"),
        ("45 01 00 00 00 00", "bytes are left over"),
    ];
    make_capture(&desk, &cases.map(|(bytes, _)| bytes));
    assert_eq!(
        dissect(&desk, "made.pcapng", "emud.malformed", &["_ws.expert.message"]),
        cases.map(|(_, fault)| format!("Malformed: {fault}"))
    );
}

#[test]
fn the_dissector_lists_every_protocol_with_its_number_and_its_messages() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>().replace(",}", "}");
    for protocol in REGISTRY {
        let messages: Vec<_> = protocol.messages().iter().map(|name| format!("{name:?}")).collect();
        let number = protocol.number();
        let name = protocol.name();
        let messages = messages.join(", ");
        let entry = format!("[{number}] = {{ name = {name:?}, messages = {{ {messages} }} }}");
        assert!(squeezed(DISSECTOR).contains(&squeezed(&entry)), "emud.lua lacks {entry}");
    }
}
