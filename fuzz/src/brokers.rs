//! What a running broker reads: statements, and messages whose checksum is right.

use std::io::Read;

use emud_core::wire::{self, Label};
use emud_node::REGISTRY;
use emud_scenario::Scenario;
use emud_sim::Harness;
use emud_world::{NodeId, Time};

thread_local! {
    static SCENARIO: Scenario =
        emud_scenario::load_text("brokers", include_str!("brokers.yaml"), &[]).expect("it loads");
}

pub(crate) fn statement(bytes: &[u8]) -> bool {
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.run_until(Time::from_seconds(1.5));
        harness.ask(NodeId(1), "broker", "fuzz", &String::from_utf8_lossy(bytes));
        harness.run();
        harness.answers.iter().all(|answer| answer.id != "fuzz" || answer.error.is_none())
    })
}

/// A datagram in which some bytes of the broker's message, each given by its place, are replaced.
fn edited(sender: NodeId, datagram: &[u8], edits: &[u8]) -> Option<Vec<u8>> {
    let length = wire::message_bytes(datagram)?;
    let (head, message) = datagram.split_at(datagram.len() - length);
    let mut body = message.get(..length.checked_sub(4)?)?.to_vec();
    if let Some(deflated) = body.clone().strip_prefix(&[0xff]) {
        body.clear();
        flate2::read::DeflateDecoder::new(deflated).read_to_end(&mut body).ok()?;
    }
    for edit in edits.chunks_exact(2) {
        let place = usize::from(edit[0]).checked_rem(body.len())?;
        body[place] = edit[1];
    }
    let mut checksum = crc32fast::Hasher::new_with_initial(sender.0);
    checksum.update(&body);
    body.extend(checksum.finalize().to_le_bytes());
    let spell = |length: usize| match length {
        ..128 => vec![length as u8],
        _ => vec![length as u8 | 128, (length >> 7) as u8],
    };
    Some([&head[..head.len() - spell(length).len()], &spell(body.len()), &body].concat())
}

/// The first byte says which of the run's messages the rest edits.
pub(crate) fn message(bytes: &[u8]) -> bool {
    let Some((&(mut left), edits)) = bytes.split_first() else { return false };
    let mut is_edited = false;
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.tamper(|sender, _, datagram| {
            let is_message = matches!(wire::label(datagram), Some(Label::Message { .. }));
            let is_chosen = is_message && left == 0 && !is_edited;
            left = left.saturating_sub(is_message.into());
            let forged = is_chosen.then(|| edited(sender, datagram, edits)).flatten();
            is_edited |= forged.is_some();
            vec![forged.unwrap_or_else(|| datagram.into())]
        });
        harness.run();
    });
    is_edited
}
