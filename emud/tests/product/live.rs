//! The commands that reach into a run.

use nix::unistd::geteuid;

use crate::desk::{Desk, desk_with, skip, wait_until};

const PAIR: &str = "nodes: {alpha: {at: [0, 0]}, beta: {at: [100, 0]}}";

fn pings(desk: &Desk) -> bool {
    desk.live("exec alpha -- ping -c 1 -W 1 beta").stdout().contains(" 0% packet loss")
}

#[test]
fn a_detached_run_is_listed_read_and_brought_down() {
    let Some(desk) = desk_with(&[]).and_then(Desk::without_root) else { return };
    desk.write(
        "a.yaml",
        "duration: 2m\nnodes: {talker: {command: 'printf \"one\\ntwo \\033[2J\\n\"'}, mute: {}}",
    );
    let name = desk.run_name();
    let up = format!("up a.yaml -d --name {name} --out out");
    assert_eq!(desk.emud(&up).exits(0).stdout(), format!("{name}\n"));
    desk.emud(&format!("{up}2")).exits(2).complains("going already");
    desk.emud("ps").exits(0).prints(&name).prints("talker").prints("10.0.0.2");
    desk.wait_for("out/logs/talker.log", "two");
    assert_eq!(desk.emud("logs talker -n 1").exits(0).stdout(), "two \u{fffd}[2J\n");
    desk.emud("logs").exits(0).prints("talker | one");
    desk.emud("logs talkr").exits(2).complains("`talker`");
    desk.emud(&format!("logs talker --run {name}x"))
        .exits(2)
        .complains(&format!("did you mean `{name}`"));
    let follower = desk.spawn("logs talker -f");
    wait_until("the log is followed", || {
        desk.processes().iter().any(|(_, line)| line.ends_with("-f"))
    });
    desk.emud("exec talker -- true").exits(0);
    desk.emud("down").exits(0).prints("out/report.html");
    drop(follower.wait());
    assert_eq!(desk.json("out/summary.json")["status"], "passed");
    wait_until("nothing is left", || desk.processes().is_empty());
    desk.live("ps").exits(2).complains("no run");
    desk.emud("up missing.yaml -d").exits(2).complains("missing.yaml");
    desk.emud("up hello -d --backend sim").exits(2).complains("--detach");
}

#[test]
fn exec_passes_on_streams_a_terminal_and_the_exit_status() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(PAIR);
    let ran =
        desk.live("exec beta -- sh -c 'uname -n; cat; echo oops >&2; exit 42' <<END\npiped\nEND");
    assert_eq!(ran.exits(42).complains("oops").stdout(), "beta\npiped\n");
    desk.live("exec beta -- tty").exits(1);
    desk.live("exec -t beta -- sh -c 'tty; stty size </dev/tty; exit 3'")
        .exits(3)
        .prints("/dev/pts/")
        .prints("24 80\r\n");
    desk.live("exec beta -- sh -c 'kill -9 $$'").exits(137);
    desk.live("exec beta -- no-such-program").exits(127).complains("no-such-program");
    desk.live("exec betta -- true").exits(2).complains("`beta`");

    let sleepers = || desk.processes().iter().filter(|(_, line)| line == "sleep 600").count();
    let visitor = desk.spawn(&format!("exec --run {} beta sleep 600", desk.run_name()));
    wait_until("it runs", || sleepers() == 1);
    drop(visitor);
    wait_until("it has gone with its command", || sleepers() == 0);
    desk.live("event 'kill: beta'").exits(0);
    desk.live("exec beta -- true").exits(2).complains("killed");
    run.interrupt();
    assert_eq!(desk.json("out/summary.json")["failures"], serde_json::json!([]));
}

#[test]
fn each_event_holds_once_its_command_returns_and_link_says_why() {
    let Some(desk) = desk_with(&["ping"]) else { return };
    let run = desk.start_live(PAIR);
    for (harm, why, cure) in [
        ("cut: [alpha, beta]", "the link is cut", "restore: [beta, alpha]"),
        ("partition: [[alpha], [beta]]", "partition", "heal"),
        ("move: {node: beta, to: [300, 400]}", "500.0 m", "medium: {range: 600m}"),
        ("pause: beta", "beta is paused", "resume: beta"),
        (
            "link: {from: alpha, to: beta, loss: 100%}",
            "Dropped by loss",
            "link: {between: [alpha, beta], loss: 0%}",
        ),
    ] {
        wait_until("they hear each other", || pings(&desk));
        desk.live(&format!("event '{harm}'")).exits(0);
        assert!(!pings(&desk), "{harm}");
        desk.live("link alpha beta").exits(0).prints(why);
        desk.live(&format!("event '{cure}'")).exits(0);
    }
    let ways = desk.live("link alpha beta --json").exits(0).json();
    assert!(ways[0]["up"] == true && ways[0]["delivered"].as_u64() >= Some(5), "{ways}");
    assert_eq!([&ways[0]["dropped"]["loss"], &ways[1]["dropped"]["loss"]], [1, 0]);
    desk.live("event 'cut: [alpha, gamma]'").exits(2).complains("no node");
    desk.live("event 'cutt: [alpha, beta]'").exits(2).complains("`cut`");
    desk.live("event '{node: beta, run: no-such-program}'").exits(2);
    desk.live("event '{node: beta, run: uname -n}'").exits(0);
    desk.wait_for("out/logs/beta.log", "beta");
    run.interrupt();
}

