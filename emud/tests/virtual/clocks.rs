//! Whatever a program is written in, and however it waits, it keeps virtual time.

use crate::{desk_with, log};

#[test]
fn time_0_is_the_scenarios_clock_on_the_guests_date_and_computing_takes_none() {
    let Some(desk) = desk_with(&["tshark", "ping"]) else { return };
    let scenario = "
backend: virtual
duration: 10m
clock: 23:55
guest: {date: 2031-05-17}
nodes:
  a: {command: 'head -c 100000000 /dev/zero | sha256sum >/dev/null; date +%FT%T.%2N; sleep 480; date +%FT%T; ping -c 1 b'}
  b: {}";
    desk.up(scenario).exits(0).prints("fidelity good");
    assert!(log(&desk, "a").starts_with("2031-05-17T23:55:00.00\n2031-05-18T00:03:00\n"));
    // 2031-05-18T00:03:00Z
    let stamps = desk.tshark("icmp", "frame.time_epoch");
    assert!(stamps.len() == 2 && stamps[0].starts_with("1936828980.0"), "{stamps:?}");
    assert!(desk.json("out/run.json")["guest_kernel"].as_str().unwrap().contains("-emud"));
}

#[test]
fn the_guest_has_been_up_for_an_hour_at_time_0() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.up("backend: virtual\nnodes: {n: {command: cut -d. -f1 /proc/uptime}}").exits(0);
    assert_eq!(log(&desk, "n"), "3601\n");
}

#[test]
fn the_first_commands_start_4_ms_apart_and_all_within_100_ms() {
    for (count, last) in [(3, 8), (50, 98)] {
        let Some(desk) = desk_with(&[]) else { return };
        let nodes = format!("idle: {{}}, n: {{count: {count}, command: date +%3N}}");
        desk.up(&format!("backend: virtual\nduration: 1s\nnodes: {{{nodes}}}"))
            .prints("fidelity good");
        let millisecond = |index| log(&desk, &format!("n-{index}")).trim().parse::<u32>().unwrap();
        assert_eq!([0, count - 1].map(millisecond), [0, last]);
    }
}

#[test]
fn the_threads_of_a_python_program_wake_when_they_have_asked_to() {
    let Some(desk) = desk_with(&[]) else { return };
    let script = "
import queue, threading, time
began, done = time.monotonic(), queue.Queue()
def work(wait):
    sum(range(200_000))
    threading.Event().wait(wait)
    done.put(wait)
for wait in (300, 7, 60):
    threading.Thread(target=work, args=(wait,)).start()
for _ in range(3):
    print(done.get(), round(time.monotonic() - began, 2))";
    desk.write("threads.py", script);
    let node = "nodes: {n: {command: /usr/bin/python3 threads.py}}";
    desk.up(&format!("backend: virtual\nduration: 6m\n{node}")).exits(0);
    assert_eq!(log(&desk, "n"), "7 7.0\n60 60.0\n300 300.0\n");
}

#[test]
fn a_static_go_program_keeps_it_and_repeats() {
    let Some(desk) = desk_with(&["go"]) else { return };
    let program = r#"package main
import ("fmt"; "net"; "os"; "time")
func main() {
    if len(os.Args) > 1 {
        listener, _ := net.Listen("tcp", ":7")
        peer, _ := listener.Accept()
        for b := []byte{0}; ; peer.Write(b) {
            if _, err := peer.Read(b); err != nil { return }
        }
    }
    began := time.Now()
    <-time.After(90 * time.Second)
    peer, _ := net.Dial("tcp", "server:7")
    sent := time.Now()
    peer.Write([]byte{1})
    peer.Read([]byte{0})
    fmt.Println(time.Since(began).Truncate(time.Second), time.Since(sent).Truncate(10 * time.Millisecond))
    order := map[int]bool{}
    for key := 0; key < 30; key++ { order[key] = true }
    for key := range order { fmt.Print(key, " ") }
}"#;
    desk.write("echo.go", program);
    desk.shell("GOCACHE=$PWD/.go CGO_ENABLED=0 go build -o echo echo.go && ! ldd echo").exits(0);
    let scenario = "backend: virtual\nduration: 100s\nmedium: {delay: 40ms}
nodes: {server: {command: ./echo serve}, client: {command: ./echo}}";
    desk.up(scenario).exits(0);
    assert!(log(&desk, "client").starts_with("1m30s 80ms\n"), "{}", log(&desk, "client"));
    desk.emud("up test.yaml --out again").exits(0);
    assert_eq!(desk.read("again/logs/client.log"), log(&desk, "client"));
}

#[test]
fn mosquitto_gives_a_silent_client_up_after_one_and_a_half_of_its_keep_alives() {
    let Some(desk) = desk_with(&["mosquitto", "mosquitto_sub"]) else { return };
    let scenario = r#"
backend: virtual
duration: 4m
nodes:
  broker:
    command: mosquitto -c {dir}/conf
    files: {conf: "listener 1883\nallow_anonymous true\n"}
    ready: {port: 1883}
  watcher: {depends_on: [broker], command: 'mosquitto_sub -h broker -t x -F "%U %p"'}
  sensor: {depends_on: [broker], command: 'mosquitto_sub -h broker -t x -k 60 --will-topic x --will-payload gone'}
events:
  - {at: 20s, node: watcher, run: mosquitto_pub -h broker -t x -m hello}
  - {at: 30s, cut: [sensor, broker]}"#;
    desk.up(scenario).exits(0);
    let zero = desk.json("out/evidence.json")["tally"]["epoch"]["secs"].as_f64().unwrap();
    let log = log(&desk, "watcher");
    let read = |line: &str| line.split(' ').next().unwrap().parse::<f64>().unwrap() - zero;
    let [hello, gone] = Vec::from_iter(log.lines().map(read))[..] else { panic!("{log}") };
    assert!((20.0..20.1).contains(&hello), "{hello}");
    // It last spoke at time 0, and the broker looks every five seconds.
    assert!((90.0..97.0).contains(&gone) && log.ends_with("gone\n"), "{gone}");
}

#[test]
fn loops_that_wait_by_system_calls_let_the_clock_go_on() {
    let Some(desk) = desk_with(&[]) else { return };
    let script = "
import time
until = time.monotonic() + 0.5
while time.monotonic() < until:
    pass
print('late by', round(time.monotonic() - until, 3))
open('flag', 'w')";
    desk.write("wait.py", script);
    let scenario = "backend: virtual\nduration: 1s\nnodes:
  clock: {command: /usr/bin/python3 wait.py}
  file: {command: 'until [ -e flag ]; do :; done; date +%S.%1N'}";
    desk.up(scenario).exits(0).prints("fidelity good");
    assert_eq!([log(&desk, "clock"), log(&desk, "file")], ["late by 0.0\n", "00.5\n"]);
}
