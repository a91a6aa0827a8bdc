//! The example of a program that is emud with one more protocol.

use std::path::Path;

use crate::desk::{Desk, desk_with};

#[test]
fn a_users_protocol_runs_in_real_nodes_and_in_virtual_time() {
    let Some(_) = desk_with(&[]) else { return };
    // Cargo builds the examples before it runs the tests.
    let desk =
        Desk::of(Path::new(env!("CARGO_BIN_EXE_emud")).with_file_name("examples/gossip"), None);
    let scenario = include_str!("../../examples/gossip.yaml");
    let run = desk.start_live(scenario);
    desk.wait_for("out/logs/third.log", "heard: the bridge is shut");
    desk.live("ask third gossip 'it is open'").exits(0).prints("the bridge is shut");
    desk.wait_for("out/logs/first.log", "heard: it is open");
    run.interrupt();
    assert_eq!(desk.metric("gossip.coverage"), 1.0);
    desk.emud("up test.yaml --backend sim").exits(0).prints("Rumours heard");
    desk.emud("up test.yaml --backend sim --set nodes.third.at=[900,0]").exits(1).prints("66.7%");
    desk.emud("check test.yaml --set nodes.third.protocols.gossip.evry=1s")
        .exits(2)
        .complains("`every`");
}

#[test]
fn a_protocol_written_against_the_untyped_trait_runs_and_scores() {
    let program = Path::new(env!("CARGO_BIN_EXE_emud")).with_file_name("examples/gossip-untyped");
    let desk = Desk::of(program, None);
    desk.write("test.yaml", include_str!("../../examples/gossip.yaml"));
    desk.emud("up test.yaml --backend sim").exits(0).prints("Rumours heard");
    desk.emud("up test.yaml --backend sim --set nodes.third.at=[900,0]").exits(1).prints("66.7%");
}
