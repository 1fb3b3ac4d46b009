"""Web and mail servers on loopback that keep what they get."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.rigs.postgres import free_port


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body["path"] = self.path
        self._answer(self.server.posts if self.server.status == 200 else self.server.refused, body)

    def do_GET(self):
        self._answer(self.server.gets, self.path)

    def _answer(self, kept, request):
        kept.append(request)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.posts, server.refused, server.gets, server.status = [], [], [], 200
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def mail_server():
    """Gives an Apprise URL, and the list of mails."""
    mails = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(
        Handler(),
        hostname="127.0.0.1",
        port=free_port(),
        server_hostname="localhost",
        ready_timeout=60,
    )
    controller.start()
    try:
        yield f"mailto://127.0.0.1:{controller.port}?from=a@example.test&to=b@example.test", mails
    finally:
        controller.stop()
