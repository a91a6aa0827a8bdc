//! Slurm's own commands, and what their answers mean.

use emud_runner::status::Error;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use super::clusters::Clusters;
use crate::terminal;

/// Slurm's default `MaxArraySize`.
const USUAL_ARRAY_SIZE: usize = 1001;

/// What `sbatch` has made of an array.
pub(super) enum Submission {
    Accepted {
        job: String,
        clusters: Option<String>,
    },
    /// A smaller one may do.
    TooLarge(Error),
    /// It would pass a limit on the jobs that are queued at once, such as `MaxSubmitJobs`.
    OverLimit(Error),
}

/// Fails unless there is a cluster to ask.
pub(super) fn check() -> Result<(), Error> {
    ask(Command::new("sbatch").arg("--version")).map(drop)
}

/// Only a refusal tells which of the limits on users, accounts and QOSs applies, and how much of
/// it other jobs have left.
pub(super) fn submit(arguments: &[OsString]) -> Result<Submission, Error> {
    match ask(Command::new("sbatch").arg("--parsable").args(arguments)) {
        Ok(answer) => {
            let mut fields = answer.lines().next_back().unwrap_or_default().trim().split(';');
            let job = fields.next().unwrap_or_default().into();
            Ok(Submission::Accepted { job, clusters: fields.next().map(String::from) })
        }
        Err(error) => match error.to_string() {
            said if said.contains("Invalid job array specification") => {
                Ok(Submission::TooLarge(error))
            }
            said if is_over_limit(&said) => Ok(Submission::OverLimit(error)),
            _ => Err(error),
        },
    }
}

/// Limits on time and size get the same sentence, after a line with their own name.
fn is_over_limit(said: &str) -> bool {
    let mut words = said.split(|c: char| !c.is_alphanumeric());
    let names_another = words.any(|word| {
        ["QOS", "Assoc"].iter().any(|it| word.len() > it.len() && word.starts_with(it))
    });
    said.contains("SubmitJob") || (said.contains("job submit limit") && !names_another)
}

/// How many of the user's tasks are waiting or running: all, or those with one name.
pub(super) fn queued(clusters: &Clusters, name: Option<&str>) -> Result<usize, Error> {
    let mut squeue = command("squeue");
    squeue.args(["--me", "--all", "--noheader", "--array", "--format=%i"]);
    squeue.args(name.map(|name| format!("--name={name}")));
    // In a federation, a sibling may take the job over.
    squeue.arg(clusters.flag().unwrap_or("--federation".into()));
    // Each cluster's list has a heading, whatever `--noheader` says.
    let is_task = |line: &&str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
    Ok(ask(&mut squeue)?.lines().filter(is_task).count())
}

/// The most tasks in one array, on whichever of these clusters gets it.
pub(super) fn array_size(clusters: &Clusters) -> usize {
    let size = |cluster: Clusters| {
        let settings = ask(command("scontrol").args(cluster.flag()).args(["show", "config"]));
        array_size_in(&settings.unwrap_or_default())
    };
    clusters.each().into_iter().map(size).min().unwrap_or(USUAL_ARRAY_SIZE)
}

fn array_size_in(settings: &str) -> usize {
    let limits = settings.lines().flat_map(|line| match line.split_once('=') {
        Some((key, list)) if key.trim() == "SchedulerParameters" => list.split(',').collect(),
        _ => vec![line],
    });
    let limits = limits.filter_map(|setting| setting.split_once('=')).filter(|(key, _)| {
        ["MaxArraySize", "max_array_tasks"].iter().any(|it| key.trim().eq_ignore_ascii_case(it))
    });
    let least = limits.filter_map(|(_, value)| value.trim().parse().ok()).min();
    least.unwrap_or(USUAL_ARRAY_SIZE).clamp(1, USUAL_ARRAY_SIZE)
}

/// Without the variables that would filter its answer, or send it to another cluster.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_remove("SLURM_CLUSTERS");
    for (key, _) in std::env::vars_os().filter(|(key, _)| key.as_bytes().starts_with(b"SQUEUE_")) {
        command.env_remove(key);
    }
    command
}

/// What one of Slurm's commands prints.
fn ask(command: &mut Command) -> Result<String, Error> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        let help = "`--slurm` needs Slurm's commands, as on a cluster's login node";
        Error::Broke(format!("cannot run `{name}`: {error}\n  help: {help}"))
    })?;
    if !output.status.success() {
        let said = terminal::quoted(&String::from_utf8_lossy(&output.stderr));
        return Err(Error::Broke(format!("`{name}` failed{said}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lower_of_the_two_limits_on_arrays_holds() {
        let settings =
            "MaxArraySize  = 500\nSchedulerParameters = defer,max_array_tasks=20,bf_window=5";
        assert_eq!(array_size_in(settings), 20);
        assert_eq!(array_size_in("MaxArraySize = 500\nSchedulerParameters = (null)"), 500);
    }

    #[test]
    fn only_a_limit_on_queued_jobs_is_waited_out() {
        let policy =
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
        let is_waited_out =
            |reason: &str| is_over_limit(&format!("error: {reason}\nerror: {policy}"));
        assert!(
            ["AssocMaxSubmitJobLimit", "QOSMaxSubmitJobPerUserLimit", ""]
                .into_iter()
                .all(is_waited_out)
        );
        assert!(!is_waited_out("QOSMaxWallDurationPerJobLimit"));
    }
}
