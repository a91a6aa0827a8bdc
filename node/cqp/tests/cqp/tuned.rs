//! The tuned policy: each idea, on and off.

use emud_sim::Harness;
use emud_world::Seed;
use rand::RngExt;

use crate::stage::{Stage, column, frames, kind, metric, numbers, sorted};

const SHOP: &str =
    "shop: {at: [50, 0], protocols: {cqp: {role: beacon, data: {t: t.csv, u: u.csv}}}}";

/// A tuned car among `others`, which looks in its cache with `peek` as the run ends at 60s.
fn stage(car: &str, others: &str, events: &str, peek: &str) -> Stage {
    let text = format!(
        "duration: 60s\nnodes:
  car: {{at: [0, 0], protocols: {{cqp: {{policy: tuned, {car}}}}}}}
  {others}
events: [{events} {{at: 59s, id: q, node: car, ask: {{cqp: '{peek} TIME 0s'}}}}]"
    );
    let places =
        (0..50).fold("n,x,y\n".into(), |text: String, n| format!("{text}{n},{},0\n", n * 100));
    Stage::new(&text, &[("t.csv", &numbers(0..1000)), ("u.csv", &places)])
}

fn wanting(query: &str, tuning: &str) -> String {
    format!("profile: [{{query: '{query}'}}], tuning: {{{tuning}}}")
}

fn cached(run: &Harness<'_>) -> Vec<i64> {
    sorted(column(run, "q"))
}

#[test]
fn one_request_and_one_delivery_serve_a_whole_profile_from_a_published_beacon() {
    let profile = "profile: [{query: SELECT n FROM t WHERE n < 3 LIMIT 3}, {query: SELECT n FROM t WHERE n > 997 LIMIT 2}]";
    for (tuning, expected) in [("", (1, 1)), ("bundle: false", (2, 2)), ("batch: false", (1, 5))] {
        let stage = stage(&format!("{profile}, tuning: {{{tuning}}}"), SHOP, "", "SELECT n FROM t");
        let run = stage.run();
        assert_eq!(cached(&run), [0, 1, 2, 998, 999]);
        assert_eq!((frames(&run, "request"), frames(&run, "delivery")), expected);
        assert_eq!(frames(&run, "gossip"), 0);
    }
}

#[test]
fn it_gathers_hours_before_the_need_and_nothing_after_it() {
    for (during, tuning, rows) in
        [("[3h, 4h]", "", 4), ("[3h, 4h]", "early: false", 0), ("[0s, 5s]", "", 0)]
    {
        let car = format!(
            "profile: [{{query: SELECT n FROM t WHERE n < 4, during: {during}}}], tuning: {{{tuning}}}"
        );
        let stage = stage(
            &car,
            SHOP,
            "{at: 0s, kill: shop}, {at: 9s, start: shop},",
            "SELECT n FROM t WHERE n < 4",
        );
        let mut run = stage.harness();
        run.tamper(|_, _, datagram| {
            Vec::from_iter((kind(datagram) != Some("gossip")).then(|| datagram.into()))
        });
        run.run();
        assert_eq!(cached(&run).len(), rows, "{during} {tuning}");
    }
}

#[test]
fn it_asks_for_what_will_match_at_the_need_and_not_for_what_matches_now() {
    for (tuning, expected) in [("", vec![500, 501]), ("forecast: false", vec![])] {
        let desire =
            "query: SELECT n FROM t WHERE n BETWEEN now AND now + 0.5, during: [500s, 501s]";
        let stage = stage(
            &format!("profile: [{{{desire}}}], tuning: {{{tuning}}}"),
            SHOP,
            "",
            "SELECT n FROM t WHERE n > 99",
        );
        assert_eq!(cached(&stage.run()), expected);
    }
}

#[test]
fn a_full_cache_keeps_the_rows_near_where_the_user_will_ask() {
    for (tuning, keeps) in [("", true), ("curate: false", false)] {
        let car = wanting("SELECT n FROM u WHERE distance(u, here) < 350 LIMIT [4, 8]", tuning);
        let stage = stage(&format!("cache: 2KiB, {car}"), SHOP, "", "SELECT n FROM u WHERE n < 4");
        assert_eq!(cached(&stage.run()) == [0, 1, 2, 3], keeps);
    }
}

#[test]
fn a_class_without_conditions_is_fetched_only_as_far_as_it_joins() {
    let join = "SELECT t.n FROM u, t WHERE u.n BETWEEN 7 AND 8 AND t.n = u.x LIMIT 2";
    let [narrow, broad] = ["", "semijoin: false"].map(|tuning| {
        let stage = stage(&wanting(join, tuning), SHOP, "", "SELECT n FROM t");
        let run = stage.run();
        (cached(&run), metric(&run, "plans.half"))
    });
    assert_eq!(narrow, (vec![700, 800], 1.0));
    assert!(broad.0.len() > 100);
}

#[test]
fn a_join_with_more_rows_than_a_semijoin_covers_is_still_met() {
    let join = "SELECT t.n FROM u, t WHERE u.n < 10 AND t.n = u.x LIMIT [10, 10]";
    let stage = stage(&wanting(join, ""), SHOP, "", join);
    assert_eq!(cached(&stage.run()), Vec::from_iter((0..1000).step_by(100)));
}

