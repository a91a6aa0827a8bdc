//! No command removes or overwrites a file that emud did not write.

use crate::bench::with_suite;
use crate::desk::Desk;

const MINE: &str = "mine";

fn with_grid() -> Desk {
    let desk = with_suite(Desk::new(), "scenarios: [talk.yaml]");
    desk.write("grid.yaml", &grid("Old"));
    desk
}

fn grid(title: &str) -> String {
    let plot = format!("{{x: medium.loss, y: medium.bytes_sent, title: {title}}}");
    format!("scenario: talk.yaml\nvary: {{medium.loss: [0%]}}\nseeds: 1\nplots: [{plot}]")
}

fn put(desk: &Desk, name: &str) {
    std::fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
    desk.write(name, MINE);
}

#[test]
fn a_sweep_removes_its_own_old_plots_and_no_others() {
    let desk = with_grid();
    desk.emud("sweep grid.yaml --out out").exits(0);
    desk.shell("cp out/plots/1-old.pdf out/plots/2-copy.pdf").exits(0);
    let own = ["out/plots/2024-results.pdf", "out/plots/1-old.svg", "out/plots/1-new.pdf"];
    own.iter().for_each(|name| put(&desk, name));
    desk.write("grid.yaml", &grid("New"));
    desk.emud("sweep grid.yaml --out out").exits(0).complains("1-new.pdf` is not a file that emud");
    let left = desk.shell("ls out/plots").stdout();
    assert_eq!(left, "1-new.pdf\n1-new.svg\n1-old.svg\n2-copy.pdf\n2024-results.pdf\n");
    assert_eq!(own.map(|name| desk.read(name)), [MINE; 3]);
}

#[test]
fn a_run_that_is_tried_again_keeps_what_was_in_its_folder() {
    let desk = with_grid();
    desk.emud("sweep grid.yaml --out out").exits(0);
    desk.shell("cd out/runs/*/ && rm summary.json && echo mine >notes.txt").exits(0);
    desk.emud("sweep grid.yaml --out out").exits(0).complains("[1/1]");
    desk.shell("cat out/runs/*.unfinished-1/notes.txt").exits(0).prints(MINE);
}

#[test]
fn a_command_that_can_be_repeated_refuses_a_file_of_the_users_in_the_place_of_its_own() {
    let desk = with_grid();
    desk.emud("up talk.yaml --out run").exits(0);
    desk.shell("cp run/capture.pcapng c.pcapng").exits(0);
    let exports =
        "report.html summary.md junit.xml bencher.json github-smaller.json comparison.json";
    for (line, files) in [
        ("report run --out out", "report.html summary.json"),
        ("report c.pcapng --out out", "report.html summary.json"),
        ("compare run run --out out", exports),
        ("sweep grid.yaml --out out", "runs.csv means.csv report.html"),
        ("bench mine.yaml --accept --history out", "baseline.json"),
        ("manual --out out", "emud-up.1"),
    ] {
        desk.emud(line).exits(0);
        desk.emud(line).exits(0);
        for file in files.split(' ').map(|file| format!("out/{file}")) {
            let own = desk.read(&file);
            for content in [MINE, "{\"format\": 1, \"mine\": true}"] {
                desk.write(&file, content);
                desk.emud(line).exits(2).complains("never overwritten");
                assert_eq!(desk.read(&file), content, "{line}");
            }
            desk.write(&file, &own);
        }
        std::fs::remove_dir_all(desk.path("out")).unwrap();
    }
}

#[test]
fn a_history_keeps_the_users_pages_links_and_captures() {
    let desk = with_grid();
    let own = ["results/mine/trend.html", "results/mine/latest"];
    own.iter().for_each(|name| put(&desk, name));
    desk.emud("bench mine.yaml").exits(0).complains("not emud's link").complains("trend.html");
    assert_eq!(own.map(|name| desk.read(name)), [MINE; 2]);

    desk.emud("bench mine.yaml --history h --out a").exits(0);
    put(&desk, "a/runs/talk-1.kept/capture.pcapng");
    desk.emud("bench mine.yaml --history h --keep 1").exits(0).complains("removed 2 old captures");
    assert_eq!(desk.read("a/runs/talk-1.kept/capture.pcapng"), MINE);
}

#[test]
fn a_run_does_not_store_its_state_among_the_users() {
    let desk = Desk::new();
    put(&desk, "out/state/a/sib.journal");
    let scenario = "backend: sim\nduration: 5s\nnodes: {a: {protocols: {sib: {}}}}";
    desk.up(scenario).exits(2).complains("never overwritten");
    assert_eq!(desk.read("out/state/a/sib.journal"), MINE);
}
