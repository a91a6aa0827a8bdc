//! The seed decides a run, and nothing else does.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::desk::{Desk, skip};
use crate::{build_refuser, desk_of_nobody, desk_with};

/// Routing, TCP, a protocol of emud's and every source of entropy, on a shared and lossy channel.
const SCENARIO: &str = r#"
backend: virtual
duration: 8s
ipv6: true
medium: {range: 150m, loss: 5%, jitter: 1ms, access: shared}
nodes:
  router:
    count: 4
    mobility: {model: random_waypoint, area: [250, 50], speed: 10m/s}
    command: >
      pwd; ls -lni --full-time {dir} *.py; df .; head -c 9 /dev/urandom | base64; /usr/bin/python3 script.py;
      exec babeld -I '' -S {dir}/state -h 1 -d 1 wlan0
  server: {at: [100, 0], command: 'socat -u TCP-LISTEN:9 - | wc -c'}
  client: {at: [110, 0], command: 'sleep 1; head -c 200000 /dev/urandom | socat -u - TCP:server:9'}
  quiet: {count: 2, at: [120, 0], protocols: {sib: {}}}
events:
  - {at: 3s, kill: router-1}
  - {at: 4s, start: router-1}
traffic:
  - {from: router-0, to: router-3, rate: 10/s}
"#;

/// Only one of the users may write beside it.
const SCRIPT: &str = "import contextlib, module, os, random, time
with contextlib.suppress(OSError):
    os.open('note', os.O_CREAT | os.O_WRONLY)
print(__file__, os.getpid(), time.time_ns(), random.random(), hash('x'), module.NAME)";

fn prepare(desk: &Desk, folder: &str) {
    std::fs::create_dir_all(desk.path(folder)).unwrap();
    for (name, content) in [("s.yaml", SCENARIO), ("script.py", SCRIPT), ("module.py", "NAME = 1")]
    {
        desk.write(&format!("{folder}/{name}"), content);
    }
}

/// The capture, the histograms, the logs and the metrics, by name.
fn results(desk: &Desk, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let logs = std::fs::read_dir(desk.path(folder).join("logs")).unwrap();
    let logs = logs.map(|log| format!("logs/{}", log.unwrap().file_name().display()));
    let names = logs.chain(["capture.pcapng", "latency.hlog", "answers.jsonl"].map(String::from));
    let read = |name: String| (name.clone(), std::fs::read(desk.path(folder).join(name)).unwrap());
    let mut results = BTreeMap::from_iter(names.map(read));
    let Value::Object(mut metrics) = desk.json(&format!("{folder}/summary.json"))["metrics"].take()
    else {
        panic!("no metrics")
    };
    metrics.retain(|name, _| !name.starts_with("run."));
    results.insert("metrics".into(), Value::from(metrics).to_string().into());
    results
}

fn differing(one: &BTreeMap<String, Vec<u8>>, other: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    one.keys().filter(|name| one.get(*name) != other.get(*name)).cloned().collect()
}

#[test]
fn one_seed_gives_the_same_bytes_wherever_and_by_whomever_and_another_seed_gives_others() {
    let Some(desk) = desk_with(&["babeld", "socat", "taskset", "cc"]) else { return };
    let Some(other_user) = desk_of_nobody() else { return };
    prepare(&desk, "a");
    prepare(&desk, "a longer/path");
    prepare(&other_user, "closed");
    build_refuser(&other_user);
    let cores = "cores=$(awk '/Cpus_allowed_list/ {print $2}' /proc/self/status)";
    desk.shell(&format!("{cores}; taskset -c ${{cores%%[,-]*}} \"$EMUD\" up a/s.yaml --out first"))
        .exits(0);
    let first = results(&desk, "first");
    assert_eq!(desk.read("first/logs/server.log"), "200000\n");
    assert!(desk.read("first/logs/router-0.log").contains("Neighbour"));

    let beside_busy_loops = format!(
        "{cores}; last=${{cores##*[,-]}}; cd 'a longer/path'; umask 077
        taskset -c $last timeout 300 sh -c 'while :; do :; done' >&- 2>&- & busy=$!
        COLOUR=blue TZ=Asia/Tokyo taskset -c $last \"$EMUD\" up s.yaml --out ../../deep/er/second
        status=$?; kill $busy; exit $status"
    );
    desk.shell(&beside_busy_loops).exits(0);
    assert_eq!(differing(&first, &results(&desk, "deep/er/second")), [""; 0]);

    let confined = "./refuse namespaces ./refuse personality \"$EMUD\" up closed/s.yaml";
    other_user.shell(&format!("{confined} --backend userspace --out real")).exits(3);
    other_user.shell(&format!("{confined} --out third")).exits(0);
    assert!(desk.path("a/note").exists() && !other_user.path("closed/note").exists());
    assert!(!desk.path("a/__pycache__").exists());
    assert_eq!(differing(&first, &results(&other_user, "third")), [""; 0]);

    desk.emud("up first/run.json --out repeated").exits(0);
    assert_eq!(differing(&first, &results(&desk, "repeated")), [""; 0]);

    desk.emud("up a/s.yaml --seed 2 --out other").exits(0);
    let changed = differing(&first, &results(&desk, "other"));
    for name in ["capture.pcapng", "logs/router-0.log", "metrics"] {
        assert!(changed.iter().any(|it| it == name), "{changed:?}");
    }
}

#[test]
fn the_processors_counter_and_its_entropy_follow_the_seed_too() {
    let Some(desk) = desk_with(&["g++"]) else { return };
    let program = r#"#include <cstdio>
        #include <random>
        #include <unistd.h>
        #include <x86intrin.h>
        int main() {
            auto before = __rdtsc();
            sleep(2);
            printf("%llu ms\n%u\n", (__rdtsc() - before) / 1000000, std::random_device()());
        }"#;
    desk.write("draw.cc", program);
    desk.shell("g++ -o draw draw.cc").exits(0);
    desk.write("s.yaml", "backend: virtual\nduration: 3s\nnodes: {n: {command: ./draw}}");
    let logs = [("a", 1), ("b", 1), ("c", 2)].map(|(out, seed)| {
        desk.emud(&format!("up s.yaml --seed {seed} --out {out}")).exits(0);
        desk.read(&format!("{out}/logs/n.log"))
    });
    assert!(logs.iter().all(|log| log.starts_with("2000 ms\n")), "{logs:?}");
    assert_ne!(logs[0], logs[2]);
    if !std::fs::read_to_string("/proc/cpuinfo").unwrap().contains("cpuid_fault") {
        return skip("this processor cannot trap `cpuid`, and so cannot hide its `rdseed`");
    }
    assert_eq!(logs[0], logs[1]);
}
