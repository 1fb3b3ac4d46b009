"""Adds, lists, tests and removes alert channels."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress

from aurora_config.settings import Settings
from aurora_hosting.access.scope import all_teams, as_cluster
from aurora_hosting.alerts import sending
from aurora_hosting.alerts.delivery import deliver, url_secret_name
from aurora_hosting.alerts.links import CHANNELS, Links
from aurora_hosting.common.field_errors import FieldError, refused_as
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import (
    AuroraError,
    DatabaseError,
    DatabaseUnavailableError,
    InputError,
    NotFoundError,
)
from aurora_hosting.models import Channel
from aurora_hosting.operations.lookup import find_workflow, refuse_if_viewable
from aurora_hosting.operations.secrets import Secrets
from aurora_hosting.operations.teams import check_not_foreign, team_of_new
from aurora_hosting.secrets.reader import URL_READER
from aurora_hosting.store.access import secrets
from aurora_hosting.store.access.audit import as_part_of, recorded
from aurora_hosting.store.alerts import channels as alerts
from aurora_hosting.store.alerts.channels import Alert, ChannelRecord
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.sql.statements import ConflictError
from aurora_workflows._protocol.questions import checked_names

MOST_CHANNELS = 100


_Records = list[ChannelRecord]
_Channels = list[Channel]


class Alerts:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._secrets = Secrets(database, settings)

    def add(
        self,
        url: str,
        *,
        name: str | None = None,
        workflows: Iterable[str] = (),
        heartbeat: bool = False,
        team: str | None = None,
        approver: str | None = None,
    ) -> Channel:
        """Add a channel. Its URL is stored as a secret.

        Without a key for secrets, the URL is stored as plain text, unless it holds credentials.
        With `approver`, the channel gets only the questions that name this person or group.
        """
        kind = sending.HEARTBEAT if heartbeat else sending.ALERTS
        with refused_as("url"):
            shown, has_credentials = sending.inspect_url(url := url.strip(), kind)
        approver = None if approver is None else _checked_approver(approver, kind)
        team = team_of_new(team, "A new channel")
        with all_teams():
            taken = {channel.name.casefold() for channel in alerts.list_channels(self._database)}
        stem = kind if heartbeat else shown.partition(":")[0]
        numbered = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        name = name or next(free for free in numbered if free not in taken)
        with refused_as("name"):
            check_channel_name(name)
            if name.casefold() in taken:
                raise InputError(f"There is a channel {name!r} already. Choose another name.")
        if len(taken) >= MOST_CHANNELS:
            raise InputError(f"There may be {MOST_CHANNELS} channels in all. Remove one first.")
        wanted = [workflows] if isinstance(workflows, str) else workflows
        found = [find_workflow(self._database, one) for one in wanted]
        if others := [one.name for one in found if team and one.options.team != team]:
            cause = f"{others[0]} is not in the team {team}. Leave out one of the two."
            raise FieldError(cause, {"workflows": cause})
        names = sorted({one.name.casefold() for one in found})
        with all_teams():
            namesakes = secrets.find(self._database, url_secret_name(name))
        for secret in namesakes:
            check_not_foreign("channel", name, secret.team)
        try:
            with as_cluster(), as_part_of(None):
                self._secrets.set(url_secret_name(name), url, workflows=[URL_READER], team="none")
            plain = None
        except (DatabaseError, DatabaseUnavailableError):
            raise
        except AuroraError as error:
            if has_credentials:
                raise AuroraError(f"That URL holds credentials. {error}") from None
            plain = url
        # A conflict means that the write was sent twice.
        with suppress(ConflictError), recorded("alert.add", name, shown, team=team):
            alerts.add_channel(
                self._database, name, kind, shown, plain, names, team=team, approver=approver
            )
        return self.get(name)

    def get(self, name: str) -> Channel:
        return _described(self._find(name)[0])

    def list(self) -> _Channels:
        return [_described(channel) for channel in alerts.list_channels(self._database)]

    def remove(self, name: str) -> Channel:
        [channel] = self._find(name)
        with recorded("alert.remove", channel.name, team=channel.team):
            alerts.remove_channel(self._database, channel.id)
        if not channel.secret:  # A secret that a project file names is not the channel's own.
            with suppress(NotFoundError), as_cluster():
                self._secrets.delete(url_secret_name(channel.name))
        return _described(channel)

    def test(self, name: str | None = None) -> _Channels:
        """Send a test message from this machine to one channel, or to all.

        Return the channels. The `error` of each one says why sending failed, or is None.
        """
        link = Links(self._database, self._settings.panel.public_url).to(CHANNELS)
        trial = Alert(0, "This is a test", "Alerts will reach you like this.", link)
        channels = self._find(name) if name else alerts.list_channels(self._database)
        if not channels:
            raise InputError("There is no channel. Add one with `aurora alert add URL`.")
        with as_cluster():
            errors = [deliver(self._database, self._settings, one, [trial]) for one in channels]
        return [
            _described(channel._replace(error=error))
            for channel, error in zip(channels, errors, strict=True)
        ]

    def _find(self, name: str) -> _Records:
        channels = alerts.list_channels(self._database)
        if found := [channel for channel in channels if _is_named(channel.name, name)]:
            return found
        refuse_if_viewable(lambda: [c.team for c in self.list() if _is_named(c.name, name)])
        hint = nearest(name, (channel.name for channel in channels))
        raise NotFoundError(f"There is no channel {name!r}.{hint}")


def _is_named(channel: str, name: str) -> bool:
    return channel.casefold() == name.casefold()


def check_channel_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise InputError(f"{name!r} cannot name a channel. Use letters, digits and . _ -")


def _checked_approver(name: str, kind: str) -> str:
    if kind == sending.HEARTBEAT:
        raise InputError("A heartbeat gets no questions. Leave out --heartbeat or --approver.")
    try:
        return checked_names(name)[0]
    except ValueError:
        raise InputError("--approver needs the name of a person or group, as in `by`.") from None


def _described(channel: ChannelRecord) -> Channel:
    return Channel(
        channel.name,
        channel.kind,
        channel.shown_url,
        channel.workflows,
        channel.pending,
        channel.error,
        channel.team,
        channel.approver,
    )
