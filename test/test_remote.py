"""`pi05 serve` with openpi's own client, and our client with either kind of server. All are on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager

import numpy as np
import pytest
from openpi_client import msgpack_numpy
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from ros_harness import assert_halted, drive
from templates import GOLDEN
from test_checkpoints import openpi_case
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from pi05_ros import Continuation, Pi05Error, Policy
from pi05_ros.cli import main
from pi05_ros.errors import Unreachable
from pi05_ros.remote import wire


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("PI05_API_KEY", raising=False)


@contextmanager
def serving(*words, port=0, python=("-m", "pi05_ros"), **environment):
    command = [sys.executable, *python, "serve", "--port", str(port), *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            process.address = process.stdout.readline().split()[2].rstrip(",")
            process.port = int(process.address.rsplit(":", 1)[1])
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()


def golden_server(preset):
    return ("--model", GOLDEN / "openpi_jax", "--preset", preset, "--tokenizer", GOLDEN, "--engine", "torch")


def openpi_request(preset):
    """As openpi's examples build it."""
    arrays, request = np.load(GOLDEN / "policy_openpi.npz"), {}
    for key in (key for key in arrays if key.startswith(f"{preset}.obs.")):
        *outer, name = key.split(".")[2:]
        if outer == ["images"]:
            request.setdefault("images", {})[name] = arrays[key]
        else:
            request["/".join([*outer, name])] = str(arrays[key]) if name == "prompt" else arrays[key]
    return request


@pytest.fixture(scope="module")
def bundled():
    with serving() as server:
        yield server


def test_the_encoding_is_openpi_s():
    message = wire.unpack((GOLDEN / "wire_example.msgpack").read_bytes())
    np.testing.assert_array_equal(message["image"], np.arange(12, dtype=np.uint8).reshape(2, 2, 3), strict=True)
    assert (message["state"].tolist(), message["flag"], message["gain"]) == ([0.5, -1.25], True, 2.5)
    ours = message | {"flag": np.True_, "gain": np.float32(2.5)}
    assert wire.pack(ours) == (GOLDEN / "wire_example.msgpack").read_bytes()


@pytest.mark.parametrize("preset", ["pi05_droid", "pi05_libero", "pi05_aloha"])
def test_openpi_s_client_gets_openpi_s_actions(preset):
    inputs, expected = openpi_case(GOLDEN, preset)
    with serving(*golden_server(preset)) as server:
        client = WebsocketClientPolicy("127.0.0.1", server.port)
        assert client.infer(openpi_request(preset))["actions"].shape == expected.shape
        reply = client.infer(openpi_request(preset) | {"noise": inputs[2]})
        np.testing.assert_allclose(reply["actions"], expected, atol=3e-4)
        assert (set(reply["server_timing"]), set(reply["policy_timing"])) == (
            {"infer_ms", "prev_total_ms"},
            {"infer_ms"},
        )
        np.testing.assert_allclose(Policy.load(server.address).act(*inputs), expected, atol=3e-4)
        with pytest.raises(RuntimeError, match="lacks the image"):
            client.infer({"prompt": "go"})


def test_a_served_model_answers_as_a_local_one_to_a_client_with_no_torch(bundled, policy, observation):
    remote, task = Policy.load(bundled.address), "clean the kitchen"
    assert (remote.engine, remote.spec) == ("remote", policy.spec)
    assert remote.subtask(observation, task, "done") == policy.subtask(observation, task)
    arguments = (observation, "move left", policy.noise(0), Continuation(policy.act(observation, "move right"), 5))
    np.testing.assert_allclose(remote.act(*arguments), policy.act(*arguments), atol=1e-5)
    with pytest.raises(Pi05Error, match="does not know the word 'knife'"):
        remote.check_text("pick up the knife")
    code = f"""
import sys
sys.modules["torch"] = None
import pi05_ros.nodes.policy
pi05_ros.Policy.load('{bundled.address}').warm_up()"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bad_frames_are_answered_and_the_server_lives_on(bundled, observation, tmp_path):
    good = {"images": dict(observation.images), "state": observation.state, "prompt": "move left"}
    array = {b"__ndarray__": True, b"data": b"12345678", b"shape": [1]}
    for frame, cause in (
        (f"cos\nmkdir\n(V{tmp_path}/sprung\ntR.".encode(), "not msgpack"),
        ("text", "not msgpack"),
        (b"\x01", "not a map"),
        (wire.pack(good | {"state": array | {b"dtype": "O"}}), "not allowed"),
        (wire.pack(good | {"state": array | {b"dtype": "f8", b"shape": [10**12]}}), "not msgpack of arrays"),
        (wire.pack(good | {"state": np.zeros(3)}), "15 numbers in state"),
        (wire.pack(good | {"images": {"frnot": observation.images["front"]}}), "lacks the image images.front"),
        (wire.pack(good | {"prompt": 7}), "must be text"),
        (wire.pack(good | {"continuation": {"targets": [1.0], "delay": 1}}), "a continuation needs"),
    ):
        with connect(bundled.address) as connection:
            connection.recv()
            connection.send(frame)
            assert cause in connection.recv()
    with connect(bundled.address) as connection, pytest.raises(ConnectionClosed):
        connection.recv()
        connection.send(bytes(wire.MAX_FRAME_BYTES + 1))
        connection.recv()
    with pytest.raises(InvalidStatus, match="403"):
        connect(bundled.address, origin="http://127.0.0.1")
    assert not (tmp_path / "sprung").exists()
    assert Policy.load(bundled.address).act(observation, "move left").shape == (50, 18)


def test_a_key_is_demanded_and_pings_are_answered_during_inference(monkeypatch, capsys):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it must refuse before it binds"))
    assert main(["serve", "--host", "0.0.0.0"]) == 1
    assert "needs a key; set PI05_API_KEY" in capsys.readouterr().err
    monkeypatch.undo()
    slow = """