#[test]
fn a_long_scan_comes_piece_by_piece_with_no_row_twice_and_then_stops() {
    let stage = stage(&wanting("SELECT n FROM t WHERE n < 900", ""), SHOP, "", "SELECT n FROM t");
    let run = stage.run();
    assert_eq!(cached(&run), Vec::from_iter(0..256));
    assert_eq!((metric(&run, "rows.pulled"), frames(&run, "request")), (256.0, 4));
}

#[test]
fn a_beacon_that_had_nothing_is_not_asked_again_at_the_next_meeting_nor_is_its_neighbour() {
    let requests = |shops: &str, events, tuning| {
        let desire = "query: SELECT n FROM t WHERE n < 0, during: [3h, 4h]";
        let car = format!("profile: [{{{desire}}}], tuning: {{{tuning}}}");
        frames(&stage(&car, shops, events, "SELECT n FROM t").run(), "request")
    };
    let twice = "{at: 10s, cut: [car, shop]}, {at: 20s, restore: [car, shop]},";
    assert_eq!(requests(SHOP, twice, "thrift: false"), 1);
    assert_eq!(requests(SHOP, twice, "thrift: false, memory: false"), 2);
    let pair = SHOP.replace("at: [50, 0]", "at: [[50, 0], [0, 50]]");
    assert_eq!([requests(&pair, "", ""), requests(&pair, "", "thrift: false")], [1, 2]);
}

#[test]
fn a_mild_condition_is_left_out_of_the_request_and_still_holds_in_the_answer() {
    let query = "SELECT n FROM t WHERE n < 4 AND n <> 2";
    for (tuning, expected) in [("", &[0, 1, 2, 3][..]), ("brief: false", &[0, 1, 3])] {
        assert_eq!(
            cached(&stage(&wanting(query, tuning), SHOP, "", "SELECT n FROM t").run()),
            expected
        );
    }
    assert_eq!(cached(&stage(&wanting(query, ""), SHOP, "", query).run()), [0, 1, 3]);
}

#[test]
fn a_car_is_asked_too_but_an_unwilling_one_is_not_pestered() {
    for (willingness, tuning, expected) in
        [("100%", "", (4, 1)), ("100%", "hearsay: false", (0, 0)), ("0%", "", (0, 1))]
    {
        let other = format!(
            "other: {{protocols: {{cqp: {{willingness: {willingness}, data: {{t: t.csv}}}}}}}}"
        );
        let stage =
            stage(&wanting("SELECT n FROM t WHERE n < 4", tuning), &other, "", "SELECT n FROM t");
        let run = stage.run();
        assert_eq!((cached(&run).len(), frames(&run, "request")), expected);
    }
}

#[test]
fn gossip_goes_on_for_a_car_with_no_profile_or_one_that_is_not_quiet() {
    for car in [String::new(), wanting("SELECT n FROM t WHERE n < 0", "quiet: false")] {
        assert!(metric(&stage(&car, SHOP, "", "SELECT n FROM t").run(), "rows.gossiped") > 30.0);
    }
}

#[test]
fn every_row_comes_although_datagrams_are_lost_repeated_and_cut_short() {
    for seed in 0..8 {
        let car = wanting("SELECT n FROM t WHERE n < 400 LIMIT [400, 400]", "");
        let stage = stage(&format!("timers: {{pause: 1s}}, {car}"), SHOP, "", "SELECT n FROM t");
        let (mut run, mut random) = (stage.harness(), Seed(seed).stream());
        run.tamper(move |_, _, datagram| match random.random_range(0..10) {
            0 | 1 => Vec::new(),
            2 => vec![datagram.into(), datagram.into()],
            3 => vec![datagram[..random.random_range(0..datagram.len())].into()],
            _ => vec![datagram.into()],
        });
        run.run();
        assert_eq!(cached(&run), Vec::from_iter(0..400), "seed {seed}");
    }
}

#[test]
fn a_car_carries_a_beacons_rows_to_one_that_never_passes_it() {
    let rows = |bus: &str| {
        let others = format!(
            "shop: {{at: [900, 0], protocols: {{cqp: {{role: beacon, QUIET, data: {{t: t.csv}}}}}}}}
  van: {{at: [900, 50], protocols: {{cqp: {{QUIET}}}}}}
  bus:
    mobility: {{waypoints: [[10s, 900, 9], [40s, 0, 9]]}}
    protocols: {{cqp: {{policy: tuned, profile: [{{query: SELECT n FROM t WHERE n < 0}}], {bus}}}}}"
        );
        let stage =
            stage(&wanting("SELECT n FROM t WHERE n < 3", ""), &others, "", "SELECT n FROM t");
        cached(&stage.run())
    };
    assert_eq!(rows(""), [0, 1, 2]);
    assert!(rows("tuning: {carry: false}").is_empty());
}

#[test]
fn a_car_that_carries_nothing_passes_over_few_beacons() {
    // The second beacon is there from a fortieth to a twentieth of the wait.
    let car = "profile: [{query: SELECT n FROM t WHERE n < 2, during: [200s, 300s]}]";
    let beacons = format!("{SHOP}\n  {}", SHOP.replace("shop", "late"));
    let events = "{at: 0s, kill: late}, {at: 5s, start: late}, {at: 10s, kill: late},";
    assert_eq!(frames(&stage(car, &beacons, events, "SELECT n FROM t").run(), "request"), 2);
}
