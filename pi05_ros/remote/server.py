"""Serves a function of maps. It runs on a thread of its own, so that pings are answered meanwhile."""

import asyncio
import hmac
import ipaddress
import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from pi05_ros.errors import Pi05Error
from pi05_ros.remote.wire import API_KEY_VARIABLE, MAX_FRAME_BYTES, pack, unpack

Answer = Callable[[dict[str, Any]], dict[str, Any]]


class Server:
    """Takes its address at once, so that a mistake shows before any weights load. Clients are let in by `run`."""

    def __init__(self, host: str, port: int) -> None:
        self._key = os.environ.get(API_KEY_VARIABLE, "")
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not self._key and not ipaddress.ip_address(address[0]).is_loopback:
            raise Pi05Error(f"{host} is open to other machines, so it needs a key; set {API_KEY_VARIABLE}")
        self._socket = socket.socket(family, kind, socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(address)
        self.address = f"ws://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"

    def run(self, metadata: dict[str, Any], answer: Answer, on_ready: Callable[[], None]) -> None:
        """Until SIGINT or SIGTERM."""
        with ThreadPoolExecutor(1) as thread:
            asyncio.run(self._serve(pack(metadata), answer, thread, on_ready))

    async def _serve(
        self, greeting: bytes, answer: Answer, thread: ThreadPoolExecutor, on_ready: Callable[[], None]
    ) -> None:
        loop, ending = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, ending.set)

        async def converse(connection: ServerConnection) -> None:
            previous: dict[str, float] = {}
            with suppress(ConnectionClosed):
                await connection.send(greeting)
                async for frame in connection:
                    began_s = time.monotonic()
                    reply = await loop.run_in_executor(thread, _reply, answer, frame, previous)
                    await connection.send(reply)
                    if isinstance(reply, str):
                        await connection.close(CloseCode.INTERNAL_ERROR)
                    previous = {"prev_total_ms": 1e3 * (time.monotonic() - began_s)}

        # Only a browser sends an origin, and no web page has any business here.
        async with serve(
            converse,
            sock=self._socket,
            process_request=self._admit,
            origins=[None],
            compression=None,
            max_size=MAX_FRAME_BYTES,
            max_queue=1,
            close_timeout=1,
        ):
            on_ready()
            await ending.wait()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not hmac.compare_digest(given, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "The API key is missing or wrong.\n")
        return None


def _reply(answer: Answer, frame: bytes | str, previous: dict[str, float]) -> bytes | str:
    """Text is the protocol's form for an error."""
    try:
        request, began_s = unpack(frame), time.monotonic()
        reply = answer(request)
        timing = {"infer_ms": 1e3 * (time.monotonic() - began_s)}
        return pack(reply | {"policy_timing": timing, "server_timing": timing | previous})
    except (ValueError, TypeError) as error:
        return str(error)[:1000]
    except Exception as error:
        logging.getLogger("pi05_ros").exception("a request failed")
        return f"the server failed with {type(error).__name__}"