import time
from pi05_ros.remote.server import Server
server = Server("127.0.0.1", 0)
server.run({}, lambda request: time.sleep(3) or {}, lambda: print("serving on", server.address, flush=True))"""
    with serving(python=("-c", slow), PI05_API_KEY="secret") as server:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert opener.open(f"http://127.0.0.1:{server.port}/healthz").read() == b"OK\n"
        monkeypatch.setenv("PI05_API_KEY", "guess")
        with pytest.raises(Pi05Error, match="401; set PI05_API_KEY"):
            Policy.load(server.address)
        monkeypatch.setenv("PI05_API_KEY", "secret")
        assert Policy.load(server.address, preset="pi05_droid").spec.horizon == 15
        with connect(server.address, additional_headers={"Authorization": "Api-Key secret"}, proxy=None) as connection:
            connection.recv()
            connection.send(wire.pack({}))
            assert connection.ping().wait(30)
            with pytest.raises(TimeoutError):
                connection.recv(0)


@pytest.mark.parametrize("preset", ["pi05_droid", "pi05_aloha"])
def test_our_client_speaks_to_a_server_that_knows_only_openpi_s_protocol(preset):
    (seen, prompt, noise), actions = openpi_case(GOLDEN, preset)
    requests = []

    def converse(connection):
        connection.send(msgpack_numpy.packb({}))
        for frame in connection:
            requests.append(msgpack_numpy.unpackb(frame))
            connection.send(msgpack_numpy.packb({"actions": actions[:, len(requests) - 1 :]}))

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        with pytest.raises(Pi05Error, match="needs a preset"):
            Policy.load(address)
        remote = Policy.load(address, preset=preset)
        np.testing.assert_allclose(remote.act(seen, prompt, remote.noise(), Continuation(actions, 1)), actions, 1e-6)
        with pytest.raises(Pi05Error, match="the server's actions have shape"):
            remote.act(seen, prompt)
        with pytest.raises(Pi05Error, match="its own noise"):
            remote.act(seen, prompt, noise)
    assert requests[0].keys() == openpi_request(preset).keys()
    if preset == "pi05_aloha":
        assert {image.shape for image in requests[0]["images"].values()} == {(3, 224, 224)}
    else:
        np.testing.assert_array_equal(requests[0]["observation/joint_position"], seen.state[:7])


def test_a_frozen_server_times_out_and_its_late_answer_is_never_used(bundled, policy, observation, monkeypatch):
    monkeypatch.setattr("pi05_ros.policy.remote.TIMEOUT_S", 1.0)
    remote = Policy.load(bundled.address)
    remote.warm_up()
    bundled.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(Unreachable, match="no answer within"):
            remote.act(observation, "move left")
    finally:
        bundled.send_signal(signal.SIGCONT)
    arguments = (observation, "move right", policy.noise(0))
    np.testing.assert_allclose(remote.act(*arguments), policy.act(*arguments), atol=1e-5)


def test_the_robot_stops_when_its_server_dies_and_goes_on_when_the_same_model_is_back(system):
    with serving() as server:
        system.start("up", f"model:={server.address}")
        drive(system)
        server.kill()
        assert_halted(system, server.address)
    with serving(*golden_server("pi05_droid"), port=server.port):
        system.until(lambda: "now serves another model" in system.status().reason)
    with serving(port=server.port):
        drive(system)
