//! `uplink`. emud runs in a namespace that stands for the host, with another beyond it.

use nix::unistd::geteuid;

use super::PYTHON;
use crate::desk::{Desk, NOBODY, desk_with, wait_until};

/// A web server that says how much it was sent, or a name server that knows one address.
const SERVERS: &str = "
import http.server, socket, socketserver, sys
class Web(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        size = len(self.rfile.read(int(self.headers['Content-Length'])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'took %d' % size)
class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        question = query[12:query.index(0, 12) + 5]
        record = bytes.fromhex('c00c 0001 0001 0000003c 0004 c6336402')
        server.sendto(query[:2] + bytes.fromhex('8180 0001 0001 0000 0000') + question + record,
                      self.client_address)
kind, address = sys.argv[1:]
if kind == 'web':
    server = socketserver.ThreadingTCPServer((address, 8000), Web)
else:
    server = socketserver.UDPServer((address, 53), Names)
open(address + '.up', 'w')
server.serve_forever()
";

/// As on a host with systemd-resolved, the name server is on the loopback.
const HOST: &str = r#"
set -e
trap 'kill $servers' EXIT
await() { n=0; until "$@"; do n=$((n + 1)); test $n -lt 3000; sleep 0.02; done; }
ip link set lo up
echo nameserver 127.0.0.53 > resolv.conf
mount --bind resolv.conf /etc/resolv.conf
$PYTHON servers.py web 127.0.0.1 2> loopback.log & servers=$!
$PYTHON servers.py names 127.0.0.53 & servers="$servers $!"
unshare -n $PYTHON servers.py web 0.0.0.0 2> far.log & far=$!
servers="$servers $far"
for address in 127.0.0.1 127.0.0.53 0.0.0.0; do await test -e $address.up; done
$AS "$EMUD" up test.yaml --out offline 2> offline.log || true
ip link add near type veth peer name far netns $far
ip address add 198.51.100.1/24 dev near
ip link set near up
ip route add default via 198.51.100.2
nsenter -t $far -n sh -c 'ip address add 198.51.100.2/24 dev far; ip link set far up'
nsenter -t $far -n ip address add 203.0.113.2/24 dev far
$AS "$EMUD" up test.yaml --out out & run=$!
servers="$servers $run"
await grep -qs finished out/logs/a.log
ss -Hltn > listening
kill -9 $run
servers=${servers% *}
"#;

const NODE: &str = r#"
get() { curl -sS --noproxy '*' "$@"; echo " status $?"; }
busybox nslookup -type=a far.example 192.0.0.3
get http://198.51.100.2:8000/large -o {dir}/large && cmp large {dir}/large && echo same
get http://198.51.100.2:8000/ --data-binary @large -H Expect:
get -m 0.5 http://192.0.0.1:8000/
get -m 0.5 http://127.0.0.1:8000/
get -m 0.5 http://203.0.113.2:8000/emulated
ping -c 1 b
echo finished
sleep 600
"#;

/// `user` is what emud's command line begins with.
fn check(desk: &Desk, unshare: &str, user: &str) {
    desk.write("servers.py", SERVERS);
    desk.write("host.sh", HOST);
    desk.write("large", &"0123456789".repeat(300_000));
    let a = serde_json::json!({"uplink": true, "command": NODE, "depends_on": ["b"]});
    let b = "{command: 'ip route; echo end; sleep 600', ready: {log: end}}";
    // A real machine has an address of this network, whose only node has yet to come.
    let networks = "{later: {subnet: 203.0.113.0/24}}";
    let late = "{networks: [later], mobility: {trace: late.csv}}";
    desk.write("late.csv", "time,node,x,y\n500,x,0,0\n590,x,90,0\n");
    let nodes = format!("{{a: {a}, b: {b}, late: {late}}}");
    desk.write("test.yaml", &format!("duration: 10m\nnetworks: {networks}\nnodes: {nodes}"));
    let ran = desk.shell(&format!("PYTHON={PYTHON} AS='{user}' unshare {unshare} sh host.sh"));
    let log = desk.read("out/logs/a.log");
    assert!(log.contains("finished"), "{log}{}", ran.stderr());
    for text in ["Address: 198.51.100.2", "same", "took 3000000", "status 28", "status 7", "ttl=64"]
    {
        assert!(log.contains(text), "no `{text}` in:\n{log}");
    }
    assert_eq!(desk.read("loopback.log"), "");
    assert!(!desk.read("far.log").contains("emulated"), "{}", desk.read("far.log"));
    assert_eq!(desk.read("listening").lines().count(), 1, "{}", desk.read("listening"));
    assert!(!desk.read("out/logs/b.log").contains("default"));
    assert!(desk.read("offline.log").contains("default route"), "{}", desk.read("offline.log"));
    wait_until("passt has gone with all the rest", || desk.processes().is_empty());
}

fn desk() -> Option<Desk> {
    desk_with(&["passt", "curl", "busybox", "ping", "ip", "ss", "nsenter", "setpriv", PYTHON])
}

#[test]
fn a_node_reaches_the_hosts_networks_but_not_its_loopback_and_kill_9_ends_passt() {
    let Some(desk) = desk() else { return };
    check(&desk, if geteuid().is_root() { "-nm" } else { "-Urnm" }, "");
}

#[test]
fn so_it_does_for_an_ordinary_user() {
    let Some(desk) = desk() else { return };
    if !geteuid().is_root() {
        // This one gives up the rights that it took to make the host.
        return check(&desk, "-Urnm", "unshare --map-user=1000 --map-group=1000");
    }
    desk.shell("chmod 777 . && cp \"$EMUD\" .emud").exits(0);
    let user = format!("setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups");
    check(&desk, "-nm env EMUD=./.emud", &user);
}

#[test]
fn a_subnet_that_overlaps_the_uplinks_is_refused() {
    let Some(desk) = desk_with(&[]) else { return };
    let ran = desk.up("medium: {subnet: 192.0.0.0/24}\nnodes: {a: {uplink: true}}");
    ran.exits(2).complains("overlaps the subnet of uplinks");
}

#[test]
fn without_passt_the_run_says_what_to_install() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("test.yaml", "nodes: {a: {uplink: true}}");
    let ran = desk.shell("PATH=/nonexistent \"$EMUD\" up test.yaml --out out");
    ran.exits(3).complains("apt install passt");
}
