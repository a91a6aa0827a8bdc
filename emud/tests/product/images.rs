//! Nodes that run from container images, and programs that change to another user.

mod builder;
mod refusals;
mod registry;

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use nix::unistd::geteuid;

use self::builder::Builder;
use crate::desk::{Desk, desk_with, skip, wait_until};

/// The desk of an ordinary user.
fn user_desk(has_ids: bool, more: &[&str]) -> Option<Desk> {
    desk_with(&[&["busybox", "newuidmap"], more].concat())?.of_user_with_ids(has_ids)
}

fn count(desk: &Desk, folder: &str) -> usize {
    fs::read_dir(desk.path(folder)).unwrap().count()
}

/// The lines that a node has printed.
fn log(desk: &Desk, node: &str) -> Vec<String> {
    desk.read(&format!("out/logs/{node}.log")).lines().map(String::from).collect()
}

#[test]
fn an_images_entry_point_environment_user_and_directory_hold_for_an_ordinary_user() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    desk.shell("gzip -1 app.tar").exits(0);
    let scenario = r#"
duration: 1s
nodes:
  own: {at: [0, 0], image: app.tar.gz}
  given: {at: [0, 0], image: app.tar.gz, command: "one 'two {name}'", environment: {COLOUR: red}}
  shell:
    at: [0, 0]
    image: app.tar.gz
    entrypoint: []
    files: {note: "in {dir}\n"}
    command: |
      cat {dir}/note /etc/hostname && stat -c '%u:%g %a' /srv/data
      echo '{"name": "answer", "value": 42}' >> $EMUD_METRICS
      [ $(hostname -i) = {address} ] && echo resolved > /dev/stdout
events:
  - {at: 0s, node: own, run: 'pwd > {dir}/ran', directory: /etc}
expect: [answer == 42]
"#;
    desk.up(scenario).exits(0).complains("unpacking");
    assert_eq!(log(&desk, "own"), ["1234:2345 2345 77 /srv /home/app blue [default]"]);
    assert_eq!(log(&desk, "given"), ["1234:2345 2345 77 /srv /home/app red [one] [two given]"]);
    assert_eq!(log(&desk, "shell"), ["in /emud", "shell", "1234:2345 600", "resolved"]);
    assert_eq!(desk.read("out/nodes/own/ran"), "/etc\n");

    let record = desk.json("out/run.json");
    assert_eq!(record["inputs"][0]["sha256"], Builder::app().config_digest());
    let again = desk.shell("mkdir sub && cd sub && \"$EMUD\" up ../out/run.json --out ../again");
    assert!(!again.exits(0).stderr().contains("unpacking"));
    assert_eq!(desk.read("again/logs/own.log"), desk.read("out/logs/own.log"));
    assert_eq!(desk.read("again/nodes/own/ran"), "/etc\n");

    desk.emud("image remove app.tar.gz").exits(0);
    assert_eq!([count(&desk, ".cache/images"), count(&desk, ".cache/scratch")], [0, 0]);
}

#[test]
fn a_program_has_its_files_capabilities() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::capable().save(&desk.path("app.tar"));
    desk.up("duration: 1s\nnodes: {app: {image: app.tar}}").exits(0);
    assert_eq!(log(&desk, "app"), ["CapEff:\t0000000000002000"]);
}

#[test]
fn a_resumed_sweep_does_the_runs_of_a_changed_image_or_volume_again() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::busybox().save(&desk.path("app.tar"));
    desk.shell("mkdir site && echo true > site/start").exits(0);
    let node = "image: app.tar, entrypoint: [], volumes: ['site:/opt:ro'], command: sh /opt/start";
    desk.write("one.yaml", &format!("duration: 0.2s\nnodes: {{a: {{{node}}}}}"));
    desk.write("grid.yaml", "scenario: one\nrepeats: 0\nseeds: 1");
    let sweep = || desk.emud("sweep grid.yaml --out out --count-degraded").exits(0);
    sweep();
    assert!(!sweep().stderr().contains("has changed"));
    Builder::app().save(&desk.path("app.tar"));
    sweep().complains("`app.tar` has changed, so 1 earlier run");
    desk.shell("echo true >> site/start").exits(0);
    sweep().complains("site/start` has changed, so 1 earlier run");
}

