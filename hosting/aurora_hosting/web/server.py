"""Opens the panel's port, and serves the web application on it."""

import socket
import ssl
from types import FrameType

import uvicorn

from aurora_config.panel import PanelOptions
from aurora_config.settings import Settings
from aurora_hosting.errors import AuroraError, InputError
from aurora_hosting.web.address import with_panel_options
from aurora_hosting.web.app import create_app
from aurora_hosting.web.presence import Presence
from aurora_hosting.web.stall_timeout import StallTimeoutProtocol

MOST_CONNECTIONS = 500
STOP_SECONDS = 3

_LOOPBACK = ["127.0.0.1", "::1"]


class Server(uvicorn.Server):
    """The panel's HTTP server. It listens from its creation, even before `serve_forever`."""

    def __init__(self, settings: Settings) -> None:
        tls = _tls(settings.panel)
        self._listener = _listen(settings.panel)
        self.options = with_panel_options(settings, port=self._listener.getsockname()[1]).panel
        self._presence = Presence(settings.model_copy(update={"panel": self.options}))
        self._app = create_app(settings)
        # Forwarding headers from localhost are trusted only behind a proxy. Otherwise a local
        # caller could claim any address and avoid the throttle.
        local_proxy = _LOOPBACK if self.options.public_url else []
        config = uvicorn.Config(
            self._app,
            http=StallTimeoutProtocol,
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,  # A URL may hold a webhook's token.
            server_header=False,
            forwarded_allow_ips=[*local_proxy, *map(str, self.options.trusted_proxies)],
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=STOP_SECONDS,
            ssl_context_factory=(lambda config, default: tls) if tls else None,
        )
        super().__init__(config)

    def serve_forever(self) -> None:
        with self._presence:
            self.run([self._listener])

    def stop(self) -> None:
        self._app.state.site.is_closing = self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.stop()


def _listen(options: PanelOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise AuroraError(
            f"The panel cannot listen on {options.host}:{options.port}: {cause}. "
            "Give another port or host."
        ) from None
    # Connections inherit this option. Without it, each body is sent 40 ms after its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls(options: PanelOptions) -> ssl.SSLContext | None:
    if not options.certificate_file:
        if options.key_file:
            raise InputError("The panel has a key and no certificate. Give the certificate too.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(options.certificate_file, options.key_file, password="")
    except OSError as error:
        files = " and ".join(map(str, filter(None, [options.certificate_file, options.key_file])))
        raise InputError(
            f"Cannot use {files} for TLS: {error.strerror}. "
            "Give a certificate and its unencrypted key, in PEM form."
        ) from None
    return context