#[test]
fn a_warning_about_the_written_links_outlasts_a_query_and_not_a_move() {
    let scenario =
        "nodes: {a: {at: [0, 0]}, b: {at: [900, 0]}, c: {at: [0, 900], protocols: {sib: {}}}}
traffic: [{from: a, to: b, rate: 10/s}]";
    for (command, is_kept) in
        [("ask c sib 'ASK {}'", true), ("event 'move: {node: b, to: [9, 0]}'", false)]
    {
        let Some(desk) = desk_with(&[]) else { return };
        let run = desk.start_live(scenario);
        desk.live(command).exits(0);
        desk.live("down").exits(0);
        run.wait().complains("has no route");
        let warnings = desk.json("out/summary.json")["warnings"].to_string();
        assert_eq!(warnings.contains("has no route"), is_kept, "{warnings}");
    }
}

#[test]
fn a_paused_nodes_programs_stand_still_and_then_go_on() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live("nodes: {a: {command: 'echo set; exec sleep 600'}}");
    desk.wait_for("out/logs/a.log", "set");
    // In the middle of `exec`, it has no command line to be found by.
    let is_stopped = || {
        let (id, _) = desk.processes().into_iter().find(|(_, line)| line.ends_with("sleep 600"))?;
        Some(std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap().contains(") T "))
    };
    desk.live("event 'pause: a'").exits(0);
    wait_until("it stands still", || is_stopped() == Some(true));
    desk.live("ps").prints("paused");
    desk.live("event 'resume: a'").exits(0);
    wait_until("it goes on", || is_stopped() == Some(false));
    desk.live("event 'pause: a'").exits(0);
    run.interrupt();
    assert_eq!(desk.processes(), []);
}

#[test]
fn live_queries_and_events_are_recorded_so_that_the_run_can_be_repeated() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("dishes.csv", "name,price\n\"soup\x1b[2J\",4\n");
    let run = desk.start_live(
        "nodes:
           shop: {at: [0, 0], protocols: {cqp: {role: beacon, data: {dish: dishes.csv}}}}
           guest: {at: [500, 0], protocols: {cqp: {}}}",
    );
    let ask = "ask guest cqp 'SELECT d.name, d.price FROM dish d TIME 1s'";
    desk.live(ask).exits(0).complains("0 rows");
    desk.live("event 'move: {node: guest, to: [50, 0]}'").exits(0).prints("move guest");
    wait_until("the shop answers", || {
        desk.live(ask).exits(0).stdout().contains("soup\u{fffd}[2J  4")
    });
    desk.live("ask guest cqp SELEKT").exits(2).complains("SELEKT");
    desk.live("ask guest cpq x").exits(2).complains("`cqp`");
    desk.live("event 'kill: guest'").exits(0);
    desk.live(ask).exits(1).complains("not running");
    run.interrupt();

    desk.emud("up out/run.json --backend sim --out again").exits(0);
    assert_eq!(
        desk.json("again/evidence.json")["events"],
        desk.json("out/evidence.json")["events"]
    );
    let first = desk.answers();
    let again = desk.read("again/answers.jsonl");
    assert_eq!(again.lines().count(), first.len());
    assert!(again.contains("soup") && again.contains("not running"), "{again}");
}

