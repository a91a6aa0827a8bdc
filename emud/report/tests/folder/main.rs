//! Results folders, written and reduced through the public interface.

mod run;

use std::fs;

use emud_report::*;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption::IfName;
use pcap_file::pcapng::{Block, PcapNgReader};
use run::{Echo, Run};
use serde_json::json;

fn value(summary: &Summary, metric: &str) -> f64 {
    summary.metrics[metric].value
}

#[test]
fn the_summary_has_the_documented_shape_and_counts_whole_frames() {
    let run = Run::new();
    run.summary();
    let mut json: serde_json::Value = serde_json::from_str(&run.text("summary.json")).unwrap();
    let metrics = json["metrics"].take();
    let expected = json!({
        "format": 1, "scenario": "duet", "backend": "userspace", "status": "passed", "nodes": 2,
        "fidelity": {"verdict": "good", "reasons": []}, "metrics": null,
        "expectations": [], "failures": [], "warnings": [], "error": null,
        "headlines": [{"label": "Answered", "metric": "echo.answered"}],
    });
    assert_eq!(json, expected);
    assert_eq!(
        metrics["echo.bytes_sent"],
        json!({"value": 510, "unit": "bytes", "better": "lower"})
    );
    assert_eq!(metrics["echo.answered"], json!({"value": 0.5, "unit": "ratio", "better": null}));
    assert_eq!(metrics["medium.frames_sent"]["value"], 50);
    assert_eq!(metrics["medium.bytes_sent"]["value"], 10 * (47 + 51 + 98 + 45 + 42));
    assert_eq!(metrics["net.bytes_sent"]["value"], 470);
    assert_eq!(metrics["net.forwarded"]["value"], 5);
    let page = run.text("report.html");
    for name in ["net hello", "echo reply", "icmp", "udp", "arp"] {
        assert!(page.contains(&format!("<td>{name}</td><td class=\"number\">10</td>")), "{name}");
    }
}

#[test]
fn the_capture_names_each_sender_and_keeps_nanoseconds() {
    let run = Run::new();
    let mut reader =
        PcapNgReader::new(fs::File::open(run.file("capture.pcapng")).unwrap()).unwrap();
    let mut packets = Vec::new();
    while let Some(block) = reader.next_block() {
        if let Block::EnhancedPacket(packet) = block.unwrap().0 {
            packets.push((packet.interface_id, packet.timestamp.as_nanos()));
        }
    }
    assert_eq!((packets.len(), packets[5]), (50, (1, 1_700_000_001_000_000_007)));
    assert!(reader.interfaces()[1].options.contains(&IfName("bob".into())));
}

#[test]
fn the_figures_are_the_same_from_a_capture_that_is_whole_limited_deleted_or_cut_off() {
    let whole = Run::new().summary();
    let limited = Run::capturing(1000);
    assert!((870..=1000).contains(&fs::metadata(limited.file("capture.pcapng")).unwrap().len()));
    assert_eq!(limited.summary(), whole);

    let run = Run::new();
    run.edit("capture.pcapng", |bytes| bytes.truncate(bytes.len() - 10));
    let cut_off = run.summary();
    assert_eq!(cut_off.metrics, whole.metrics);
    assert!(cut_off.warnings[0].contains("after 49 of 50 frames"), "{:?}", cut_off.warnings);

    fs::remove_file(run.file("capture.pcapng")).unwrap();
    assert_eq!(run.summary(), whole);
}

#[test]
fn counts_that_disagree_are_reported() {
    let mut run = Run::new();
    // The last block is an ARP frame's, of 76 bytes.
    run.edit("capture.pcapng", |bytes| bytes.extend_from_within(bytes.len() - 76..));
    run.evidence.medium.frames_sent = 52;
    let summary = run.summary();
    assert_eq!(value(&summary, "medium.frames_sent"), 51.0);
    assert!(summary.warnings[0].contains("sent 52 frames, but 50"));
    assert!(summary.warnings[1].contains("(51 frames, 2872 bytes) disagrees"));
}

#[test]
fn percentiles_come_from_merged_samples_not_from_averaged_intervals() {
    let run = Run::new();
    let tag = "echo.latency";
    run.log_latencies(&[(tag, 1000, 980), (tag, 9_000_000, 1), (tag, 50_000, 19), ("idle", 1, 0)]);
    let summary = run.summary();
    for (suffix, expected) in [("p50", 0.001), ("p99", 0.05), ("max", 9.0)] {
        assert!((value(&summary, &format!("{tag}.{suffix}")) / expected - 1.0).abs() < 1e-3);
    }
    assert_eq!(value(&summary, "fidelity.link_lag.p99"), 0.0);
}

