"""Handles the `Idempotency-Key` header, which makes a request safe to repeat."""

import hmac
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, NoReturn, TypeVar

from fastapi import Depends, Header, Request, Response

from aurora_hosting.client import Client
from aurora_hosting.errors import AuroraError, NotFoundError
from aurora_hosting.models import Secret
from aurora_hosting.operations.pools import Pool
from aurora_hosting.store.access.audit import AuditEntry
from aurora_hosting.web.access import Caller
from aurora_hosting.web.site import bearer_of, cookie_name

T = TypeVar("T")
Named = TypeVar("Named", Pool, Secret)


@dataclass(frozen=True)
class IdempotentCall:
    key: str | None
    target: tuple[str, str, str]
    response: Response
    credential: str = field(repr=False)

    def disguised(self, secret: str) -> str:
        """Return what stands for a password in the request's content.

        The content's hash is stored, and could confirm a guess. The caller's token is not stored.
        """
        text = secret.encode(errors="surrogatepass")
        return hmac.digest(self.credential.encode(), text, "sha256").hex()

    def __call__(
        self,
        client: Client,
        body: object,
        act: Callable[[], T],
        repeated: Callable[[AuditEntry], T],
    ) -> T:
        def replay(entry: AuditEntry) -> T:
            self.response.headers["Idempotent-Replayed"] = "true"
            return repeated(entry)

        return client.once(self.key, (self.target, body), act, replay)


async def _keyed(
    request: Request,
    response: Response,
    caller: Caller,
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=255, description="A repeat with this key changes nothing."),
    ] = None,
) -> IdempotentCall:
    # Each token has its own keys, so two callers who use the same key do not collide.
    key = idempotency_key and f"{caller.name}\n{idempotency_key}"
    target = request.method, request.scope["path"], request.url.query
    credential = bearer_of(request) or request.cookies.get(cookie_name(request), "")
    return IdempotentCall(key, target, response, credential)


Once = Annotated[IdempotentCall, Depends(_keyed)]


def still_there(things: Iterable[Named], entry: AuditEntry) -> Named:
    """Return the thing that an earlier request with this key has made, as it is now."""
    for thing in things:
        if thing.name.casefold() == entry.subject.casefold():
            return thing
    raise NotFoundError(
        f"This request was carried out already, and {entry.subject} has since been deleted."
    )


def secret_was_shown(entry: AuditEntry) -> NoReturn:
    """Refuse a repeated request for a token.

    Only its hash is stored, so it cannot be shown again.
    """
    raise AuroraError(
        f"This request was carried out already ({entry.action}, {entry.subject}), and its token "
        "cannot be shown again. If the token never arrived, revoke it and make another."
    )
