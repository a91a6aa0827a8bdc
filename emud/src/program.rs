//! Whether a user's program can be started, asked before the run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use emud_scenario::Command;
use emud_world::Fault;
use nix::unistd::{AccessFlags, access};

/// Looks for a command's program as `execvp` will. What a shell line runs is the shell's business.
pub(crate) fn find_program(command: &Command) -> Result<(), Fault> {
    let Some(program) = command.arguments.first() else { return Ok(()) };
    let path = if program.contains('/') { ".".into() } else { emud_host::program_path() };
    let mut candidates =
        std::env::split_paths(&path).map(|folder| command.directory.join(folder).join(program));
    let Some(file) = candidates.find(|file| is_executable(file)) else {
        let fault = command.arguments.fault(format!("there is no executable program `{program}`"));
        let joined = program.contains(' ');
        return Err(if joined {
            fault.help("in a list, each argument is an item of its own")
        } else {
            fault
        });
    };
    match interpreter(&file) {
        Some(named) if !is_executable(&command.directory.join(&named)) => {
            let fault = command
                .arguments
                .fault(format!("`{program}` needs the interpreter {named:?}, which is not there"));
            Err(if named.ends_with('\r') {
                fault.help("save the script with Unix line ends")
            } else {
                fault
            })
        }
        _ => Ok(()),
    }
}

fn is_executable(file: &Path) -> bool {
    file.is_file() && access(file, AccessFlags::X_OK).is_ok()
}

/// What a script's first line names, read as the kernel reads it.
fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    line.trim_start_matches([' ', '\t']).split([' ', '\t', '\n']).next().map(String::from)
}
