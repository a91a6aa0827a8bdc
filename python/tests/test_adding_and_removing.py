"""Nodes that join a live run and leave it."""

import pytest

import emud

GREETER = "trap 'echo bye; exit' TERM; echo hello from {name}; sleep 600 & wait"


@pytest.fixture
def run(emud_up: emud.Up) -> emud.Run:
    nodes = {"mast": {"at": [0, 0]}, "car": {"count": 0, "command": GREETER}}
    return emud_up({"duration": "forever", "nodes": nodes})


def test_a_node_joins_a_group_and_runs_its_command(run: emud.Run) -> None:
    assert run.nodes("car") == []
    taxi = run.add("taxi", group="car", at=(30, 40))
    assert run.nodes("car") == [taxi] == [run["taxi"]]
    assert taxi.wait_for_log("hello") == "hello from taxi"
    assert run.link("mast", taxi).distance == 50
    assert f"({taxi.address})" in run["mast"].exec("ping -c 1 -w 30 taxi").stdout


def test_a_node_joins_with_keys_of_its_own(run: emud.Run) -> None:
    probe = run.add("probe", at=(1, 2), command="echo $WORD; sleep 600", environment={"WORD": "hi"})
    assert probe.wait_for_log("hi") == "hi"
    assert run.positions() == {"mast": (0, 0), "probe": (1, 2)}
    assert run.down().log("probe") == "hi\n"


def test_a_removed_node_is_gone_until_it_is_brought_back(run: emud.Run) -> None:
    taxi = run.add("taxi", group="car", at=(30, 40))
    taxi.wait_for_log("hello")
    assert "taxi" in run.remove(taxi).text
    taxi.wait_for_log("bye")
    assert "taxi" not in run
    assert not run.link("mast", "taxi").up

    assert run.add("taxi") is taxi
    taxi.wait_for_log("hello")
    assert run.link("mast", "taxi").up


def test_a_node_of_the_scenario_can_be_removed_too(run: emud.Run) -> None:
    run["mast"].remove()
    assert run.positions() == {}
    with pytest.raises(emud.InputError, match="`mast` is"):
        run["mast"].exec("true")


def test_both_can_be_set_for_a_later_time(run: emud.Run) -> None:
    run.add("taxi", group="car", at=(0, 0), when="1h")
    assert run.remove("mast", when="2h").at == 7200
    assert list(run.positions()) == ["mast"]


def test_a_name_that_is_taken_or_a_group_that_is_unknown_is_bad_input(run: emud.Run) -> None:
    with pytest.raises(emud.InputError, match="`mast`"):
        run.add("mast", group="car", at=(0, 0))
    with pytest.raises(emud.InputError, match="`bus`"):
        run.add("taxi", group="bus", at=(0, 0))
    with pytest.raises(emud.InputError, match="no node `taxi`"):
        run.remove("taxi")


def test_one_batch_of_a_stream_can_add_move_and_remove(run: emud.Run) -> None:
    with run.stream() as stream:
        stream.send([{"add": {"node": name, "group": "car", "at": [0, 0]}} for name in "ab"])
        stream.send(
            [
                {"remove": "a"},
                {"move": {"node": "b", "to": [1, 1]}},
                {"add": {"node": "c", "group": "car", "at": [2, 2]}},
                {"move": {"node": "c", "to": [3, 3]}},
            ]
        )
    assert run.positions("car") == {"b": (1, 1), "c": (3, 3)}


def test_a_node_that_waits_for_another_says_so_at_once(run: emud.Run) -> None:
    run.remove("mast")
    assert run.add("app", command="true", depends_on=["mast"]).status == "waiting"


def test_a_node_has_one_name(run: emud.Run) -> None:
    with pytest.raises(TypeError, match="node"):
        run.add("one", node="other")
    with pytest.raises(TypeError, match="by its name"):
        run[0]
