//! Whether a user's program can be started, asked before the run.

mod image_files;
pub mod images;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use emud_scenario::{Action, Command, Scenario};
use emud_world::{Fault, NodeId};
use nix::unistd::{AccessFlags, access};

use crate::site::Site;

/// The words with which a shell line can begin that name no file: POSIX's, and a few of Bash's.
const SHELL_WORDS: &str = ". alias bg break case cd command continue declare echo eval exec exit \
    export false fg for function getopts hash if jobs kill let local printf pwd read readonly \
    return set shift source test time times trap true type ulimit umask unalias unset until wait \
    while";
/// Stands for a node's own folder, which is not there yet.
const NO_FOLDER: &str = "/nonexistent/emud";

/// Looks for every program of the host's that this machine will have to start.
pub(crate) fn find_all(scenario: &Scenario, site: &Site) -> Result<(), Fault> {
    commands(scenario, site).try_for_each(|(node, command)| find_for(scenario, node, command))
}

/// All that this machine will have to start: the nodes' own, and then those of `run` events.
pub fn commands<'a>(
    scenario: &'a Scenario,
    site: &'a Site,
) -> impl Iterator<Item = (NodeId, &'a Command)> {
    let own = scenario.all_nodes().map(|node| node.id);
    let commands = own.filter_map(|node| Some((node, scenario.group_of(node).command.as_ref()?)));
    let runs = scenario.events.iter().filter_map(|event| match &event.action {
        Action::Run(node, command) => Some((*node, &**command)),
        _ => None,
    });
    commands.chain(runs).filter(|(node, _)| site.runs(scenario.node(*node)))
}

/// Of a shell line, only the first program is looked for. The rest is the shell's business.
pub(crate) fn find_for(scenario: &Scenario, node: NodeId, command: &Command) -> Result<(), Fault> {
    // Those in images are looked for once the images are at hand.
    if scenario.group_of(node).image.is_some() {
        return Ok(());
    }
    let folder = Path::new(NO_FOLDER);
    let invocation = scenario.invocation(node, folder, command);
    let program = match &invocation.arguments[..] {
        [.., line] if command.is_line => first_program(line),
        arguments => arguments.first().map(String::as_str),
    };
    let directory = &invocation.directory;
    let is_own =
        |program: &str| program.contains('/') && directory.join(program).starts_with(folder);
    let Some(program) = program.filter(|program| !is_own(program)) else { return Ok(()) };
    let mut environment = scenario.environment(node, folder).into_iter();
    let path = environment.rfind(|(name, _)| name == "PATH").map(|(_, path)| path);
    let found = find(program, directory, &path.unwrap_or_else(emud_host::program_path));
    found.map_err(|fault| command.arguments.place.locate(fault))
}

/// The file that a shell line starts with, if it is plain that it does.
fn first_program(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace().skip_while(|word| *word == "exec");
    let word = words.next()?.trim_end_matches([';', '&']);
    let next = words.next();
    let is_plain = |c: char| c.is_alphanumeric() || "./_+-".contains(c);
    let is_file = word.chars().all(is_plain)
        && !word.is_empty()
        && !word.starts_with('-')
        && !SHELL_WORDS.split(' ').any(|own| own == word);
    // It may be defining a function, or be ready for the lack.
    let is_meant = !next.is_some_and(|next| next.starts_with('(')) && !line.contains("||");
    (is_file && is_meant).then_some(word)
}

/// Looks for a program as `execvp` will, from `directory` and along `path`.
pub fn find(program: &str, directory: &Path, path: &std::ffi::OsStr) -> Result<(), Fault> {
    let folders: Vec<PathBuf> = match program.contains('/') {
        true => vec![".".into()],
        false => std::env::split_paths(path).collect(),
    };
    let mut candidates = folders.iter().map(|folder| directory.join(folder).join(program));
    let file = candidates.find(|file| is_executable(file));
    match interpreter(&file.ok_or_else(|| missing_program(program, ""))?) {
        Some(named) if !is_executable(&directory.join(&named)) => {
            Err(missing_interpreter(program, &named))
        }
        _ => Ok(()),
    }
}

fn missing_program(program: &str, whereabouts: &str) -> Fault {
    let fault = Fault::new(format!("there is no executable program `{program}`{whereabouts}"));
    match program.contains(' ') {
        true => fault.help("in a list, each argument is an item of its own"),
        false => fault,
    }
}

fn missing_interpreter(program: &str, named: &str) -> Fault {
    let cause = format!("`{program}` needs the interpreter {named:?}, which is not there");
    match named.ends_with('\r') {
        true => Fault::new(cause).help("save the script with Unix line ends"),
        false => Fault::new(cause),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_held_only_to_a_program_that_it_plainly_starts_with() {
        for line in ["babeld -d 1", "exec babeld wlan0", "\n babeld; sleep 1", "babeld & wait"] {
            assert_eq!(first_program(line), Some("babeld"), "{line}");
        }
        let unsure = ["A=1 x", "$TOOL", "cd /; x", "(x)", "f () { x; }; f", "x || y", "# x", "~/x"];
        for line in unsure {
            assert_eq!(first_program(line), None, "{line}");
        }
    }
}
