//! Random queries give the same over the quads that were fetched for them as over all quads.

use emud_world::{NodeId, Seed};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Gathered, Progress, Solved, Step, query};
use crate::store::{Change, Fact, Graph, Store};
use crate::term::{BlankNamer, Term};

const NODES: [&str; 4] = ["<x:a>", "<x:b>", "<x:c>", "<x:g>"];
const PREDICATES: [&str; 3] = ["<x:p>", "<x:q>", "<x:r>"];
const VARIABLES: [&str; 4] = ["?x", "?y", "?z", "?g"];

fn pick(random: &mut impl RngExt, from: &[&'static str]) -> &'static str {
    from.choose(random).unwrap()
}

fn store(random: &mut impl RngExt) -> Store {
    let graphs = ["", "", "<x:g>", "<x:a>", "<x:h>"];
    let fact = |number| {
        let quad =
            [&NODES[..], &PREDICATES, &NODES, &graphs].map(|it| Term::from(pick(random, it)));
        Fact { tag: ((NodeId(0), 0), number), quad, is_shared: false }
    };
    let mut store = Store::new(&[]);
    store.apply(&Change { facts: (0..30).map(fact).collect(), ..Change::default() });
    store
}

fn triple(random: &mut impl RngExt) -> String {
    let [subject, object] =
        [(); 2].map(|()| pick(random, &["?x", "?x", "?y", "?y", "?z", "?g", "<x:a>", "<x:none>"]));
    let [p, q] = [(); 2].map(|()| pick(random, &PREDICATES));
    let path = match random.random_range(0..14) {
        0 => format!("{p}*"),
        1 => format!("{p}?"),
        2 => format!("({p}*/{q}?)|^{q}"),
        3 => format!("({p}?/{q})+"),
        _ => p.into(),
    };
    format!("{subject} {path} {object} .")
}

fn group(random: &mut impl RngExt, depth: u32) -> String {
    if depth == 0 {
        return triple(random);
    }
    let a = group(random, depth - 1);
    let other_depth = random.random_range(0..depth);
    let b = group(random, other_depth);
    let variable = pick(random, &VARIABLES);
    match random.random_range(0..14) {
        0 => format!("{{ {a} }} {{ {b} }}"),
        1 => format!("{{ {a} }} UNION {{ {b} }}"),
        2 => format!("{a} OPTIONAL {{ {b} }}"),
        3 => format!("OPTIONAL {{ {a} }}"),
        4 => format!("{a} MINUS {{ {b} }}"),
        5 => format!("{a} FILTER EXISTS {{ {b} }}"),
        6 => format!("{a} FILTER NOT EXISTS {{ {b} }}"),
        7 => format!("{a} VALUES {variable} {{ <x:a> <x:g> <x:none> }}"),
        8 => format!("{{ SELECT (COUNT(*) AS ?n) {{ {a} }} }}"),
        9 => format!("{{ SELECT {variable} {{ {a} }} ORDER BY {variable} LIMIT 2 }}"),
        10 => format!("GRAPH {} {{ {a} }}", pick(random, &["<x:g>", "<x:none>"])),
        _ => format!("GRAPH ?g {{ {a} }}"),
    }
}

fn evaluate(step: &Step, graph: &Graph) -> Solved {
    step.evaluate(graph, BlankNamer::new(String::new())).0.unwrap()
}

fn fetched(step: &Step, store: &Store) -> Graph {
    let mut gathered = Gathered::new();
    while let Progress::Fetch(wants) = step.progress(&gathered, BlankNamer::new(String::new())) {
        gathered.extend(wants.into_iter().map(|want| (want.clone(), store.find(&want))));
    }
    let mut graph = Graph::new();
    for (quad, _) in gathered.values().flat_map(|found| &found.quads) {
        let ids = graph.ids(quad);
        graph.insert(ids);
    }
    graph
}

#[test]
fn the_quads_that_are_fetched_for_a_query_are_all_that_it_needs() {
    const QUERIES: u64 = 2000;
    let mut with_rows = 0;
    for seed in 0..QUERIES {
        let mut random = Seed(seed).stream();
        let store = store(&mut random);
        let from = pick(&mut random, &["", "", "", "FROM <x:g> FROM <x:h> FROM NAMED <x:a>"]);
        let text = format!("SELECT * {from} {{ {} }}", group(&mut random, 3));
        let step = Step::Query(query(&text).unwrap().into());
        let whole = evaluate(&step, store.graph());
        assert_eq!(evaluate(&step, &fetched(&step, &store)), whole, "seed {seed}: {text}");
        with_rows += u64::from(!whole.table().1.is_empty());
    }
    assert!(with_rows > QUERIES / 3, "too few have rows to prove much: {with_rows}");
}
