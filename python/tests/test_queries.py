"""Queries and subscriptions."""

import itertools

import pytest

import emud

HOT = 'SELECT ?dish { ?dish <x:is> "hot" }'


@pytest.fixture
def run(emud_up: emud.Up) -> emud.Run:
    """A SIB is ready after a few heartbeats."""
    hall = {"protocols": {"sib": {"heartbeat": "100ms"}}}
    return emud_up({"duration": "forever", "nodes": {"hall": hall}})


def heat(run: emud.Run, dish: str) -> None:
    run["hall"].ask("sib", f'INSERT DATA {{ <x:{dish}> <x:is> "hot" }}')


def test_an_answer_has_its_rows_and_is_in_the_results(run: emud.Run) -> None:
    heat(run, "soup")
    answer = run["hall"].ask("sib", HOT)
    assert (answer.node, answer.protocol, answer.status) == ("hall", "sib", "complete")
    assert (answer.rows, answer.error) == ([{"dish": "x:soup"}], None)
    assert answer.asked <= answer.answered <= run.time
    assert run.down().answers[-1] == answer


def test_a_faulty_query_is_bad_input(run: emud.Run) -> None:
    with pytest.raises(emud.InputError, match="not valid SPARQL"):
        run["hall"].ask("sib", "SELEC")
    with pytest.raises(emud.InputError, match="`hall` does not run `cqp`"):
        run["hall"].subscribe("cqp", "SELECT 1")


def test_a_failed_answer_is_raised_if_it_is_checked(run: emud.Run) -> None:
    run["hall"].pause()
    with pytest.raises(emud.QueryFailed, match=r"has failed in hall: .*paused") as raised:
        run["hall"].ask("sib", HOT)
    assert raised.value.answer is not None
    assert run["hall"].ask("sib", HOT, check=False).status == "failed"


def test_a_subscription_answers_until_it_is_stopped(run: emud.Run) -> None:
    with run["hall"].subscribe("sib", f"SUBSCRIBE {HOT}") as subscription:
        assert subscription.next().details["change"] == "current"
        with pytest.raises(emud.Timeout, match=rf"(?s)an answer to {subscription.id}.*log of hall"):
            subscription.next(timeout=0)
        heat(run, "soup")
        heat(run, "tea")
        added = [answer.rows for answer in itertools.islice(subscription, 2)]
        assert added == [[{"dish": "x:soup"}], [{"dish": "x:tea"}]]
    with pytest.raises(emud.QueryFailed, match="has ended"):
        subscription.next()
    heat(run, "stew")
    assert [answer.id for answer in run.down().answers].count(subscription.id) == 3


def test_iterating_ends_with_the_query(run: emud.Run) -> None:
    subscription = run["hall"].subscribe("sib", f"SUBSCRIBE {HOT}")
    subscription.next()
    run["hall"].ask("sib", f"UNSUBSCRIBE {subscription.id}")
    assert list(subscription) == []


def test_a_subscription_fails_with_its_node(run: emud.Run) -> None:
    subscription = run["hall"].subscribe("sib", f"SUBSCRIBE {HOT}")
    subscription.next()
    run["hall"].kill()
    with pytest.raises(emud.QueryFailed, match=subscription.id):
        list(subscription)


def test_the_runs_end_is_no_failure_of_a_subscription(run: emud.Run) -> None:
    iterated, awaited = (run["hall"].subscribe("sib", f"SUBSCRIBE {HOT}") for _ in range(2))
    iterated.next()
    awaited.next()
    run.down()
    assert list(iterated) == []
    with pytest.raises(emud.RunEnded):
        awaited.next()