#[test]
fn with_radios_and_several_machines_a_run_has_every_metric_that_can_be_expected() {
    use emud_report::{CardRecord, Contention, MachineRecord, PeerRecord};
    let mut run = Run::new();
    run.log_latencies(&[("echo.latency", 1000, 1)]);
    assert!(!run.summary().metrics.keys().any(|name| name.starts_with("radio.")));
    let peer =
        |signal, retries| PeerRecord { signal, retries, failed: Some(1), ..Default::default() };
    run.evidence.cards.push(CardRecord {
        node: "a".into(),
        card: "phy0".into(),
        cell: None,
        lost: None,
        outages: Vec::new(),
        peers: vec![peer(vec![(-80, 1), (-40, 2)], Some(7)), peer(vec![(-60, 1)], None)],
    });
    let machine = |offset| MachineRecord {
        folder: "f".into(),
        nodes: Vec::new(),
        clock_offset: Some(offset),
        uncertainty: Some(Default::default()),
        drift: None,
        late_by: Default::default(),
    };
    run.evidence.machines = [0.0, -3.0, 2.0].map(machine).into();
    let airtimes = vec![std::time::Duration::from_secs(1); 2];
    run.evidence.contention = Some(Contention { airtimes, retries: 1, retry_limit_drops: 0 });
    run.evidence.cpu_wait = Some(CpuWait { overall: wait(1, 1), peak: wait(1, 1) });
    run.evidence.oversized = Some(0);
    let summary = run.summary();
    let names = ["signal.min", "signal.mean", "signal.max", "retries", "failed", "lost"];
    let values = names.map(|name| value(&summary, &format!("radio.{name}")));
    assert_eq!(values, [-80.0, -55.0, -40.0, 7.0, 2.0, 0.0]);
    assert_eq!(value(&summary, "field.clock_offset.max"), 3.0);
    assert_eq!(Vec::from_iter(summary.metrics.into_keys()), metric_names(&[&Echo]));
}

#[test]
fn a_run_is_degraded_only_past_a_limit_and_says_which() {
    let mut run = Run::new();
    for (tag, limit, words) in [
        ("fidelity.delay_error", 5000, "by 5.5 ms at the 99th percentile; the limit is 5 ms"),
        ("fidelity.link_lag", 100_000, "links changed late, by 110 ms"),
        ("fidelity.timer_lag", 100_000, "timers fired late, by 110 ms"),
    ] {
        run.log_latencies(&[(tag, limit * 9 / 10, 995), (tag, limit * 10, 5)]);
        assert_eq!(run.summary().fidelity.verdict, Verdict::Good);
        run.log_latencies(&[(tag, limit * 11 / 10, 1)]);
        let Summary { status, fidelity, .. } = run.summary();
        assert_eq!((status, fidelity.verdict), (Status::Passed, Verdict::Degraded));
        assert!(fidelity.reasons[0].contains(words), "{:?}", fidelity.reasons);
    }
    run.log_latencies(&[]);
    run.evidence.medium.dropped = Dropped { loss: 949, host: 1, ..Dropped::default() };
    assert_eq!(run.summary().fidelity.verdict, Verdict::Good);
    run.evidence.medium.dropped = Dropped { loss: 948, host: 2, ..Dropped::default() };
    let reasons = run.summary().fidelity.reasons;
    assert_eq!(reasons, ["the host dropped 0.2% of the receptions; the limit is 0.1%"]);
}

fn wait(millis: u64, seconds: u64) -> Wait {
    let waited = std::time::Duration::from_millis(millis);
    Wait { node: emud_world::NodeId(0), waited, span: std::time::Duration::from_secs(seconds) }
}

#[test]
fn programs_may_wait_for_a_tenth_of_a_run_half_of_a_window_or_half_a_second() {
    let mut run = Run::new();
    for (overall, peak, verdict) in [
        (wait(9_900, 100), wait(4_900, 10), Verdict::Good),
        (wait(10_100, 100), wait(1_100, 10), Verdict::Degraded),
        (wait(5_100, 100), wait(5_100, 10), Verdict::Degraded),
        (wait(490, 1), wait(490, 1), Verdict::Good),
    ] {
        run.evidence.cpu_wait = Some(CpuWait { overall, peak });
        assert_eq!(run.summary().fidelity.verdict, verdict, "{overall:?}, {peak:?}");
    }
}

