//! `--slurm`, on a private cluster.

use crate::bench::with_suite;
use crate::desk::{Desk, Ran, desk_with, skip};

const GRID: &str = "scenario: talk.yaml\nvary: {medium.loss: [10%, 50%]}\nseeds: 3";

/// Runs a script beside a cluster of its own.
fn on_a_cluster(script: &str) -> Option<(Desk, Ran)> {
    sweeping_on_a_cluster(GRID, script)
}

fn sweeping_on_a_cluster(grid: &str, script: &str) -> Option<(Desk, Ran)> {
    if !nix::unistd::geteuid().is_root() {
        skip("a private Slurm needs root");
        return None;
    }
    let desk = with_suite(desk_with(&["sbatch", "slurmctld", "slurmd"])?, "scenarios: [talk.yaml]");
    desk.write("grid.yaml", grid);
    desk.write("script", script);
    let ran = desk.shell(concat!(
        "'",
        env!("CARGO_MANIFEST_DIR"),
        "/../scripts/with-slurm' sh -ex script"
    ));
    Some((desk, ran.exits(0)))
}

#[test]
fn a_cluster_gives_the_same_results_as_this_machine_in_a_folder_of_any_name() {
    let script = r#"
        odd='it'\''s $HOME %j; `x`'
        "$EMUD" sweep grid.yaml --slurm --out "$odd"
        mv "$odd" there
        "$EMUD" bench mine.yaml --slurm --against "$EMUD" --out job"#;
    let Some((desk, ran)) = on_a_cluster(script) else { return };
    // The cluster allows four tasks in an array.
    ran.complains(": 4 tasks").complains(": 2 tasks").prints("6 passed").prints("2 passed");
    desk.emud("sweep grid.yaml --out here").exits(0);
    desk.emud("bench mine.yaml --out local").exits(0);
    for pair in ["here there", "local job", "local job/against"] {
        let comparison =
            desk.emud(&format!("compare {pair} --threshold run.*=off --strict --json"));
        let comparison = comparison.exits(0).json();
        let exact =
            comparison["findings"].as_array().unwrap().iter().filter(|it| it["exact"] == true);
        let changes = Vec::from_iter(exact.map(|finding| finding["change"].as_f64().unwrap()));
        assert!(changes.len() > 20 && changes.iter().all(|change| *change == 0.0), "{pair}");
    }
}

#[test]
fn a_later_command_waits_for_the_same_array_and_redoes_only_what_was_cancelled() {
    let script = r#"
        "$EMUD" sweep grid.yaml --seeds 2 --slurm --sbatch=--hold --out out 2>first & sweep=$!
        until grep -q 'Slurm job' first; do sleep 0.1; done
        kill -TERM $sweep
        wait $sweep || [ $? = 130 ]
        "$EMUD" sweep grid.yaml --seeds 2 --out out || [ $? = 2 ]
        job=$(squeue --noheader --format=%F)
        scancel "${job}_3"
        scontrol release "$job"
        "$EMUD" sweep grid.yaml --seeds 2 --slurm --out out
        "$EMUD" bench mine.yaml --slurm --sbatch=--partition=none || [ $? = 3 ]
        "$EMUD" bench mine.yaml --slurm"#;
    let Some((desk, ran)) = on_a_cluster(script) else { return };
    assert!(desk.read("first").contains("scancel --name emud-"));
    let ran = ran.complains("Slurm is still working in `out`").complains("has 3 runs already");
    let ran = ran.complains(": 1 task\n").prints("4 passed");
    ran.complains("invalid partition").prints("2 passed");
}

#[test]
fn the_tables_are_the_same_when_a_node_dies_in_the_middle_of_a_run() {
    // Each node takes one run, and an array's index is one less than its run's seed.
    let script = r#"
        "$EMUD" sweep grid.yaml --slurm --sbatch=--exclusive --out there & sweep=$!
        until task=$(squeue --noheader --states=running --nodelist=node2 --format=%K | grep .); do
            kill -0 $sweep; sleep 0.1
        done
        until [ -s there/runs/seed-$((task + 1))-*/records.jsonl ]; do kill -0 $sweep; sleep 0.01; done
        "$SWITCH_OFF" node2
        wait $sweep
        squeue --noheader --states=all --format=%N"#;
    let grid = "scenario: talk.yaml\nseeds: 3\nset: {duration: 1500s, traffic.0.rate: 1000/s, \
                medium.rate: 1Gbit, medium.loss: 10%, capture: none}";
    let Some((desk, ran)) = sweeping_on_a_cluster(grid, script) else { return };
    ran.prints("3 passed").prints("node1").prints("node3");
    desk.shell("ls -d there/runs/*.unfinished-1 | wc -l").prints("1");
    desk.emud("sweep grid.yaml --out here").exits(0);
    for table in ["runs.csv", "means.csv"] {
        let [here, there] = ["here", "there"].map(|it| desk.read(&format!("{it}/{table}")));
        assert!(here.contains("traffic.broadcasts_received"), "{here}");
        assert_eq!(without_clocks(&here), without_clocks(&there));
    }
}

