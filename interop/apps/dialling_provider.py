"""Usage: OUTER_NAMESPACE KIND HOST PORT PROVIDER... Makes one attempt to reach HOST, then becomes the provider."""

import contextlib
import os
import socket
import sys

outer, kind, host, port, *provider = sys.argv[1:]
if os.readlink("/proc/self/ns/net") == outer:
    sys.exit("not confined, so nothing is dialled")

PAYLOADS = {"udp": b"hello", "dns": bytes(12) + b"\x07tracker\x04test\x00\x00\x01\x00\x01"}
family = socket.AF_INET6 if ":" in host else socket.AF_INET
style = socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM
with socket.socket(family, style) as peer, contextlib.suppress(ConnectionRefusedError):
    peer.connect((host, int(port)))
    peer.send(PAYLOADS.get(kind, b""))
os.execvp(provider[0], provider)
