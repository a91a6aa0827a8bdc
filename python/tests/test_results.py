"""The results of runs and sweeps, with pandas and without."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas
import pytest

import emud

Rows = list[dict[str, Any]]

# pandas would take these names for a number and a missing value.
SCENARIO = {
    "duration": "3s",
    "drain": "1s",
    "backend": "sim",
    "nodes": {"007": {"at": [0, 0]}, "NA": {"at": [100, 0]}},
    "traffic": [{"from": "007", "to": "NA", "rate": "10/s"}],
    "events": [{"at": "2.5s", "cut": ["007", "NA"]}],
}


@pytest.fixture(params=["with pandas", "without pandas"])
def kind(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> type:
    """That of the tables."""
    if request.param == "with pandas":
        return pandas.DataFrame
    monkeypatch.setitem(sys.modules, "pandas", None)
    return list


def rows(table: Rows | pandas.DataFrame, kind: type) -> Rows:
    assert isinstance(table, kind)
    return table if isinstance(table, list) else table.to_dict("records")


def write_sweep(**keys: object) -> Path:
    Path("pair.yaml").write_text(json.dumps(SCENARIO))
    sweep = {"scenario": "pair.yaml", "vary": {"nodes.NA.at": [[100, 0]]}, "seeds": 1, **keys}
    Path("sweep.yaml").write_text(json.dumps(sweep))
    return Path("sweep.yaml")


def test_results_have_the_summarys_outcome_and_metrics() -> None:
    results = emud.run(SCENARIO, out="here", seed=3)
    assert (results.status, results.passed, results.verdict) == ("passed", True, "good")
    assert (results.warnings, results.answers) == ([], [])
    assert results["traffic.sent"] == results.metrics["traffic.sent"] == 20
    assert "traffic.sent" in results
    assert "traffic.snet" not in results
    with pytest.raises(KeyError, match=r"no metric `traffic.snet`; the run has .*traffic.sent"):
        results["traffic.snet"]
    with pytest.raises(emud.InputError, match="no log of `nobody`"):
        results.log("nobody")
    assert results.report.samefile("here/report.html")
    assert repr(results) == f"<emud.Results passed {Path('here').resolve()}>"
    assert emud.Results("here").summary == json.loads(Path("here/summary.json").read_text())


def test_the_tables_have_numbers_and_keep_names_as_text(kind: type) -> None:
    results = emud.run(SCENARIO)
    (flow,) = rows(results.flows, kind)
    assert (flow["from"], flow["to"], flow["sent"], flow["delivery_ratio"]) == ("007", "NA", 20, 1)
    assert flow["round_trip_p50"] is None or pandas.isna(flow["round_trip_p50"])

    nodes = rows(results.nodes, kind)
    assert {row["node"] for row in nodes} == {"007", "NA"}
    assert {"node": "007", "metric": "traffic.sent", "value": 20, "unit": "count"} in nodes

    series = rows(results.series, kind)
    sent = [it for it in series if (it["metric"], it["subject"]) == ("traffic.sent", "007->NA")]
    assert [(row["time"], row["value"]) for row in sent[:2]] == [(0, 10), (1, 10)]

    (event,) = rows(results.events, kind)
    assert (event["time"], event["event"]) == (2.5, "cut 007 and NA")


def test_a_table_may_have_no_rows(kind: type) -> None:
    assert rows(emud.run({**SCENARIO, "events": []}).events, kind) == []


def test_a_table_that_was_turned_off_says_so() -> None:
    with pytest.raises(emud.InputError, match="`tables: false`"):
        _ = emud.run({**SCENARIO, "tables": False}).flows


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "No such file"),
        ("{", "Expecting"),
        ('{"format": 2}', "a later emud"),
        ("[]", "format"),
    ],
)
def test_a_folder_without_a_readable_summary_is_bad_input(
    content: str | None, complaint: str
) -> None:
    if content is not None:
        Path("summary.json").write_text(content)
    with pytest.raises(emud.InputError, match=f"summary.json.*{complaint}"):
        emud.Results(".")


def test_a_degraded_run_warns_but_passes(trio: emud.Run, emud_program: str) -> None:
    subprocess.run([emud_program, "down", "--run", trio.name], check=True, capture_output=True)
    path = trio.folder / "summary.json"
    fidelity = {"verdict": "degraded", "reasons": ["frames were late"]}
    path.write_text(json.dumps({**json.loads(path.read_text()), "fidelity": fidelity}))
    with pytest.warns(emud.EmudWarning, match="the host did not keep up: frames were late"):
        results = trio.wait()
    assert (results.passed, results.verdict) == (True, "degraded")


def test_a_sweep_has_its_runs_and_means(kind: type) -> None:
    file = write_sweep(vary={"medium.loss": ["0%", "100%"]})
    sweep = emud.sweep(
        file, seeds=2, jobs=1, duration=4, set={"traffic.0.rate": "20/s"}, backend="sim", out="here"
    )
    runs = rows(sweep.runs, kind)
    assert sorted((it["medium.loss"], it["seed"], it["traffic.sent"]) for it in runs) == [
        (loss, seed, 60) for loss in (0, 1) for seed in (1, 2)
    ]
    assert all(run["counted"] is True for run in runs)
    means = [it for it in rows(sweep.means, kind) if it["metric"] == "traffic.delivered"]
    # The cut comes after 50 datagrams.
    assert [(it["medium.loss"], round(it["mean"], -1)) for it in means] == [(0, 50), (1, 0)]
    assert sweep.results(runs[0]["folder"])["traffic.sent"] == 60
    assert sweep.report.samefile("here/report.html")
    assert repr(sweep) == f"<emud.SweepResults {Path('here').resolve()}>"
    assert len(emud.SweepResults("here").record["runs"]) == 4


def test_a_sweep_with_an_unmet_expectation_is_raised_if_it_is_checked() -> None:
    file = write_sweep(set={"expect": ["traffic.sent > 1000"]})
    with pytest.raises(emud.RunFailed, match=r"(?s)traffic.sent > 1000.*Report: "):
        emud.sweep(file)
    assert list(emud.sweep(file, check=False).runs["status"]) == ["unmet"]


def test_a_faulty_sweep_is_bad_input() -> None:
    with pytest.raises(emud.InputError, match="did you mean `loss`"):
        emud.sweep(write_sweep(vary={"medium.los": ["1%"]}))


def test_a_scenarios_folder_stands_for_its_latest_run() -> None:
    results = emud.run({"nodes": {"a": {}}}, backend="sim", duration=1)
    assert emud.Results("results/stdin").folder == results.folder
