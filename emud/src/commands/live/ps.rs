//! `emud ps`.
use emud_control::messages::{Description, Member};
use emud_runner::status::{Error, Status};

use super::call;
use crate::cli::live::Run;
use crate::terminal;

const LONGEST_COMMAND: usize = 60;

pub(super) fn ps(run: &Run, json: bool) -> Result<Status, Error> {
    let runs = if run.name.is_some() { vec![call::choose(run)?] } else { call::all()? };
    if json {
        return terminal::print_json(&runs).map(|()| Status::Success);
    }
    let row = |run: &Description| {
        let Description { name, scenario, backend, state, nodes, time, duration, .. } = run;
        let whole = duration.map(|duration| format!(" of {duration}s")).unwrap_or_default();
        let time = format!("{time:.0}s{whole}");
        let texts = [name, scenario, backend, state, &nodes.to_string(), &time, &run.folder];
        texts.into_iter().chain(&run.url).cloned().collect()
    };
    let heads = ["RUN", "SCENARIO", "BACKEND", "STATE", "NODES", "TIME", "RESULTS"].into_iter();
    let page = runs.iter().any(|run| run.url.is_some()).then_some("PAGE");
    terminal::table(heads.chain(page), runs.iter().map(row))?;

    if let Some(run) = call::usual(&runs) {
        let row = |Member { name, interfaces, status, runs, .. }: &Member| {
            let mut runs = runs.join(", ").trim().to_owned();
            if let Some((cut, _)) = runs.char_indices().nth(LONGEST_COMMAND) {
                runs.replace_range(cut.., "…");
            }
            let addresses = Vec::from_iter(interfaces.iter().map(|it| it.address.as_str()));
            vec![name.clone(), run.name.clone(), addresses.join(","), status.clone(), runs]
        };
        terminal::print("")?;
        terminal::table(["NODE", "RUN", "ADDRESS", "STATE", "RUNS"], run.members.iter().map(row))?;
    }
    Ok(Status::Success)
}
