//! `routes: shortest`.

use emud_medium::add_shortest_routes;

use crate::rig::scenario;

/// The nodes that a packet passes on its way from the first node to the last.
fn path(text: &str) -> Vec<String> {
    let mut scenario = scenario(&format!("{{routes: shortest, {text}}}"));
    add_shortest_routes(&mut scenario);
    let last = scenario.nodes.last().unwrap().id;
    let goal = scenario.interface(last.first_interface()).address;
    let next = |node: &_| {
        let (_, via) = scenario.next_hop(*node, goal).filter(|_| *node != last)?;
        Some(scenario.interface(scenario.owner_of(via)?).node)
    };
    let nodes = std::iter::successors(Some(scenario.nodes[0].id), next).take(10);
    nodes.map(|node| scenario.node(node).name.clone()).collect()
}

#[test]
fn of_the_paths_with_the_fewest_hops_the_quickest_is_taken() {
    let text = "nodes: {a: {}, slow: {}, quick: {}, x: {}, y: {}, z: {}}, links: [
        {between: [a, slow], rate: 64kbit}, [slow, z], {between: [a, quick], delay: 50ms}, [quick, z],
        [a, x], [x, y], [y, z]]";
    assert_eq!(path(text), ["a", "quick", "z"]);
}

#[test]
fn a_link_that_goes_one_way_or_loses_most_is_passed_over() {
    for direct in ["{from: a, to: z}", "{between: [a, z], loss: 90%}"] {
        let text =
            format!("nodes: {{a: {{}}, b: {{}}, z: {{}}}}, links: [{direct}, [a, b], [b, z]]");
        assert_eq!(path(&text), ["a", "b", "z"]);
    }
}

#[test]
fn heights_count_in_the_distance() {
    let text = "nodes: {a: {at: [0, 0]}, b: {at: [50, 0, 50]}, z: {at: [100, 0, 100]}}";
    assert_eq!(path(text), ["a", "b", "z"]);
}

#[test]
fn an_address_is_reached_over_its_own_network_even_where_another_has_fewer_hops() {
    let text = |networks| {
        format!(
            "networks: {{far: {{range: 1km}}}}, nodes: {{a: {{at: [0, 0], networks: [default, far]}},
             b: {{at: [100, 0]}}, z: {{at: [200, 0], networks: {networks}}}}}"
        )
    };
    assert_eq!(path(&text("[default, far]")), ["a", "b", "z"]);
    assert_eq!(path(&text("[far, default]")), ["a", "z"]);
}
