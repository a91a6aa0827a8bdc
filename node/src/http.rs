//! A protocol's HTTP ports.
//!
//! One thread serves every connection, with tokio and hyper. It hands whole requests to the node's
//! loop, so a client that stalls holds up neither the node nor another client.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use emud_core::{HttpRequest, HttpResponse, RequestId};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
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
    pub(crate) fn start(ports: &[u16]) -> io::Result<Option<Self>> {
        if ports.is_empty() {
            return Ok(None);
        }
        let waker = Arc::new(EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC)?);
        let (sender, arrivals) = mpsc::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        for &port in ports {
            let listener =
                runtime.block_on(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))).map_err(
                    |error| io::Error::other(format!("cannot listen on port {port}: {error}")),
                )?;
            let endpoint = Endpoint { port, node: sender.clone(), waker: waker.clone() };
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
    node: mpsc::Sender<Arrival>,
    waker: Arc<EventFd>,
}

impl Endpoint {
    async fn accept(self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => _ = tokio::spawn(self.clone().serve(stream)),
                Err(_) => sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn serve(self, stream: TcpStream) {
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
        let Some(body) = read_body(body).await? else {
            return encode(HttpResponse {
                status: 413,
                headers: vec![("Content-Type", "text/plain; charset=utf-8".into())],
                body: format!("the body is longer than {} MiB\n", MAX_BODY >> 20).into(),
            });
        };
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let request = HttpRequest {
            method: head.method.to_string(),
            target: head.uri.to_string(),
            headers: headers.collect(),
            body,
        };
        let (reply, response) = oneshot::channel();
        self.node.send(Arrival { port: self.port, request, reply }).map_err(io::Error::other)?;
        self.waker.write(1)?;
        encode(response.await.map_err(io::Error::other)?)
    }
}

/// `None` as soon as it is known to be too long.
async fn read_body(mut body: Incoming) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while body.size_hint().lower().saturating_add(bytes.len() as u64) <= MAX_BODY as u64 {
        let Some(frame) = timeout(READ_TIMEOUT, body.frame()).await? else {
            return Ok(Some(bytes));
        };
        if let Some(data) = frame.map_err(io::Error::other)?.data_ref() {
            bytes.extend_from_slice(data);
        }
    }
    Ok(None)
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

    /// Starts a node's loop that answers each request with its target and its body.
    fn echo_server() -> u16 {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Server::start(&[port]).unwrap().unwrap();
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
