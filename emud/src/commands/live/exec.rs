//! `emud exec`.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use emud_control::messages::{self, Reply, Request};
use emud_host::Exit;
use emud_runner::status::{Error, Status};

use super::call::{self, Call};
use super::pty::Terminal;
use crate::cli::live::Exec;

pub(super) fn exec(options: &Exec) -> Result<Status, Error> {
    let run = call::choose(&options.run)?;
    let input = io::stdin();
    let output = io::stdout();
    let has_terminal =
        options.tty || !options.no_tty && input.is_terminal() && output.is_terminal();
    let order = messages::Exec::from_here(&options.node, options.command.clone(), has_terminal);
    let request = Request::Exec(order.map_err(Error::trying("find this folder"))?);
    let mut call = if has_terminal {
        let (terminal, theirs) = Terminal::open().map_err(Error::trying("make a terminal"))?;
        let call = start(&run.name, &request, &[theirs.as_fd(), theirs.as_fd()])?;
        drop(theirs);
        terminal
            .relay_until(call.connection.0.as_fd())
            .map_err(Error::trying("pass the terminal on"))?;
        call
    } else {
        start(&run.name, &request, &[output.as_fd(), input.as_fd(), io::stderr().as_fd()])?
    };
    // A program that is ended by a signal gives what a shell would.
    match call.reply()? {
        Reply::Exited(Exit::Status(status)) => std::process::exit(status),
        Reply::Exited(Exit::Signal(signal)) => std::process::exit(128 + signal),
        _ => Err(call::unexpected_reply()),
    }
}

fn start(run: &str, request: &Request, streams: &[BorrowedFd<'_>]) -> Result<Call, Error> {
    let mut call = Call::place(run, request, streams)?;
    match call.reply()? {
        Reply::Started => Ok(call),
        _ => Err(call::unexpected_reply()),
    }
}
