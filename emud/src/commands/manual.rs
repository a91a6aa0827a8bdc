//! `emud completions` and `emud manual`.

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap_mangen::Man;
use emud_runner::status::{Error, Status};

use crate::cli::manual::{Command, Shell};
use crate::cli::{Cli, FieldNode};
use crate::terminal;

pub(crate) fn manual(command: &Command) -> Result<Status, Error> {
    match command {
        Command::Completions { shell, node: false } => completions(*shell, Cli::command())?,
        Command::Completions { shell, node: true } => completions(*shell, FieldNode::command())?,
        Command::Manual { out } => {
            fs::create_dir_all(out).map_err(Error::writing(out))?;
            for program in [Cli::command(), FieldNode::command()] {
                let mut program = program.disable_help_subcommand(true);
                program.build();
                write_pages(&program, out)?;
            }
        }
    }
    Ok(Status::Success)
}

fn completions(shell: Shell, mut program: clap::Command) -> Result<(), Error> {
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    // The generator panics if it cannot write, as it could not to a closed pipe.
    let name = program.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, name, &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())
}

/// Writes a command's page, and those of the commands below it.
fn write_pages(command: &clap::Command, folder: &Path) -> Result<(), Error> {
    let page = Man::new(command.clone()).source(concat!("emud ", env!("CARGO_PKG_VERSION")));
    let path = folder.join(page.get_filename());
    let mut text = Vec::new();
    let destination = emud_report::authorship::destination(&path)?;
    page.render(&mut text)
        .and_then(|()| fs::write(destination, text))
        .map_err(Error::writing(&path))?;
    terminal::print(emud_world::printable(&path.to_string_lossy()))?;
    let mut shown = command.get_subcommands().filter(|below| !below.is_hide_set());
    shown.try_for_each(|below| write_pages(below, folder))
}