#[test]
fn the_status_follows_the_ending_then_failures_and_expectations() {
    let mut run = Run::new();
    for (text, measured, status) in [
        ("echo.answered > 50%", Some(0.5), Status::Failed),
        ("echo.latency.p50 < 1s", None, Status::Failed),
        ("echo.answered >= 50%", Some(0.5), Status::Passed),
    ] {
        run.evidence.expectations = vec![text.parse().unwrap()];
        let summary = run.summary();
        assert_eq!((summary.expectations[0].value, summary.status), (measured, status));
    }
    let [node, cause, log_tail] = ["bob", "exited with 3", "out of cheese"].map(String::from);
    run.evidence.failures.push(Failure { node, cause, log_tail });
    assert_eq!(run.summary().status, Status::Failed);
    assert!(run.text("report.html").contains("out of cheese"));
    run.evidence.ending = Ending::Interrupted;
    assert_eq!(run.summary().status, Status::Interrupted);
}

#[test]
fn a_run_that_filled_the_disk_still_reduces() {
    let mut run = Run::new();
    run.log_latencies(&[("echo.latency", 1000, 1), ("echo.latency", 2000, 1)]);
    for name in ["answers.jsonl", "latency.hlog", "capture.pcapng"] {
        run.edit(name, |bytes| bytes.truncate(bytes.len() - 9));
    }
    run.evidence.ending = Ending::Broke("no space left".into());
    let summary = run.summary();
    assert_eq!((summary.status, summary.error.as_deref()), (Status::Error, Some("no space left")));
    assert_eq!((value(&summary, "echo.answered"), summary.warnings.len()), (0.25, 3));
    assert!(value(&summary, "echo.latency.max") < 0.0011);
}

#[test]
fn a_run_that_never_got_going_has_a_page_without_nonsense() {
    let mut run = Run::new();
    run.evidence = Evidence { ending: Ending::Interrupted, ..Evidence::default() };
    for name in ["answers.jsonl", "latency.hlog", "capture.pcapng"] {
        run.edit(name, Vec::clear);
    }
    assert_eq!(value(&run.summary(), "medium.frames_sent"), 0.0);
    assert!(
        !run.text("report.html").split("<script type=\"module\"").next().unwrap().contains("NaN")
    );
}

#[test]
fn redoing_a_report_elsewhere_gives_the_same_bytes() {
    let run = Run::new();
    run.summary();
    reduce(run.path(), &run.file("again"), &[&Echo]).unwrap();
    for name in ["summary.json", "report.html"] {
        assert_eq!(run.text(name), run.text(&format!("again/{name}")));
    }
}

#[test]
fn a_missing_damaged_or_newer_file_is_bad_input() {
    for (name, content, cause) in [
        ("run.json", None, "no such file"),
        ("answers.jsonl", None, "no such file"),
        ("run.json", Some("{\"format\": 2}"), "format 2"),
        ("evidence.json", Some("{\"format\": 1, \"end"), "damaged"),
        ("answers.jsonl", Some("{}\n"), "damaged"),
        ("latency.hlog", Some("Tag=a,0.000,1.000,0.000,HISTFAAA\n"), "damaged"),
        ("latency.hlog", Some("rubbish\n"), "damaged"),
    ] {
        let run = Run::new();
        run.summary();
        match content {
            Some(content) => fs::write(run.file(name), content).unwrap(),
            None => fs::remove_file(run.file(name)).unwrap(),
        }
        let Err(ReportError::Input(fault)) = reduce(run.path(), run.path(), &[&Echo]) else {
            panic!("{name} was accepted as {content:?}");
        };
        assert!(fault.file().unwrap().ends_with(name) && fault.cause().contains(cause), "{fault}");
    }
}

#[test]
fn a_protocol_that_the_registry_lacks_is_named() {
    let run = Run::new();
    run.summary();
    assert!(reduce(run.path(), run.path(), &[]).unwrap_err().to_string().contains("`echo`"));
}

#[test]
fn users_text_stays_text_and_rows_keep_their_order() {
    const MARKUP: &str = "</script><!--<img src=x>";
    let mut run = Run::new();
    run.log_answers(&[("echo", MARKUP)]);
    let evidence = &mut run.evidence;
    (evidence.nodes[0].name, evidence.nodes[0].group) = (MARKUP.into(), MARKUP.into());
    evidence.events.push((emud_world::Time::ZERO, MARKUP.into()));
    evidence.warnings.push(MARKUP.into());
    run.summary();
    let page = run.text("report.html");
    assert!(!page.contains("<img") && !page.contains("<!--"));
    let data = page.split("application/json\">").nth(1).unwrap().split("</script>").next().unwrap();
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(data).unwrap()["nodes"][0]["name"],
        MARKUP
    );
    assert!(run.text("answers.jsonl").contains(&format!("[{{\"z\":\"{MARKUP}\",\"a\":1}}]")));
}
