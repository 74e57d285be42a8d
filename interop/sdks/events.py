"""The least that the Python SDKs take for an event store. It replays nothing."""

from uuid import uuid4

from mcp.server.streamable_http import EventStore


class Events(EventStore):
    async def store_event(self, stream_id, message):
        return uuid4().hex

    async def replay_events_after(self, last_event_id, send_callback):
        return None
