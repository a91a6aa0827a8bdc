//! The sockets and threads behind a protocol's HTTP port. A slow client holds up only its own thread.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use emud_core::{HttpRequest, HttpResponse, RequestId};
use nix::sys::eventfd::{EfdFlags, EventFd};
use tiny_http::{Header, Request, Response};

const MAX_BODY: u64 = 32 << 20;

type Arrival = (u16, HttpRequest, Sender<HttpResponse>);

/// Its descriptor is readable when requests wait.
pub(crate) struct Server {
    arrivals: Receiver<Arrival>,
    bell: Arc<EventFd>,
    open: BTreeMap<RequestId, Sender<HttpResponse>>,
    taken: u64,
}

impl Server {
    /// `None` if there are no ports.
    pub(crate) fn start(ports: &[u16]) -> io::Result<Option<Self>> {
        if ports.is_empty() {
            return Ok(None);
        }
        let bell = Arc::new(EventFd::from_flags(EfdFlags::EFD_NONBLOCK | EfdFlags::EFD_CLOEXEC)?);
        let (sender, arrivals) = channel();
        for &port in ports {
            let listener =
                tiny_http::Server::http((Ipv4Addr::UNSPECIFIED, port)).map_err(|error| {
                    io::Error::other(format!("cannot listen on port {port}: {error}"))
                })?;
            let (sender, bell) = (sender.clone(), bell.clone());
            std::thread::Builder::new().name("emud-http".into()).spawn(move || {
                for request in listener.incoming_requests() {
                    let (sender, bell) = (sender.clone(), bell.clone());
                    _ = std::thread::Builder::new()
                        .spawn(move || attend(request, port, &sender, &bell));
                }
            })?;
        }
        Ok(Some(Self { arrivals, bell, open: BTreeMap::new(), taken: 0 }))
    }

    pub(crate) fn take_requests(&mut self) -> Vec<(u16, RequestId, HttpRequest)> {
        _ = self.bell.read();
        let take = |(port, request, reply)| {
            self.taken += 1;
            self.open.insert(RequestId(self.taken), reply);
            (port, RequestId(self.taken), request)
        };
        self.arrivals.try_iter().map(take).collect()
    }

    pub(crate) fn respond(&mut self, id: RequestId, response: HttpResponse) {
        if let Some(reply) = self.open.remove(&id) {
            _ = reply.send(response);
        }
    }
}

fn attend(
    mut request: Request,
    port: u16,
    node: &Sender<Arrival>,
    bell: &EventFd,
) -> io::Result<()> {
    let mut body = Vec::new();
    request.as_reader().take(MAX_BODY + 1).read_to_end(&mut body)?;
    if body.len() as u64 > MAX_BODY {
        let cause = format!("the body is longer than {} MiB\n", MAX_BODY >> 20);
        return request.respond(Response::from_string(cause).with_status_code(413));
    }
    let headers =
        request.headers().iter().map(|it| (it.field.to_string(), it.value.to_string())).collect();
    let whole = HttpRequest {
        method: request.method().to_string(),
        target: request.url().into(),
        headers,
        body,
    };
    let (reply, replies) = channel();
    node.send((port, whole, reply)).map_err(io::Error::other)?;
    bell.write(1)?;
    let HttpResponse { status, headers, body } = replies.recv().map_err(io::Error::other)?;
    let headers = headers.into_iter().flat_map(|(name, value)| Header::from_bytes(name, value));
    request.respond(
        headers.fold(Response::from_data(body).with_status_code(status), Response::with_header),
    )
}

impl AsFd for Server {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
