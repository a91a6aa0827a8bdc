//! A protocol's HTTP ports.
//!
//! One thread serves every connection, with tokio and hyper. It hands whole requests to the node's
//! loop, so a client that stalls holds up neither the node nor another client. Nor does a
//! request that is cut short, or that lacks the port's key, ever reach that loop.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use emud_core::{HttpKey, HttpRequest, HttpResponse, RequestId};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{AUTHORIZATION, EXPECT};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use nix::sys::eventfd::{EfdFlags, EventFd};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

const MAX_HEAD: usize = 128 << 10;
const MAX_BODY: usize = 32 << 20;
/// For a head, and for each part of a body. It is long, since links stay down for minutes.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
/// Accepting fails while the process is out of descriptors, and would spin.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A request on its way to the node's loop.
struct Arrival {
    port: u16,
    request: HttpRequest,
    reply: oneshot::Sender<HttpResponse>,
}

/// The node loop's side. Its descriptor is readable when requests wait.
pub(crate) struct Server {
    arrivals: mpsc::Receiver<Arrival>,
    waker: Arc<EventFd>,
    open: BTreeMap<RequestId, oneshot::Sender<HttpResponse>>,
    taken: u64,
}

impl Server {
    /// `None` if there are no ports.
    pub(crate) fn start(ports: Vec<(u16, Option<HttpKey>)>) -> io::Result<Option<Self>> {
        if ports.is_empty() {
            return Ok(None);
        }
        let waker = Arc::new(EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC)?);
        let (sender, arrivals) = mpsc::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        for (port, key) in ports {
            let listener =
                runtime.block_on(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))).map_err(
                    |error| io::Error::other(format!("cannot listen on port {port}: {error}")),
                )?;
            let endpoint = Endpoint { port, key, node: sender.clone(), waker: waker.clone() };
            runtime.spawn(endpoint.accept(listener));
        }
        let serve = move || runtime.block_on(std::future::pending::<()>());
        std::thread::Builder::new().name("emud-http".into()).spawn(serve)?;
        Ok(Some(Self { arrivals, waker, open: BTreeMap::new(), taken: 0 }))
    }

    pub(crate) fn take_requests(&mut self) -> Vec<(u16, RequestId, HttpRequest)> {
        _ = self.waker.read();
        let mut requests = Vec::new();
        for Arrival { port, request, reply } in self.arrivals.try_iter() {
            self.taken += 1;
            let id = RequestId(self.taken);
            self.open.insert(id, reply);
            requests.push((port, id, request));
        }
        requests
    }

    pub(crate) fn respond(&mut self, id: RequestId, response: HttpResponse) {
        if let Some(reply) = self.open.remove(&id) {
            // The client may have gone.
            _ = reply.send(response);
        }
    }
}

impl AsFd for Server {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.waker.as_fd()
    }
}

/// The serving thread's side of one port.
#[derive(Clone)]
struct Endpoint {
    port: u16,
    key: Option<HttpKey>,
    node: mpsc::Sender<Arrival>,
    waker: Arc<EventFd>,
}

