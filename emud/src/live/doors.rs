//! The ways into a run, claimed before anything is created so that a clash costs nothing.

use std::io::{self, ErrorKind, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use emud_world::Fault;

use super::{Lab, address, console, recent, web};
use crate::folder::Folder;
use crate::plan::Plan;
use crate::realtime::Backend;
use crate::status::Error;

pub(crate) struct Doors {
    name: String,
    console: UnixListener,
    web: Option<TcpListener>,
}

impl Doors {
    /// A run with no `name` is called after its `scenario`, with a number if that is taken.
    pub(crate) fn claim(
        name: Option<&str>,
        scenario: &str,
        port: Option<u16>,
    ) -> Result<Self, Error> {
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

    /// Starts answering. The threads last as long as the process.
    pub(crate) fn open(
        self,
        plan: &Plan,
        backend: Backend,
        folder: &Folder,
        started: &jiff::ZonedDateTime,
        is_strict: bool,
    ) -> Result<Arc<Lab>, Error> {
        let keyed = |listener: TcpListener| Ok((listener.local_addr()?.port(), token()?, listener));
        let web =
            self.web.map(keyed).transpose().map_err(Error::trying::<io::Error>("make a token"))?;
        let url =
            web.as_ref().map(|(port, token, _)| format!("http://127.0.0.1:{port}/?token={token}"));
        let lab =
            Arc::new(Lab::new(self.name, plan, backend, folder.path(), started, url, is_strict)?);
        recent::note(&lab.describe());

        let own = lab.clone();
        serve(
            "emud-console",
            move || Ok(self.console.accept()?.0),
            move |stream| console::attend(&own, stream),
        )?;
        if let Some((_, token, listener)) = web {
            let own = lab.clone();
            serve(
                "emud-web",
                move || Ok(listener.accept()?.0),
                move |stream| web::attend(&own, &token, stream),
            )?;
        }
        Ok(lab)
    }
}

fn token() -> io::Result<String> {
    let mut bytes = [0; 16];
    std::fs::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Gives each connection a thread, within a bound that keeps strangers from using up the run's.
fn serve<S: Send + 'static>(
    name: &str,
    accept: impl Fn() -> io::Result<S> + Send + 'static,
    attend: impl Fn(S) + Send + Sync + 'static,
) -> Result<(), Error> {
    const MOST_AT_ONCE: usize = 256;
    let attend = Arc::new(attend);
    let accepting = move || {
        loop {
            match (Arc::strong_count(&attend) <= MOST_AT_ONCE).then(&accept) {
                Some(Ok(stream)) => {
                    let attend = attend.clone();
                    _ = std::thread::Builder::new().spawn(move || attend(stream));
                }
                _ => std::thread::sleep(std::time::Duration::from_millis(50)),
            }
        }
    };
    let thread = std::thread::Builder::new().name(name.into()).spawn(accepting);
    thread.map(drop).map_err(Error::trying("start a thread"))
}
