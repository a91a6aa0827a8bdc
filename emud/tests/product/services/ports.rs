//! `ports`.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::time::Duration;

use nix::sys::signal::Signal;

use super::PYTHON;
use crate::desk::{Desk, desk_with, wait_until};

/// Each TCP server answers with all that it was sent, once the client has finished.
const ECHO: &str = "
import os, socket, threading
def answer(client):
    with client:
        client.sendall(client.makefile('rb').read())
def serve(server):
    while True:
        threading.Thread(target=answer, args=[server.accept()[0]]).start()
own = os.environ['EMUD_ADDRESS']
for port, address in enumerate(['127.0.0.1', own, '::'], 1):
    family = socket.AF_INET6 if ':' in address else socket.AF_INET
    server = socket.create_server((address, port), family=family, backlog=512)
    threading.Thread(target=serve, args=[server]).start()
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind((own, 4))
while True:
    udp.sendto(*udp.recvfrom(65536))
";

/// Starts a run in the background, as a script would.
struct Detached<'a> {
    desk: &'a Desk,
    told: String,
}

impl<'a> Detached<'a> {
    fn start(desk: &'a Desk, scenario: &str) -> Self {
        desk.write("test.yaml", scenario);
        let line = format!("up test.yaml -d --out out --duration 10m --name {}", desk.run_name());
        Self { desk, told: desk.emud(&line).exits(0).stderr() }
    }

    /// The address that the run has said leads to `target`.
    fn address(&self, target: &str) -> &str {
        let end = format!(" leads to {target}");
        let found = self.told.lines().find_map(|line| line.strip_suffix(&end));
        found.unwrap_or_else(|| panic!("{}", self.told)).trim_end_matches("/udp")
    }
}

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        self.desk.live("down");
    }
}

fn echo(mut stream: TcpStream, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    stream.write_all(bytes)?;
    stream.shutdown(Shutdown::Write)?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).map(|_| answer)
}

#[test]
fn curl_on_the_host_reaches_each_node_of_a_group_and_the_medium_carries_nothing() {
    let Some(desk) = desk_with(&["curl", "busybox"]).and_then(Desk::without_root) else { return };
    let run = Detached::start(
        &desk,
        "nodes:
          web:
            count: 2
            command: busybox httpd -f -p {address}:80 -h {dir}
            files: {index.html: 'this is {name}'}
            ready: {port: 80}
            ports: [80]",
    );
    for name in ["web-0", "web-1"] {
        let address = run.address(&format!("{name}:80"));
        let fetched = desk.shell(&format!("curl -sS --noproxy '*' http://{address}/"));
        fetched.exits(0).prints(&format!("this is {name}"));
    }
    drop(run);
    assert_eq!(desk.json("out/summary.json")["status"], "passed");
    assert_eq!(desk.metric("medium.frames_sent"), 0.0);
}

#[test]
fn streams_and_datagrams_pass_whole_whatever_others_do_and_after_a_restart() {
    let Some(desk) = desk_with(&[PYTHON]) else { return };
    desk.write("echo.py", ECHO);
    let run = Detached::start(
        &desk,
        &format!(
            "nodes: {{a: {{command: {PYTHON} echo.py, ready: {{port: 4/udp}}, \
             ports: [1, 4/udp, 3, 5, 2]}}}}"
        ),
    );
    let connect = |port| TcpStream::connect(run.address(&format!("a:{port}"))).unwrap();
    let large = Vec::from_iter((0..16u32 << 20).map(|index| (index % 251) as u8));
    // This one never reads its answer.
    let mut stalled = connect(1);
    stalled.write_all(&large).unwrap();
    stalled.shutdown(Shutdown::Write).unwrap();
    assert!(echo(connect(2), &large).unwrap() == large);
    let crowd = Vec::from_iter((0..150).map(|index| connect(index % 3 + 1)));
    for (index, stream) in crowd.into_iter().enumerate().rev() {
        assert_eq!(echo(stream, &index.to_be_bytes()).unwrap(), index.to_be_bytes());
    }
    assert!(echo(connect(5), b"nothing listens").is_err());

    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    udp.connect(run.address("a:4/udp")).unwrap();
    udp.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    let is_echoed = |datagram: &[u8]| {
        let mut answer = vec![0; 65_536];
        udp.send(datagram).unwrap();
        udp.recv(&mut answer).is_ok_and(|length| answer[..length] == *datagram)
    };
    wait_until("a datagram comes back", || is_echoed(&large[..60_000]));

    desk.live("event 'kill: a'").exits(0);
    let is_served = || echo(connect(3), b"x").is_ok_and(|answer| answer == b"x");
    wait_until("the server has gone", || !is_served());
    desk.live("event 'start: a'").exits(0);
    wait_until("the server is back", is_served);
    wait_until("datagrams come back again", || is_echoed(b"again"));
}

#[test]
fn a_port_in_use_is_refused_and_none_is_left_after_kill_9() {
    let Some(desk) = desk_with(&[]).and_then(Desk::without_root) else { return };
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let port = address.port();
    let scenario =
        format!("nodes:\n  a: {{ports: ['{port}:80'], gps: true, command: echo up; sleep 600}}");
    desk.up(&scenario).exits(2).complains(&format!("port {port} is in use")).complains("yaml:2:");
    assert!(!desk.path("out").exists());

    drop(taken);
    // A child that another test is forking may hold the listener for a moment.
    wait_until("the port is free", || TcpStream::connect(address).is_err());
    let run = desk.start(&scenario);
    desk.wait_for("out/logs/a.log", "up");
    assert!(TcpListener::bind(address).is_err());
    run.signal_alone(Signal::SIGKILL);
    wait_until("every process is gone", || desk.processes().is_empty());
    wait_until("the port is free again", || TcpListener::bind(address).is_ok());
}