#[test]
fn a_standing_query_prints_answers_as_they_come() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("lifts.csv", "lift\n7\n");
    let run = desk.start_live("nodes: {a: {protocols: {broker: {streams: {lifts: lifts.csv}}}}}");
    let lines = |line: &str| desk.live(line).exits(0).stdout().matches(r#"[{"lift":7}]"#).count();
    assert_eq!(lines("ask a broker 'SELECT lift FROM lifts every 100ms' --json --count 3"), 3);
    assert_eq!(
        lines(r#"ask a broker "SELECT lift FROM lifts WHERE 'x' <> ' EVERY 1s'" --json"#),
        1
    );
    run.interrupt();
}

#[test]
fn a_capture_streams_the_frames_that_pass_its_filter() {
    let Some(desk) = desk_with(&["ping", "tshark"]) else { return };
    let run = desk.start_live(
        "{nodes: {a: {command: ping -i 0.2 b}, b: {}}, traffic: [{from: a, to: b, rate: 100/s}]}",
    );
    // A relay that was held up hands over several requests before the first reply.
    let request = "8\tb";
    let reply = "0\tb";
    wait_until("a request and a reply are seen", || {
        let fields = "-T fields -e icmp.type -e frame.interface_name";
        let seen =
            desk.live(&format!("capture b -c 4 icmp | tshark -r - {fields}")).exits(0).stdout();
        let seen = Vec::from_iter(seen.lines());
        assert!(seen.len() == 4 && seen.iter().all(|it| [request, reply].contains(it)), "{seen:?}");
        seen.contains(&request) && seen.contains(&reply)
    });
    desk.live("capture b 'udp prot 1'").exits(2).complains("syntax");
    desk.live("capture b -w test.yaml").exits(2).complains("exists");
    let endless = desk.spawn(&format!("capture b -w all.pcapng --run {}", desk.run_name()));
    wait_until("frames are written", || desk.read("all.pcapng").len() > 2000);
    run.interrupt();
    endless.wait().exits(0).complains("frames captured");
    desk.shell("tshark -r all.pcapng").exits(0).prints("UDP");
}

#[test]
fn only_its_owner_can_see_or_control_a_run() {
    if !geteuid().is_root() {
        return skip("it takes root to be two users");
    }
    let (Some(owner), Some(stranger)) = (desk_with(&["python3"]), Desk::new().without_root())
    else {
        return;
    };
    let run = owner.start_live(PAIR);
    let name = owner.run_name();
    stranger.emud(&format!("down --run {name}")).exits(2).complains("no run");
    // The very bytes of `emud down`, to the owner's own socket.
    let down = format!(
        r#"/usr/bin/python3 -c 'import socket, struct
line = socket.socket(socket.AF_UNIX); line.connect("\0emud/0/{name}")
try: line.sendall(struct.pack("<QB", 7, 6) + b"\"Down\""); print(line.recv(99))
except ConnectionError: print(b"")'"#
    );
    assert_eq!(stranger.shell(&down).exits(0).stdout(), "b''\n");
    owner.live("exec alpha -- true").exits(0);
    owner.shell(&down).exits(0).prints("Done");
    run.wait().exits(0);
}

#[test]
fn link_lists_each_part_of_a_signal_that_goes_through_a_building() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write(
        "house.poly.xml",
        "<additional><poly type='building' shape='40,-9 60,-9 60,9 40,9 40,-9'/></additional>",
    );
    let run = desk.start_live(
        "buildings: house.poly.xml
medium: {propagation: {model: free_space}}
nodes: {alpha: {at: [0, 0], antenna: {gain: 3dBi}}, beta: {at: [100, 0]}}",
    );
    desk.live("link alpha beta").exits(0).prints("2 walls, 20.0 m inside").prints("26.0 dB");
    let way = &desk.live("link alpha beta --json").exits(0).json()[0];
    // 15 dBm and 3 dBi, less 20 log(4π 100 m / 12.43 cm), two walls of 9 dB and 20 m of 0.4 dB.
    for (found, expected) in [(&way["budget"]["path_loss"], 80.095), (&way["signal"], -88.095)] {
        assert!((found.as_f64().unwrap() - expected).abs() < 0.01, "{way}");
    }
    run.interrupt();
}

#[test]
fn ps_gives_the_exit_status_of_a_node_whose_process_has_ended_until_it_starts_again() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(
        "nodes:
  quitter: {command: 'test -e {dir}/ran && exec sleep 600; touch {dir}/ran; exit 3'}
  finisher: {command: 'true'}
  server: {command: 'true', protocols: {cqp: {}}}
  victim: {protocols: {cqp: {}}}",
    );
    let members = || desk.live("ps --json").exits(0).json()[0]["members"].take();
    let statuses = || [0, 1, 2, 3].map(|node| members()[node]["status"].take());
    desk.signal("emud node victim", nix::sys::signal::Signal::SIGKILL);
    wait_until("all have ended", || {
        members()[2]["exit"]["status"] == 0
            && statuses() == ["exited (3)", "exited (0)", "running", "crashed (137)"]
    });
    desk.live("ps").exits(0).prints("exited (3)").prints("crashed (137)");
    let quitter = members()[0].take();
    assert_eq!([&quitter["state"], &quitter["exit"]["process"]], ["running", "command"]);
    assert_eq!(quitter["exit"]["status"], 3);

    desk.live("event 'kill: quitter'").exits(0);
    assert_eq!(statuses()[0], "killed");
    desk.live("event 'start: quitter'").exits(0);
    assert!(members()[0]["exit"].is_null() && statuses()[0] == "running");
    run.interrupt();
}
