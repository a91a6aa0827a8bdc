//! `emud exec`.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use emud_host::Exit;

use super::call::{self, Call};
use super::pty::Terminal;
use crate::cli::live::Exec;
use crate::live::messages::{self, Reply, Request};
use crate::status::{Error, Status};

pub(super) fn exec(options: &Exec) -> Result<Status, Error> {
    let run = call::choose(&options.run)?;
    let (input, output, error) = (io::stdin(), io::stdout(), io::stderr());
    let has_terminal =
        options.tty || !options.no_tty && input.is_terminal() && output.is_terminal();
    let shell = || vec![std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into())];
    let own =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let request = Request::Exec(messages::Exec {
        node: options.node.clone(),
        arguments: if options.command.is_empty() { shell() } else { options.command.clone() },
        directory: std::env::current_dir().map_err(Error::trying("find this folder"))?.into(),
        environment: own.chain([("PATH".into(), emud_host::program_path())]).collect(),
        has_terminal,
    });
    let mut call = if has_terminal {
        let (terminal, theirs) = Terminal::open().map_err(Error::trying("make a terminal"))?;
        let call = Call::place(&run.name, &request, &[theirs.as_fd(), theirs.as_fd()])?;
        drop(theirs);
        terminal.relay_until(call.wire.0.as_fd()).map_err(Error::trying("pass the terminal on"))?;
        call
    } else {
        Call::place(&run.name, &request, &[output.as_fd(), input.as_fd(), error.as_fd()])?
    };
    // A program that is ended by a signal gives what a shell would.
    match call.reply()? {
        Reply::Exited(Exit::Status(status)) => std::process::exit(status),
        Reply::Exited(Exit::Signal(signal)) => std::process::exit(128 + signal),
        _ => Err(call::garbled()),
    }
}