#[test]
fn without_subordinate_ids_an_images_user_still_has_its_number_and_its_files() {
    let Some(desk) = user_desk(false, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    let scenario = "duration: 500ms
nodes: {n: {image: app.tar, entrypoint: [], command: 'id -u; cat /srv/data'}}";
    desk.up(scenario).exits(0).complains("subordinate ids");
    assert_eq!(log(&desk, "n"), ["1234", "mine"]);
    desk.emud("doctor").exits(0).prints("ok       overlayfs").prints("absent   other users");
}

/// Each line says what it has found, or that it was refused.
const LOOK_AROUND: &str = r#"
try() { if (eval "$2") >/dev/null 2>&1; then echo "$1 works"; else echo "$1 fails"; fi; }
cat /site/page /etc/one.conf
echo new > /data/made
try host-file "ls $DESK"
try host-variable "env | grep EMUD_CACHE"
try process-1 "cat /proc/1/environ || ls /proc/1/fd/0/"
try descriptor "ls /proc/self/fd/7/"
try write-folder "touch /site/new"
try write-file "echo x >> /etc/one.conf"
try remount "mount -o remount,rw,bind /site"
try device "mknod /tmp/null c 1 3"
try host-setting "test -w /proc/sys/kernel/domainname && echo x > /proc/sys/kernel/domainname"
try own-setting "echo 0 > /proc/sys/net/ipv4/ip_forward"
try own-network "ip address add 192.0.2.1/32 dev wlan0"
"#;

fn sees_only_its_volumes(desk: &Desk) {
    Builder::busybox().write_layout(&desk.path("layout"));
    desk.write("look.sh", LOOK_AROUND);
    desk.shell("mkdir site data; echo page > site/page; echo conf > one.conf").exits(0);
    let scenario = format!(
        "duration: 700ms
nodes:
  n:
    image: layout
    command: [sh, /look.sh]
    environment: {{DESK: {}}}
    volumes: [./site:/site:ro, data:/data, ./one.conf:/etc/one.conf:ro, ./look.sh:/look.sh]",
        desk.path("").display()
    );
    desk.write("test.yaml", &scenario);
    desk.shell("\"$EMUD\" up test.yaml --out out 7<.").exits(0);
    let log = log(desk, "n");
    let allowed = Vec::from_iter(log.iter().filter(|line| !line.ends_with(" fails")));
    assert_eq!(allowed, ["page", "conf", "own-setting works", "own-network works"]);
    assert_eq!(log.len(), 13);
    assert_eq!(desk.read("data/made"), "new\n");
}

#[test]
fn a_node_with_an_image_sees_nothing_of_the_host_but_its_volumes() {
    let Some(desk) = user_desk(true, &[]) else { return };
    sees_only_its_volumes(&desk);
}

#[test]
fn that_holds_under_the_hosts_root_too() {
    let Some(desk) = desk_with(&["busybox"]) else { return };
    if !geteuid().is_root() {
        return skip("the tests do not run as root");
    }
    sees_only_its_volumes(&desk);
}

#[test]
fn a_node_cannot_turn_a_volume_into_a_link_to_the_hosts_other_files() {
    let Some(desk) = user_desk(false, &[]) else { return };
    Builder::busybox().write_layout(&desk.path("layout"));
    desk.shell("mkdir -p shared/inner/data hidden/data; echo secret > hidden/data/file").exits(0);
    let run = desk.start_live(
        "nodes:
  n:
    image: layout
    volumes: [shared:/shared, shared/inner/data:/data]
    command: cat /data/file; busybox mv /shared/inner /shared/old; busybox ln -s ../hidden /shared/inner; echo done",
    );
    desk.wait_for("out/logs/n.log", "done");
    desk.live("event '[{kill: n}, {start: n}]'");
    run.wait().exits(3).complains("as a volume");
    assert!(!desk.read("out/logs/n.log").contains("secret"));
}

#[test]
fn a_root_folder_needs_no_shell_and_is_copied_anew_when_it_changes() {
    let Some(desk) = user_desk(false, &[]) else { return };
    desk.shell("mkdir root && cp $(command -v busybox) root/cat && echo 1 > 'root/a b'").exits(0);
    let scenario = "duration: 300ms\nnodes: {n: {image: ./root, command: /cat 'a b'}}";
    desk.up(scenario).exits(0);
    assert_eq!(log(&desk, "n"), ["1"]);
    desk.shell("rm -r out && echo 2 > 'root/a b'").exits(0);
    desk.up(scenario).exits(0);
    assert_eq!(log(&desk, "n"), ["2"]);
    assert_eq!(count(&desk, ".cache/images"), 1);
}

#[test]
fn a_layer_is_its_nodes_own_outlasts_a_kill_and_goes_after_kill_9() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
    let run = desk.start_live(&format!(
        "nodes:
  n:
    count: 2
    image: app.tar
    entrypoint: []
    environment: {{EMUD_TEST_DESK: {}}}
    command: |
      echo {{name}} >> /srv/data; umask 077; mkdir -p {{dir}}/closed; echo x > {{dir}}/closed/file
      echo has $(cat /srv/data); exec sleep 600",
        desk.path("").display()
    ));
    desk.wait_for("out/logs/n-0.log", "has mine n-0\n");
    desk.wait_for("out/logs/n-1.log", "has mine n-1\n");
    desk.live("event '[{kill: n-0}, {start: n-0}]'").exits(0);
    desk.wait_for("out/logs/n-0.log", "has mine n-0 n-0\n");

    let ran = desk.live("exec n-1 /entry x").exits(0);
    assert_eq!(ran.stdout(), "1234:2345 2345 77 /srv /home/app blue [x]\n");
    desk.live("exec n-1 bash").exits(127).complains("no executable program `bash`");
    let shell =
        format!("echo 'env' | SHELL=/bin/bash \"$EMUD\" exec --run {} n-1", desk.run_name());
    assert!(!desk.shell(&shell).exits(0).prints("EMUD_NODE=n-1").stdout().contains("EMUD_CACHE"));
    desk.emud("image remove --all").exits(3).complains("a run is using");

    assert_eq!(count(&desk, ".cache/scratch"), 1);
    assert!(desk.processes().iter().any(|(_, line)| line == "sleep 600"));
    run.signal(Signal::SIGKILL);
    wait_until("every process is gone", || desk.processes().is_empty());
    assert_eq!(count(&desk, ".cache/scratch"), 0);
    assert_eq!(fs::read_to_string("/proc/self/mountinfo").unwrap(), mounts);
    desk.shell("cat out/nodes/n-0/closed/file && rm -r out").exits(0);
    desk.emud("image remove --all").exits(0);
}

