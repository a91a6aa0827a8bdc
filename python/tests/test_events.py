"""Nodes, links, and the events that change them."""

import math

import numpy
import pytest

import emud


def links_up(run: emud.Run) -> set[str]:
    return {a + b for a, b in ["ab", "ac", "bc"] if run.link(a, b).up}


def test_a_run_lists_its_nodes_and_groups(emud_up: emud.Up) -> None:
    nodes = {"mast": {"at": [0, 0, 30]}, "car": {"at": [[100, 0], [200, 0]]}}
    run = emud_up({"duration": "forever", "nodes": nodes})
    assert [node.name for node in run] == ["mast", "car-0", "car-1"]
    assert run.nodes("car") == [run["car-0"], run["car-1"]]
    assert run.positions("car") == {"car-0": (100, 0), "car-1": (200, 0)}
    assert run.positions()["mast"] == run["mast"].position == (0, 0, 30)
    assert "mast" in run
    assert "bus" not in run
    with pytest.raises(emud.InputError, match="there is no node `bus`"):
        run["bus"]
    with pytest.raises(emud.InputError, match="`bus`"):
        run.nodes("bus")

    car = run["car-1"]
    assert repr(car) == "<emud.Node car-1>"
    assert (car.address, car.status, car.position) == ("10.0.0.3", "running", (200, 0))
    assert car.info["group"] == "car"
    assert run.wait_for(lambda: car.neighbours) == ["car-0"]


def test_a_link_says_why_it_is_up_or_down(trio: emud.Run) -> None:
    trio["b"].exec("ping -c 1 -w 30 c")
    link = trio.link(trio["b"], "c")
    assert (link.sender, link.receiver, link.network) == ("b", "c", "default")
    assert (link.up, link.distance, link.rate, link.delay) == (True, 100, 2_000_000, 0.002)
    assert trio.wait_for(lambda: trio.link("b", "c").delivered)
    trio["c"].move((1000, 0))
    assert trio.link("b", "c").reason.startswith("out of range")


def test_a_cut_holds_on_return_until_it_is_restored(trio: emud.Run) -> None:
    applied = trio.cut("a", trio["b"])
    assert applied.text == "cut a and b"
    assert applied.at <= trio.time
    assert trio.link("b", "a").cut
    assert trio["a"].exec("ping -c 1 -W 0.1 b", check=False).returncode == 1
    trio.restore("a", "b")
    assert links_up(trio) == {"ab", "ac", "bc"}


def test_a_partitions_sides_are_nodes_or_lists(trio: emud.Run) -> None:
    trio.partition("a")
    assert links_up(trio) == {"bc"}
    trio.partition(["a", trio["b"]], trio["c"])
    assert links_up(trio) == {"ab"}
    trio.partition([["a", "c"], ["b"]])
    assert links_up(trio) == {"ac"}
    trio.partition("a", "b")
    assert links_up(trio) == set()
    trio.heal()
    assert links_up(trio) == {"ab", "ac", "bc"}


def test_a_link_is_set_both_ways_or_one(trio: emud.Run) -> None:
    trio.set_link("a", "b", delay="40ms")
    trio.set_link("a", "b", one_way=True, loss=0.25)
    there = trio.link("a", "b")
    back = trio.link("b", "a")
    assert (there.delay, back.delay) == (0.04, 0.04)
    assert (there.loss, back.loss) == (0.25, 0)


def test_the_medium_is_set_for_all_senders_or_one(trio: emud.Run) -> None:
    trio.set_medium(range="90m")
    assert links_up(trio) == {"ab", "ac"}
    trio.set_medium(node=trio["a"], rate="1Mbit")
    assert (trio.link("a", "b").rate, trio.link("b", "a").rate) == (1_000_000, 2_000_000)


def test_an_event_can_keep_to_one_network(emud_up: emud.Up) -> None:
    pair = {"count": 2, "networks": ["default", "lora"]}
    run = emud_up({"duration": "forever", "networks": {"lora": {}}, "nodes": {"n": pair}})

    def networks_up() -> list[str]:
        return [name for name in ("default", "lora") if run.link("n-0", "n-1", name).up]

    run.cut("n-0", "n-1", network="lora")
    assert networks_up() == ["default"]
    run.restore("n-0", "n-1", network="lora")
    run.partition("n-0", network="default")
    assert networks_up() == ["lora"]
    run.heal()
    run.set_link("n-0", "n-1", network="lora", delay="1s")
    run.set_medium(network="lora", rate="5kbit")
    lora = run.link("n-0", "n-1", "lora")
    assert (lora.delay, lora.rate) == (1, 5000)
    assert run.link("n-0", "n-1").delay == 0.002


