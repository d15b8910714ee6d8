"""memcached_client.py SOCKET: sends a cache's usual mix of text and meta commands, then shuts the server down."""

import random
import socket
import sys
import time

server = socket.socket(socket.AF_UNIX)
deadline = time.monotonic() + 60
while server.connect_ex(sys.argv[1]):
    if time.monotonic() > deadline:
        sys.exit("the server did not start")
    time.sleep(0.01)
replies = server.makefile("rb")
rng = random.Random(1)


def store(verb: str, key: str, size: int) -> str:
    return f"{verb} {key} 0 900 {size}\r\n{'x' * size}"


for n in range(1500):
    key, other = (f"page:{int(rng.expovariate(1 / 400))}" for _ in range(2))
    batch = [f"get {key}", store("set", other, rng.choice([40, 90, 300, 9000])), f"gets {key} {other} user:{n}"]
    if n % 3 == 0:
        batch += [f"add hits:{n % 40} 0 0 1\r\n0", f"incr hits:{n % 40} {n}", f"touch {key} 600", f"mg {other} v t f k"]
    if n % 10 == 0:
        batch += [store("append", key, 12), store("replace", other, 60), f"delete {key}", f"ms {key} 2 T90\r\nok"]
    if n % 250 == 0:
        batch += ["stats", "stats items", "stats slabs", "stats settings", f"gat 60 {key}", f"md {key} q", "nonsense"]
    server.sendall("\r\n".join([*batch, "mn", ""]).encode())
    while (line := replies.readline()) != b"MN\r\n":
        if not line:
            sys.exit("the server hung up")
server.sendall(b"shutdown graceful\r\n")
replies.read()
