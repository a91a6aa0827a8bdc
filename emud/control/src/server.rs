//! Listens on a run's console socket and on its HTTP port.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use emud_report::Summary;
use emud_runner::RunHandle;
use emud_runner::status::Error;
use emud_world::Fault;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tracing::debug;

use crate::outcome::{self, Outcome};
use crate::{LiveRun, address, console, recent, web};

/// Anyone on the host can connect to the port. Past so many connections the oldest is closed, so
/// that those who stall neither use up the run's descriptors nor keep anyone else out.
const MOST_CONNECTIONS: usize = 256;
const LONGEST_HEAD: usize = 32 << 10;
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
/// The pause after a failure to accept, as when no descriptor is left.
const RETRY: Duration = Duration::from_millis(50);

/// A run's sockets. They are claimed before anything is created, so that a clash costs nothing.
pub struct Listeners {
    name: String,
    console: UnixListener,
    web: Option<TcpListener>,
}

/// Answers on them until it is dropped, and then closes every connection.
pub struct Server {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    run: Arc<LiveRun>,
    runtime: tokio::runtime::Handle,
    /// There is none without a page.
    outcome: Option<Arc<Outcome>>,
}

impl Listeners {
    /// A run with no `name` is called after its `scenario`, with a number if that is taken.
    pub fn claim(name: Option<&str>, scenario: &str, port: Option<u16>) -> Result<Self, Error> {
        let stem = name.map_or_else(|| address::name_after(scenario), String::from);
        let mut number = 1;
        let (name, console) = loop {
            let candidate = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
            match address::listen(&candidate) {
                Ok(console) => break (candidate, console),
                Err(error) if error.kind() != ErrorKind::AddrInUse => {
                    return Err(Error::trying("listen for live commands")(error));
                }
                Err(_) if name.is_none() => number += 1,
                Err(_) => {
                    let fault = Fault::new(format!("a run called `{stem}` is going already"));
                    let help = format!("choose another name, or end it: `emud down --run {stem}`");
                    return Err(fault.in_file("--name").help(help).into());
                }
            }
        };
        let bind = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
                Error::Broke(format!("--web: cannot listen on 127.0.0.1:{port}: {error}"))
            })
        };
        Ok(Self { name, console, web: port.map(bind).transpose()? })
    }

    /// Starts answering for a run. `is_strict` says whether that was started with `--strict`.
    pub fn serve(
        self,
        handle: Arc<RunHandle>,
        is_strict: bool,
    ) -> Result<(Arc<LiveRun>, Server), Error> {
        self.start(handle, is_strict).map_err(Error::trying("listen for live commands"))
    }

    fn start(self, handle: Arc<RunHandle>, is_strict: bool) -> io::Result<(Arc<LiveRun>, Server)> {
        let token = token()?;
        let address = self.web.as_ref().map(TcpListener::local_addr).transpose()?;
        let url = address.map(|address| format!("http://{address}/?token={token}"));
        let run = Arc::new(LiveRun::new(handle, self.name, url, is_strict));
        recent::note(&run.describe());

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("emud-request")
            .build()?;
        let entered = runtime.enter();
        self.console.set_nonblocking(true)?;
        runtime
            .spawn(accept_commands(tokio::net::UnixListener::from_std(self.console)?, run.clone()));
        let outcome = self.web.is_some().then(Arc::<Outcome>::default);
        if let Some((listener, outcome)) = self.web.zip(outcome.clone()) {
            // Only the page shows these counts.
            run.handle.counters.start_counting_sent();
            listener.set_nonblocking(true)?;
            let router = web::router(run.clone(), outcome, token);
            runtime.spawn(accept_browsers(tokio::net::TcpListener::from_std(listener)?, router));
        }
        drop(entered);
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("emud-control".into()).spawn(move || {
            _ = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok((run.clone(), Server { running: Some((stop, thread)), run, runtime: handle, outcome }))
    }
}

impl Server {
    /// Tells the open pages how the run has ended, and returns once they have been told.
    pub fn announce(&self, summary: &Result<Summary, Error>) {
        let Some(outcome) = self.outcome.clone() else { return };
        let description = outcome::describe(&self.run, summary);
        let published = self.runtime.spawn(async move { outcome.publish(description).await });
        _ = self.runtime.block_on(published);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn token() -> io::Result<String> {
    let mut bytes = [0; 16];
    std::fs::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

async fn accept_commands(listener: tokio::net::UnixListener, run: Arc<LiveRun>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => _ = tokio::spawn(console::serve(run.clone(), stream)),
            Err(error) => pause_after(error).await,
        }
    }
}

async fn accept_browsers(listener: tokio::net::TcpListener, router: Router) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_buf_size(LONGEST_HEAD)
        .half_close(true);
    let mut connections = VecDeque::<AbortHandle>::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                pause_after(error).await;
                continue;
            }
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() == MOST_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        let service = TowerToHyperService::new(router.clone());
        let connection = http.serve_connection(TokioIo::new(stream), service);
        connections.push_back(tokio::spawn(connection).abort_handle());
    }
}

async fn pause_after(error: io::Error) {
    debug!(%error, "cannot accept a connection");
    tokio::time::sleep(RETRY).await;
}