/// A table's cells, less the columns and rows of the metrics that measure the host.
fn without_clocks(table: &str) -> Vec<Vec<&str>> {
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
    let is_clock = |cell: &&str| cell.starts_with("run.");
    let kept = Vec::from_iter((0..rows[0].len()).filter(|column| !is_clock(&rows[0][*column])));
    let rows = rows.iter().map(|row| Vec::from_iter(kept.iter().map(|column| row[*column])));
    rows.filter(|row| !row.iter().any(is_clock)).collect()
}

#[test]
fn without_slurm_nothing_is_made() {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    desk.write("grid.yaml", GRID);
    for line in ["sweep grid.yaml", "bench mine.yaml"] {
        desk.shell(&format!("PATH=/nowhere \"$EMUD\" {line} --slurm"))
            .exits(3)
            .complains("`sbatch`");
        assert!(!desk.path("results").exists());
    }
}

/// Stands in for two clusters and their accounting, which a private Slurm lacks. `far` takes three
/// tasks at a time. A queue's tasks run once it has been asked about twice, unless `hold` exists.
const TWO_CLUSTERS: &str = r#"#!/bin/sh
cluster=near
[ "${0##*/}" = sbatch ] && cluster=${SBATCH_CLUSTERS:-near}
for word; do
    case $word in
    --version) exit ;;
    --clusters=*) cluster=${word#*=} ;;
    -M?*) cluster=${word#-M} ;;
    --array=*) last=${word#*=0-} ;;
    --wrap=*) script=${word#*=} ;;
    /*) folder=$word ;;
    esac
done
queue=$PWD/queue-$cluster
touch "$queue"
case ${0##*/} in
sbatch)
    if [ $(($(wc -l <"$queue") + last)) -ge 3 ]; then
        echo "sbatch: error: AssocMaxSubmitJobLimit" >&2
        exit 1
    fi
    printf %s "$script" >"script-$$"
    for task in $(seq 0 "$last"); do
        echo "(cd $folder; SLURM_ARRAY_TASK_ID=$task sh $PWD/script-$$)" >>"$queue"
    done
    echo "$$;$cluster" ;;
squeue)
    if [ -e "$queue.seen" ] && [ ! -e hold ]; then
        sh "$queue"; rm "$queue.seen"; : >"$queue"
    elif [ -s "$queue" ]; then
        touch "$queue.seen"
    fi
    [ "$cluster" = near ] || echo "CLUSTER: $cluster"
    sed 's/.*/7_1/' "$queue" ;;
esac"#;

/// A desk, and the start of a shell line that runs emud beside those clusters.
fn with_two_clusters() -> (Desk, &'static str) {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    desk.write("grid.yaml", GRID);
    desk.write("mock", TWO_CLUSTERS);
    let install = "mkdir bin; for it in sbatch squeue scontrol; do install mock bin/$it; done";
    desk.shell(install).exits(0);
    (desk, "PATH=$PWD/bin:$PATH \"$EMUD\"")
}

#[test]
fn tasks_go_in_parts_to_the_cluster_that_is_asked_for_and_are_awaited_there() {
    for (variable, option) in
        [("", "--sbatch=--clusters=far"), ("", "--sbatch=-Mfar"), ("SBATCH_CLUSTERS=far", "")]
    {
        let (desk, emud) = with_two_clusters();
        let line = format!("{variable} {emud} sweep grid.yaml --slurm {option} --out out");
        desk.shell(&line).exits(0).complains("3 tasks held back").prints("6 passed");
        assert!(desk.path("queue-far").exists() && !desk.path("queue-near").exists());
        assert!(!desk.path("out/slurm/emud").exists());
        desk.shell("stat -c %a out/slurm/0.sh").prints("600");
    }
}

#[test]
fn a_later_command_finds_the_tasks_on_another_cluster_without_being_told() {
    let (desk, emud) = with_two_clusters();
    let sweep = format!("{emud} sweep grid.yaml --seeds 1 --out out");
    let script = format!(
        "touch hold
        {sweep} --slurm --sbatch=-Mfar 2>first & sweep=$!
        until grep -qs 'Slurm job' first; do sleep 0.1; done
        kill -TERM $sweep; wait $sweep"
    );
    desk.shell(&script).exits(130);
    assert!(desk.read("first").contains("--clusters=far` ends them"));
    desk.shell(&sweep).exits(2).complains("Slurm is still working");
    desk.shell(&format!("rm hold; {sweep} --slurm")).exits(0).complains("has 2 runs already");
}

#[test]
fn a_folder_of_the_users_that_is_called_slurm_is_left_alone() {
    let (desk, emud) = with_two_clusters();
    desk.shell("mkdir -p out/slurm; echo mine >out/slurm/emud").exits(0);
    desk.shell(&format!("{emud} sweep grid.yaml --slurm --out out"))
        .exits(2)
        .complains("not emud's");
    assert_eq!(desk.read("out/slurm/emud"), "mine\n");
}
