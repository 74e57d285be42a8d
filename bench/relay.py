"""A TCP relay on loopback that makes a server seem far away, and counts the round trips that a client waits for."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Iterator

LOOPBACK = "127.0.0.1"


class Relay:
    """Holds all bytes back for half of `distance` seconds, each way. Making a connection costs nothing."""

    def __init__(self, server_port: int, distance: float) -> None:
        self.server_port, self.delay = server_port, distance / 2
        self.port = 0
        self.requests = 0
        # The loop holds its tasks only weakly.
        self.tasks: list[object] = []
        # The longest chain of requests of which each was sent after the one before had been answered.
        self.round_trips = 0

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, passed: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()

        def deliver(data: bytes) -> None:
            if not sink.is_closing():
                sink.write(data)
                passed()

        with contextlib.suppress(ConnectionError):
            while data := await source.read(1 << 16):
                loop.call_later(self.delay, deliver, data)
        loop.call_later(self.delay + 0.001, sink.close)

    async def connect(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        # On loopback, inspect makes one connection for each request.
        self.tasks.append(asyncio.current_task())
        self.requests += 1
        place = self.round_trips + 1

        def answered() -> None:
            self.round_trips = max(self.round_trips, place)

        try:
            from_server, to_server = await asyncio.open_connection(LOOPBACK, self.server_port)
        except OSError:
            to_client.close()
            return
        await asyncio.gather(
            self.carry(from_client, to_server, lambda: None), self.carry(from_server, to_client, answered)
        )


@contextlib.contextmanager
def relayed(server_port: int, distance: float) -> Iterator[Relay]:
    relay, listening, done = Relay(server_port, distance), threading.Event(), threading.Event()

    async def serve() -> None:
        server = await asyncio.start_server(relay.connect, LOOPBACK, 0)
        relay.port = server.sockets[0].getsockname()[1]
        listening.set()
        await asyncio.to_thread(done.wait)
        await asyncio.sleep(2 * distance)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    listening.wait()
    try:
        yield relay
    finally:
        done.set()
        thread.join()