#[test]
fn runs_that_start_together_share_one_copy_and_clear_what_a_killed_one_left() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    desk.shell("cp app.tar same.tar; mkdir -p .cache/scratch/left/image/root").exits(0);
    desk.write("test.yaml", "duration: 300ms\nnodes: {n: {image: app.tar}}");
    let runs = ["app", "app", "same"].into_iter().enumerate().map(|(run, image)| {
        desk.spawn(&format!("up test.yaml --out out{run} --set nodes.n.image={image}.tar"))
    });
    for run in Vec::from_iter(runs) {
        run.wait().exits(0);
    }
    assert_eq!([count(&desk, ".cache/images"), count(&desk, ".cache/scratch")], [1, 0]);
    let listed = desk.emud("image list --json").exits(0).json();
    assert_eq!(listed[0]["names"].as_array().unwrap().len(), 2);
    desk.emud(&format!("image remove {}", &Builder::app().config_digest()[..12])).exits(0);
}

#[test]
fn mosquitto_changes_its_user_and_the_results_are_still_the_callers() {
    let Some(desk) = user_desk(true, &["mosquitto"]) else { return };
    let run = desk.start_live(
        "nodes:
  broker:
    files:
      conf: |
        listener 1883
        persistence true
        persistence_location {dir}/store/
    command: |
      install -d -m 700 -o mosquitto {dir}/store
      exec mosquitto -c {dir}/conf",
    );
    desk.wait_for("out/logs/broker.log", "running");
    let processes = desk.processes();
    let (broker, _) = processes.iter().find(|(_, line)| line.starts_with("mosquitto")).unwrap();
    let owner = |path: &str| fs::metadata(desk.path(path)).unwrap().uid();
    let status = fs::read_to_string(format!("/proc/{broker}/status")).unwrap();
    let store = owner("out/nodes/broker/store");
    assert_ne!(store, owner("out"));
    assert!(status.contains(&format!("Uid:\t{store}\t{store}\t")), "{status}");
    desk.emud("doctor").exits(0).prints("ok       other users");
    run.interrupt();
    desk.shell("cat out/nodes/broker/store/mosquitto.db > /dev/null && rm -r out").exits(0);
}

#[test]
fn nodes_share_one_hosts_file_which_none_can_change() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = "duration: 300ms
nodes:
  a: {command: 'stat -c %d:%i /etc/hosts; ! (echo >> /etc/hosts) 2>/dev/null'}
  b: {command: 'stat -c %d:%i /etc/hosts; getent hosts a'}";
    desk.up(scenario).exits(0);
    assert_eq!(log(&desk, "a")[0], log(&desk, "b")[0]);
    assert!(log(&desk, "b")[1].starts_with("10.0."));
}

#[test]
fn a_live_event_adds_a_node_with_an_image_that_resolves_the_names_of_later_ones() {
    let Some(desk) = user_desk(true, &[]) else { return };
    Builder::app().save(&desk.path("app.tar"));
    let run = desk.start_live("nodes: {a: {}}");
    desk.live("event 'add: {node: x, image: none.tar}'").exits(2).complains("none.tar");
    desk.live("event 'add: {node: x, image: app.tar, entrypoint: [], command: sleep 99}'").exits(0);
    desk.live("exec x -- cat /etc/hosts").exits(0).prints("10.0.0.2 x");
    desk.live("event 'add: {node: y}'").exits(0);
    desk.live("exec x -- cat /etc/hosts").exits(0).prints("10.0.0.3 y");
    desk.live("down").exits(0);
    run.wait().exits(0);
    let recorded = desk.json("out/run.json")["scenario"]["events"][0]["add"]["image"].take();
    assert!(recorded.as_str().unwrap().starts_with('/'), "{recorded}");
}