impl Endpoint {
    async fn accept(self, listener: TcpListener) {
        loop {
            match next_connection(&listener).await {
                Ok(stream) => _ = tokio::spawn(self.clone().serve(stream)),
                Err(_) => sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn serve(mut self, stream: TcpStream) {
        if let (Ok(peer), Ok(local)) = (stream.peer_addr(), stream.local_addr())
            && is_own(peer.ip(), local.ip())
        {
            self.key = None;
        }
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(READ_TIMEOUT)
            .max_buf_size(MAX_HEAD)
            // `nc` and the like close their side once they have sent the request.
            .half_close(true)
            .title_case_headers(true)
            .serve_connection(TokioIo::new(stream), service_fn(|request| self.handle(request)));
        // A connection's failure concerns only its client.
        _ = connection.await;
    }

    async fn handle(&self, request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let offered = head.headers.get(AUTHORIZATION).map_or(&[][..], |value| value.as_bytes());
        if self.key.as_ref().is_some_and(|key| !key.admits(offered)) {
            // Many clients give the key only once they are asked, and read nothing until all is sent.
            if !head.headers.contains_key(EXPECT) {
                read_body(body, |_| {}).await?;
            }
            return encode(challenge());
        }
        let mut bytes = Vec::new();
        if !read_body(body, |part| bytes.extend_from_slice(part)).await? {
            return encode(refusal(
                413,
                &format!("the body is longer than {} MiB", MAX_BODY >> 20),
            ));
        }
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let request = HttpRequest {
            method: head.method.to_string(),
            target: head.uri.to_string(),
            headers: headers.collect(),
            body: bytes,
        };
        let (reply, response) = oneshot::channel();
        self.node.send(Arrival { port: self.port, request, reply }).map_err(io::Error::other)?;
        self.waker.write(1)?;
        encode(response.await.map_err(io::Error::other)?)
    }
}

async fn next_connection(listener: &TcpListener) -> io::Result<TcpStream> {
    let (stream, _) = listener.accept().await?;
    // On a kept connection, the end of a response would wait for the client's delayed ACK.
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Whether a connection is from one of the node's own programs, which may also call it by name.
fn is_own(peer: IpAddr, local: IpAddr) -> bool {
    peer.is_loopback() || peer == local
}

/// Hands over the body part by part. Returns false as soon as it is known to be too long.
async fn read_body(mut body: Incoming, mut take: impl FnMut(&[u8])) -> io::Result<bool> {
    let mut length = 0;
    while body.size_hint().lower().saturating_add(length) <= MAX_BODY as u64 {
        let Some(frame) = timeout(READ_TIMEOUT, body.frame()).await? else {
            return Ok(true);
        };
        if let Some(data) = frame.map_err(io::Error::other)?.data_ref() {
            length += data.len() as u64;
            take(data);
        }
    }
    Ok(false)
}

fn refusal(status: u16, cause: &str) -> HttpResponse {
    let headers = vec![("Content-Type", "text/plain; charset=utf-8".into())];
    HttpResponse { status, headers, body: format!("{cause}\n").into() }
}

fn challenge() -> HttpResponse {
    let mut response = refusal(401, "give the `key` as a Bearer token, or as the Basic password");
    for scheme in [r#"Basic realm="emud", charset="UTF-8""#, r#"Bearer realm="emud""#] {
        response.headers.push(("WWW-Authenticate", scheme.into()));
    }
    response
}

fn encode(response: HttpResponse) -> io::Result<Response<Full<Bytes>>> {
    let mut builder = Response::builder().status(response.status);
    for (name, value) in response.headers {
        builder = builder.header(name, value);
    }
    builder.body(response.body.into()).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Shutdown, TcpListener, TcpStream};

    use nix::poll::{PollFd, PollFlags, poll};

    use super::*;

    /// Starts a node's loop that answers each request with its target and its body. Its key is
    /// never asked for, since the tests are on loopback.
    fn echo_server() -> u16 {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Server::start(vec![(port, Some(HttpKey::new("k")))]).unwrap().unwrap();
        std::thread::spawn(move || {
            while poll(&mut [PollFd::new(server.as_fd(), PollFlags::POLLIN)], None::<u16>).is_ok() {
                for (_, id, request) in server.take_requests() {
                    let body = [request.target.as_bytes(), &request.body].concat();
                    server.respond(id, HttpResponse { status: 200, headers: Vec::new(), body });
                }
            }
        });
        port
    }

    fn send(port: u16, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        // The server may refuse it before all is sent.
        _ = stream.write_all(text.as_bytes());
        stream
    }

    fn status(mut stream: TcpStream) -> String {
        let mut line = [0; 12];
        stream.read_exact(&mut line).unwrap();
        String::from_utf8_lossy(&line[9..]).into()
    }

    #[test]
    fn clients_that_stall_in_a_head_or_a_body_hold_up_nobody() {
        let port = echo_server();
        let _in_head = send(port, "GET / HT");
        let _in_body = send(port, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
        let mut client = send(port, "POST /a?b=c HTTP/1.1\r\nContent-Length: 5\r\n\r\nwhole");
        client.shutdown(Shutdown::Write).unwrap();
        let response = io::read_to_string(&mut client).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        assert!(response.ends_with("\r\n\r\n/a?b=cwhole"), "{response}");
    }

    #[test]
    fn an_upload_that_is_cut_short_never_reaches_the_node() {
        let port = echo_server();
        for rest in [
            "Content-Length: 9\r\n\r\nhalf",
            "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
            "Transfer-Encoding: chunked\r\n\r\n9\r\nhalf",
        ] {
            let mut client = send(port, &format!("POST / HTTP/1.1\r\n{rest}"));
            client.shutdown(Shutdown::Write).unwrap();
            // The node would have echoed it.
            assert_eq!(io::read_to_string(&mut client).unwrap(), "", "{rest}");
        }
    }

    #[test]
    fn a_false_content_length_is_refused_and_the_next_client_is_served() {
        let port = echo_server();
        for (length, refusal) in [("1000000000000", "413"), ("-1", "400"), ("1, 2", "400")] {
            let request = format!("POST / HTTP/1.1\r\nContent-Length: {length}\r\n\r\nASK {{}}");
            assert_eq!(status(send(port, &request)), refusal, "{length}");
            assert_eq!(status(send(port, "GET / HTTP/1.1\r\n\r\n")), "200");
        }
    }

    #[test]
    fn no_response_waits_for_an_acknowledgement_of_the_one_before() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let _client = send(listener.local_addr().unwrap().port(), "");
        let accepted = runtime.block_on(next_connection(&listener)).unwrap();
        assert!(accepted.nodelay().unwrap());
    }

    #[test]
    fn a_head_or_a_body_that_is_too_long_is_refused_before_it_ends() {
        let port = echo_server();
        let long_head = format!("GET / HTTP/1.1\r\nLong: {}", "x".repeat(1 << 20));
        assert_eq!(status(send(port, &long_head)), "431");
        let announced = "POST / HTTP/1.1\r\nContent-Length: 33554433\r\n\r\n";
        assert_eq!(status(send(port, announced)), "413");
        let chunk = format!("100000\r\n{}\r\n", "x".repeat(1 << 20));
        let chunked =
            format!("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{}", chunk.repeat(33));
        assert_eq!(status(send(port, &chunked)), "413");
    }
}