def test_a_node_is_paused_resumed_killed_and_started(emud_up: emud.Up) -> None:
    node = emud_up({"duration": "forever", "nodes": {"a": {"command": "echo up; sleep 600"}}})["a"]
    node.wait_for_log("up")
    statuses = []
    for event in (node.pause, node.resume, node.kill, node.start):
        event()
        statuses.append(node.status)
    assert statuses == ["paused", "running", "killed", "running"]
    node.wait_for_log("up")


def test_a_node_jumps_or_travels_at_a_speed(trio: emud.Run) -> None:
    trio["a"].move((5, 6))
    assert trio["a"].position == (5, 6)
    began = trio["b"].move((60, 1e6), speed=10).at
    before = trio.time
    x, y = trio["b"].position
    assert x == pytest.approx(60)
    # The run looks up to a second ahead.
    assert 10 * (before - began) - 1e-3 <= y <= 10 * (trio.time + 1 - began)
    assert "10m/s" in trio["c"].move((0, 0), speed="36km/h").text


def test_positions_may_be_numpys_and_change_together(trio: emud.Run) -> None:
    applied = trio.move({"a": numpy.array([1.5, 2]), "b": (numpy.float32(3), numpy.int64(4))})
    assert applied[0].at == applied[1].at
    assert trio.positions() == {"a": (1.5, 2), "b": (3, 4), "c": (0, 80)}


def test_a_position_may_be_in_degrees(emud_up: emud.Up) -> None:
    origin = {"latitude": 0, "longitude": 0}
    run = emud_up({"duration": "forever", "origin": origin, "nodes": {"a": {"at": origin}}})
    run["a"].move({"latitude": 0, "longitude": 0.001})
    assert run["a"].position == pytest.approx((111.3, 0), abs=0.2)


def test_an_event_with_a_time_waits_for_it(trio: emud.Run) -> None:
    assert trio.cut("a", "b", when=3600).at == 3600
    assert trio["a"].kill(when="2h").at == 7200
    assert trio.link("a", "b").up
    with pytest.raises(emud.InputError, match="already"):
        trio.cut("a", "c", when=0.001)


def test_any_event_can_be_a_mapping_or_yaml(trio: emud.Run) -> None:
    assert trio.event({"cut": ["a", "b"]}).text == "cut a and b"
    assert trio.event("cut: [a, c]").text == "cut a and c"
    first, second = trio.events(iter(["restore: [a, b]", {"cut": ("b", "c")}]))
    assert first.at == second.at
    assert links_up(trio) == {"ab"}


def test_a_faulty_event_is_raised_and_does_not_stop_the_rest(trio: emud.Run) -> None:
    with pytest.raises(emud.InputError, match=r"(?s)no node `z`.*`NaN`"):
        trio.events([{"kill": "z"}, "cut: [a, b]", {"move": {"node": "a", "to": [math.nan, 0]}}])
    assert links_up(trio) == {"ac", "bc"}
    with pytest.raises(emud.InputError, match="empty list"):
        trio.event("[]")


def test_an_event_that_undoes_a_later_one_warns(trio: emud.Run) -> None:
    trio["a"].kill(when=3600)
    with pytest.warns(emud.EmudWarning, match="kill a") as caught:
        trio["a"].kill()
    assert caught[0].filename == __file__


def test_all_of_a_stream_holds_at_its_blocks_end(trio: emud.Run) -> None:
    with trio.stream() as stream:
        for step in range(1, 201):
            stream.move({"a": (step, 0), "b": (0, step)})
        stream.send([{"move": {"node": "c", "to": [step, 1]}} for step in range(600)])
    assert trio.positions() == {"a": (200, 0), "b": (0, 200), "c": (599, 1)}


def test_a_stream_numbers_its_faults_and_goes_on(trio: emud.Run) -> None:
    stream = trio.stream()
    stream.send(["cut: [a, b]"])
    with pytest.raises(emud.InputError, match=r"^line 3: there is no node `z`"):
        stream.send(["cut: [a, c]", "kill: z"])
    assert "2m/s" in stream.move({"a": (1, 0)}, speed=2)[0].text
    stream.flush()
    assert links_up(trio) == {"bc"}
