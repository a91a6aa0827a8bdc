//! One HTTP request and its response. A connection carries no more.
//!
//! The nodes' `tiny_http` bounds neither the length of a head nor the wait for one. Here both matter,
//! since anyone on the host can connect, and the server is in the run's own process.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

const LONGEST_HEAD: usize = 32 << 10;
const LONGEST_BODY: usize = 1 << 20;
/// For the whole of a request, and for each piece of a response.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Request {
    pub(super) method: String,
    pub(super) target: String,
    headers: Vec<(String, String)>,
    pub(super) body: Vec<u8>,
}

pub(super) struct Response {
    /// The number and the phrase.
    pub(super) status: &'static str,
    pub(super) kind: &'static str,
    pub(super) body: String,
}

impl Request {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let own = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        own.map(|(_, value)| value.trim())
    }

    pub(super) fn read(stream: &mut TcpStream) -> io::Result<Self> {
        let (mut bytes, began) = (Vec::new(), Instant::now());
        let more = |stream: &mut TcpStream, bytes: &mut Vec<u8>| {
            let mut piece = [0; 8192];
            stream.set_read_timeout(Some(PATIENCE.saturating_sub(began.elapsed())))?;
            match stream.read(&mut piece)? {
                0 => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
                length => bytes.write_all(&piece[..length]),
            }
        };
        let mut request = loop {
            more(stream, &mut bytes)?;
            match Self::parse(&bytes)? {
                Some(request) => break request,
                None if bytes.len() > LONGEST_HEAD => {
                    return Err(io::Error::other("the head is too long"));
                }
                None => {}
            }
        };
        let length = request.header("Content-Length").map_or(Some(0), |text| text.parse().ok());
        let is_plain = request.header("Transfer-Encoding").is_none();
        let length: usize = (length.filter(|length| *length <= LONGEST_BODY && is_plain))
            .ok_or_else(|| io::Error::other("a body needs a `Content-Length` of up to 1 MiB"))?;
        if request.header("Expect").is_some() {
            stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        while request.body.len() < length {
            more(stream, &mut request.body)?;
        }
        request.body.truncate(length);
        Ok(request)
    }

    fn parse(bytes: &[u8]) -> io::Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = head.parse(bytes).map_err(io::Error::other)?
        else {
            return Ok(None);
        };
        let own =
            |it: &httparse::Header<'_>| (it.name.into(), String::from_utf8_lossy(it.value).into());
        Ok(Some(Self {
            method: head.method.unwrap_or_default().into(),
            target: head.path.unwrap_or_default().into(),
            headers: head.headers.iter().map(own).collect(),
            body: bytes[length..].into(),
        }))
    }
}

impl Response {
    pub(super) fn write(&self, stream: &mut TcpStream) -> io::Result<()> {
        let Self { status, kind, body } = self;
        let whole = format!(
            "HTTP/1.1 {status}\r\n\
             Content-Type: {kind}; charset=utf-8\r\n\
             Content-Length: {}\r\n\
             Content-Security-Policy: default-src 'self'; img-src 'self' data:; frame-ancestors 'none'\r\n\
             X-Content-Type-Options: nosniff\r\n\
             Referrer-Policy: no-referrer\r\n\
             Cache-Control: no-store\r\n\
             Connection: close\r\n\r\n{body}",
            body.len()
        );
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.write_all(whole.as_bytes())?;
        stream.shutdown(Shutdown::Write)
    }
}
