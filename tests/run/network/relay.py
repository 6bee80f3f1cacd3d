"""Runs inside a run on a published port, so that a test can make connections from in there.

The first line of each connection is `proxy`, `HOST PORT`, `hello` or `exit`.
"""

import os
import socket
import sys
import threading
from urllib.parse import urlsplit


def copy(source, sink):
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
    except OSError:
        pass
    try:
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        pass


def serve(test):
    with test:
        order = test.makefile("rb", buffering=0).readline().decode().split()
        if order == ["exit"]:
            os._exit(0)
        if order == ["hello"]:
            return test.sendall(b"hello from inside\n")
        if order == ["proxy"]:
            proxy = urlsplit(os.environ["https_proxy"])
            order = [proxy.hostname, proxy.port]
        try:
            target = socket.create_connection((order[0], int(order[1])))
        except OSError:
            return test.sendall(b"no listener\n")
        with target:
            back = threading.Thread(target=copy, args=(target, test))
            back.start()
            copy(test, target)
            back.join()


listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("relaying", flush=True)
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
