import socket

import psutil

from tests.monitoring.rig import HOSTILE_LABELS, free_port, scrape


def test_a_scrape_gives_the_state_with_labels_as_text(board, watch):
    port = free_port()
    watching = watch(board.port, metrics=port).meet(board)
    board.verdict("never arrives")
    board.send(*(board.verdict(label, lost=7) for label in HOSTILE_LABELS), board.alarm("x"))
    watching.wait("alarm")
    found = scrape(port)
    assert {label for name, label in found if name == "siftnode_verdicts_total"} == {
        *HOSTILE_LABELS
    }
    assert found["siftnode_state", HOSTILE_LABELS[-1]] == 1
    expected = {"up": 1, "alarm": 1, "rms": 0.5, "rate": 3187.5, "load": 0.25}
    expected |= {"lost_samples_total": 7, "missed_messages_total": 1}
    assert {name: found[f"siftnode_{name}", None] for name in expected} == expected


def test_an_offline_node_has_no_readings(board, watch):
    port = free_port()
    watching = watch(board.port, metrics=port, offline_after=0.3).meet(board)
    board.send(board.verdict())
    watching.wait("offline", since=watching.wait("verdict")[0]["time"])
    found = scrape(port)
    assert found["siftnode_up", None] == 0
    assert [state for name, state in found if name == "siftnode_state"] == ["offline"]
    assert ("siftnode_rms", None) not in found


def test_metrics_stay_on_loopback(board, watch):
    port = free_port()
    watch(board.port, metrics=port).meet(board)
    sockets = psutil.Process().net_connections()
    assert [each.laddr.ip for each in sockets if each.laddr.port == port] == ["127.0.0.1"]


def test_a_bad_address_gets_one_line(board, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("monitor", "--port", board.port, "--metrics", taken.getsockname()[1])
    assert "choose another port" in outcome.failure
    assert "give PORT" in cli("monitor", "--port", board.port, "--metrics", "99999").failure
