#!/usr/bin/env python3
"""A service that is an HTTP node, in the standard library alone.

    TICKD_HTTP_NODE_KEY=$(tickd node key erp) python3 http_node.py PORT

It answers under /erp, and has one app, at /erp/bank. docs/http-nodes.md is
the specification. To adapt it, change CONTEXT and HANDLERS.
"""

import hmac
import json
import os
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CAPACITY = 16
BODY_BYTES_MAX = 64 << 20
LOG_CHARS_MAX = 1 << 20
LOG_PART_CHARS = 64 << 10
# Settled attempts stay for this long, and the newest of them for their logs.
REMEMBER_MS = 60_000
LOGS_KEPT = 1000


def clock_ms() -> int:
    """Never steps, and counts suspend."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


def now() -> str:
    return datetime.now(timezone.utc).isoformat()


class Stop(BaseException):
    """Unwinds a handler that must not go on."""


class Attempt:
    """What a handler is given. `start` holds the body of the start call."""

    def __init__(self, start: Json) -> None:
        self.start = start
        self.text = ""
        self.began_ms = clock_ms()
        self.is_cancelled = False
        self.status: Json = {
            "fencing_token": start["fencing_token"],
            "run_id": start["run_id"],
            "deadline_ms": start["deadline_ms"],
            "state": "running",
            "started_at": now(),
        }

    def log(self, line: str) -> None:
        if len(self.text) < LOG_CHARS_MAX:
            self.text += line + "\n"

    def check(self) -> None:
        """A thread cannot be killed, so handlers call this before each step.

        Steps must be short: the lease leaves 250 ms to stop in.
        """
        if self.ending():
            raise Stop

    def ending(self) -> Json | None:
        timeout_ms = self.start["timeout_ms"]
        if clock_ms() >= self.status["deadline_ms"]:
            return {"state": "lost", "error": "its lease was over"}
        if self.is_cancelled:
            return {"state": "cancelled"}
        if timeout_ms is not None and clock_ms() >= self.began_ms + timeout_ms:
            return {"state": "failed", "error": "timed out"}
        return None


Handler = Callable[[Attempt], str]


def add_up(attempt: Attempt) -> str:
    """Waits for a bank statement, and adds up its amounts."""
    statement = Path(attempt.start["params"]["file"])
    attempt.log(f"waiting for {statement}")
    while not statement.exists():
        time.sleep(0.05)
        attempt.check()
    return str(sum(map(int, statement.read_text().split())))


CONTEXT = "/erp"
HANDLERS: dict[str, dict[str, Handler]] = {"/bank": {"add-up": add_up}}


class Node:
    """The three calls. Each is made with `lock` held."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.incarnation = str(uuid.uuid4())
        self.known: dict[int, Attempt] = {}
        self.listed: dict[int, Attempt] = {}
        self.settled: deque[tuple[int, int]] = deque()

    def status(self, call: Json) -> Json:
        if call["incarnation"] == self.incarnation:
            self.take_notices(call)
        return {
            "incarnation": self.incarnation,
            "clock_ms": clock_ms(),
            "capacity": CAPACITY,
            "handlers": {app: list(names) for app, names in HANDLERS.items()},
            "attempts": [dict(it.status) for it in self.listed.values()],
        }

    def take_notices(self, call: Json) -> None:
        deadlines = {it["fencing_token"]: it["deadline_ms"] for it in call["renew"]}
        for token, attempt in list(self.listed.items()):
            status = attempt.status
            if clock_ms() < status["deadline_ms"] < deadlines.get(token, 0):
                status["deadline_ms"] = deadlines[token]
            if token in call["revoke"]:
                status["deadline_ms"] = 0
            if token in call["cancel"]:
                attempt.is_cancelled = True
            if token in call["settled"] and status["state"] != "running":
                del self.listed[token]
                self.settled.append((token, clock_ms() + REMEMBER_MS))
        while len(self.settled) > LOGS_KEPT and self.settled[0][1] < clock_ms():
            del self.known[self.settled.popleft()[0]]

    def start(self, app: str, call: Json) -> Json | None:
        # An earlier incarnation may have started it, so this is no refusal.
        if call["incarnation"] != self.incarnation:
            return None
        token = call["fencing_token"]
        if token not in self.known:
            attempt = Attempt(call)
            if reason := self.refusal(app, call):
                attempt.status |= {"state": "refused", "error": reason}
            else:
                work = (HANDLERS[app][call["handler"]], attempt)
                threading.Thread(target=self.run, args=work, daemon=True).start()
            self.known[token] = self.listed[token] = attempt
        status = self.known[token].status
        if status["state"] == "refused":
            return {"accepted": False, "reason": status["error"]}
        return {"accepted": True}

    def refusal(self, app: str, call: Json) -> str | None:
        states = [it.status["state"] for it in self.listed.values()]
        if clock_ms() > call["start_by_ms"]:
            return "it is too late"
        if call["handler"] not in HANDLERS.get(app, {}):
            return "there is no such handler"
        return "it is full" if states.count("running") >= CAPACITY else None

    def run(self, handler: Handler, attempt: Attempt) -> None:
        try:
            attempt.check()
            result = {"state": "succeeded", "output": handler(attempt)}
        except BaseException as error:
            result = {"state": "failed", "error": repr(error)}
        with self.lock:
            attempt.status |= attempt.ending() or result
            attempt.status["finished_at"] = now()

    def log(self, call: Json) -> Json | None:
        attempt, offset = self.known.get(call["fencing_token"]), call["offset"]
        if attempt is None:
            return None
        text = attempt.text[offset:offset + LOG_PART_CHARS]
        return {
            "text": text,
            "next_offset": offset + len(text),
            "running": attempt.status["state"] == "running",
        }

    def answer(self, path: str, call: Json) -> Json | None:
        context, _, name = path.rpartition("/tickd/v1/")
        with self.lock:
            if name == "start" and context.startswith(CONTEXT):
                return self.start(context.removeprefix(CONTEXT), call)
            if (context, name) == (CONTEXT, "status"):
                return self.status(call)
            if (context, name) == (CONTEXT, "log"):
                return self.log(call)
        return None


def serve(port: int, key: bytes) -> None:
    node = Node()

    def sign(first_line: str, body: bytes) -> str:
        return hmac.digest(key, f"{first_line}\n".encode() + body, "sha256").hex()

    class Calls(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or int(length) > BODY_BYTES_MAX:
                return self.send_error(400)
            body = self.rfile.read(int(length))
            signature = sign(self.path, body)
            given = self.headers.get("Tickd-Signature", "")
            if not hmac.compare_digest(signature.encode(), given.encode()):
                return self.send_error(401)
            answer = node.answer(self.path, json.loads(body))
            if answer is None:
                return self.send_error(404)
            body = json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Tickd-Signature", sign(signature, body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """A line for every status would drown all else."""

    ThreadingHTTPServer.request_queue_size = 64  # Starts come in bursts, and the default is 5.
    ThreadingHTTPServer(("127.0.0.1", port), Calls).serve_forever()


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("TICKD_HTTP_NODE_KEY"):
        sys.exit(__doc__)
    serve(int(sys.argv[1]), os.environ["TICKD_HTTP_NODE_KEY"].strip().encode())
