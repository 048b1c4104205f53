"""A webhook, a mail server and an MQTT broker on loopback, which keep what they are sent."""

import json
import subprocess
import threading
import time
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from aiosmtpd.controller import Controller

from tests.support.processes import Process, free_port, wait_for

SECRET = "s3cr3t-t0ken"


class Received(NamedTuple):
    to: str
    text: str
    time_s: float


class Inbox:
    def __init__(self):
        self.port, self.received = free_port(), []

    def keep(self, to, text):
        self.received.append(Received(to, text, time.monotonic()))

    def about(self, words, to=None):
        return [each for each in self.received if words in each.text and to in (None, each.to)]

    def wait(self, words, to=None, count=1):
        wait_for(lambda: len(self.about(words, to)) >= count, f"{count} of {words!r} to {to} in {self.received}")
        return self.about(words, to)[count - 1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Webhook(Inbox):
    """It answers `status`, and never answers at the path `hung`."""

    status = 200

    def url(self, name, scheme="json"):
        return f"{scheme}://127.0.0.1:{self.port}/{SECRET}/{name}"

    def start(self):
        inbox, self._stopped = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                to, status = self.path.rpartition("/")[2], inbox.status
                sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                if to == "hung":
                    inbox._stopped.wait()
                    return
                if status == 200:
                    inbox.keep(to, f"{sent.get('title')}\n{sent.get('message')}")
                self.send_response(status)
                self.end_headers()

            def do_GET(self):
                self.do_POST()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()


class MailServer(Inbox):
    _controller = None

    def url(self, to):
        return f"mailto://127.0.0.1:{self.port}?from=clan@example.org&to={to}&mode=insecure"

    async def handle_DATA(self, _server, _session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.keep(envelope.rcpt_tos[0], f"{mail['Subject']}\n{mail.get_body(('plain', 'html')).get_content()}")
        return "250 OK"

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None


class Mosquitto(Process):
    """It asks for a password, and keeps its sessions over a restart. `lines` are added to its configuration."""

    PASSWORD = f"{SECRET}/#"

    def __init__(self, folder: Path, *lines):
        self.port = free_port()
        self.url = f"mqtt://clan:{SECRET}%2F%23@127.0.0.1:{self.port}"
        passwords, file = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "clan", self.PASSWORD], check=True)
        own = f"password_file {passwords}", "user root", "persistence true", f"persistence_location {folder}/"
        file.write_text("\n".join([*own, "log_type all", f"listener {self.port} 127.0.0.1", *lines, ""]))
        self._client = ["-h", "127.0.0.1", "-p", str(self.port), "-u", "clan", "-P", self.PASSWORD, "-q", "1"]
        super().__init__(["mosquitto", "-c", file], folder / "mosquitto.log")

    def logged(self, words):
        return self.log.read_text().count(words) if self.log.exists() else 0

    def start(self):
        before = self.logged(" running")
        super().start()
        wait_for(lambda: self.logged(" running") > before, f"Mosquitto; see {self.log}")

    def publish(self, topic, *payloads, retain=False):
        """With Mosquitto's own client, which shares no code with ours."""
        lines = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in payloads)
        command = ["mosquitto_pub", *self._client, "-t", topic, *["-r"] * retain]
        command += ["-l"] if len(payloads) > 1 else ["-m", lines.strip()]
        subprocess.run(command, input=lines.encode(), check=True, timeout=60)

    def retained(self, topics):
        """By topic. A message of our own marks their end."""
        self.publish("end", "end", retain=True)
        command = ["mosquitto_sub", *self._client[:-1], "0", "-t", topics, "-t", "end", "-v", "-W", "60"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
            lines = list(takewhile(lambda line: line != "end end\n", reader.stdout))
            reader.kill()
        return dict(line.strip().split(" ", 1) for line in lines)

    def queued(self, topics, count):
        """The next messages of a persistent session. A count of 0 begins it."""
        ending = ["-C", str(count), "-W", "60"] if count else ["-E"]
        command = ["mosquitto_sub", *self._client, "-t", topics, "-c", "-i", "listener", *ending]
        return subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
