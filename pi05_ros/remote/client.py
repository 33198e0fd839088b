"""Asks a policy server, one request at a time. It needs no torch."""

import os
import socket
import threading
from contextlib import ExitStack, suppress
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from pi05_ros.errors import Pi05Error, Unreachable
from pi05_ros.remote.wire import API_KEY_VARIABLE, MAX_FRAME_BYTES, pack, unpack

TIMEOUT_S = 5.0


class Client:
    """After any failure it hangs up, so that a late answer is never taken for the next, and calls again when asked."""

    def __init__(self, address: str) -> None:
        self._address, self._lock, self._open = address, threading.Lock(), ExitStack()
        self._socket: ClientConnection | None = None
        self.metadata = self._connect()

    def ask(self, request: dict[str, Any], timeout_s: float) -> dict[str, Any]:
        frame = pack(request)
        with self._lock:
            is_down = self._socket is None or self._socket.close_code is not None
            if is_down and self._model(self._connect()) != self._model(self.metadata):
                self._hang_up()
                raise Unreachable(f"{self._address} now serves another model")
            return self._exchange(frame, timeout_s)

    @staticmethod
    def _model(metadata: dict[str, Any]) -> Any:
        return metadata["pi05_ros"].get("spec") if isinstance(metadata.get("pi05_ros"), dict) else None

    def _connect(self) -> dict[str, Any]:
        self._hang_up()
        key = os.environ.get(API_KEY_VARIABLE)
        try:
            connecting = connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                compression=None,
                proxy=None,
                open_timeout=TIMEOUT_S,
                close_timeout=0.1,
                ping_interval=None,  # openpi's server answers none while it compiles
                max_size=MAX_FRAME_BYTES,
            )
            self._socket = self._open.enter_context(connecting)
        except (OSError, ValueError, WebSocketException) as error:
            hint = f"; set {API_KEY_VARIABLE}" if "401" in str(error) else ""
            raise Unreachable(f"cannot reach {self._address}: {error}{hint}") from None
        return self._exchange(None, TIMEOUT_S)

    def _exchange(self, frame: bytes | None, timeout_s: float) -> dict[str, Any]:
        assert self._socket
        # Sending has no time-out of its own, and blocks once a frozen server's buffers are full.
        alarm = threading.Timer(timeout_s, _cut, [self._socket])
        alarm.start()
        try:
            if frame is not None:
                self._socket.send(frame)
            if isinstance(answer := self._socket.recv(timeout_s), str):
                raise Pi05Error((answer.strip().splitlines() or ["the server refused"])[-1][:500])
            return unpack(answer)
        except BaseException as error:
            self._hang_up()
            if isinstance(error, OSError | WebSocketException):
                raise Unreachable(f"{self._address} gave no answer within {timeout_s:g} s: {error}") from None
            raise
        finally:
            alarm.cancel()

    def _hang_up(self) -> None:
        if self._socket:
            _cut(self._socket)
        self._open.close()
        self._socket = None


def _cut(connection: ClientConnection) -> None:
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)
