"""Reads and decrypts the secrets that a cluster stores."""

from collections.abc import Iterable

from aurora_config.settings import Settings
from aurora_hosting.access.reach import Reach, out_of_reach
from aurora_hosting.access.scope import all_teams
from aurora_hosting.common.messages import nearest
from aurora_hosting.errors import InputError, NotFoundError
from aurora_hosting.secrets.keyring import Keyring
from aurora_hosting.secrets.sealer import Sealer
from aurora_hosting.store.access import secrets
from aurora_hosting.store.access.secrets import SealedSecret
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions

# A channel's secret is limited to this workflow name, so that users' workflows cannot read the URL.
URL_READER = "aurora (alerts)"


def exists_for(secret: SealedSecret, workflow: str, reach: Reach) -> bool:
    """Return whether the workflow may know of the secret. Its list of workflows still applies."""
    if secret.is_env_file:
        return False
    # A team can give its workflow any name, so the name of the alerts' reader proves nothing.
    is_named = workflow.casefold() in set(secret.workflows) - {URL_READER}
    return reach.covers(secret.team) or (secret.team is None and is_named)


class SecretReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self.keyring = Keyring.of(settings)
        self.sealer = Sealer(database, self.keyring)

    def find(self, name: str) -> SealedSecret:
        """Return the secret with this name, still encrypted, or raise NotFoundError."""
        if (found := secrets.find(self._database, name)) and not found[0].is_env_file:
            return found[0]
        raise _missing(name, (one for one in secrets.find(self._database) if not one.is_env_file))

    def reveal(self, name: str, workflow: str, reach: Reach) -> str:
        """Return the secret's value, or raise an error if the workflow may not read it."""
        with all_teams():  # The workflow's reach decides, whoever asks on its behalf.
            secret = self._find_for(name, workflow, reach)
        if secret.workflows and workflow.casefold() not in secret.workflows:
            allowed = ", ".join(secret.workflows)
            raise InputError(f"The secret {secret.name} is limited to {allowed}, not {workflow}.")
        return self.keyring.open(secret)

    def check_test(self, name: str | None, workflow: str, reach: Reach) -> None:
        """Refuse a test what only the workflow's name would give, unless its team has the name.

        A test reserves no name, so another team may publish it. `name` is None for the env file.
        """
        _, real = definitions.find(self._database, workflow)
        if real and real.options.team == reach.team:
            return
        found = secrets.find(self._database, name or secrets.env_file_secret(workflow))
        for secret in found:
            if not name or (exists_for(secret, workflow, reach) and not reach.covers(secret.team)):
                what = f"The secret {secret.name}" if name else "The env file"
                raise InputError(
                    f"{what} is for the workflow {workflow}. A test gets it only while that "
                    "workflow is published in the test's team."
                )

    def _find_for(self, name: str, workflow: str, reach: Reach) -> SealedSecret:
        for secret in secrets.find(self._database, name):
            if exists_for(secret, workflow, reach):
                return secret
            if secret.team and not reach.team:
                raise out_of_reach(f"The secret {secret.name}", secret.team)
        known = (one for one in secrets.find(self._database) if exists_for(one, workflow, reach))
        raise _missing(name, known, reach.team)

    def env_file(self, workflow: str) -> str:
        """Return the text that --env-file stored for the workflow."""
        if not (found := secrets.find(self._database, secrets.env_file_secret(workflow))):
            raise NotFoundError(
                f"The values of its --env-file are not in this database. Store them with "
                f'`aurora set "{workflow}" --env-file FILE`, and start it again.'
            )
        return self.keyring.open(found[0])


def _missing(name: str, known: Iterable[SealedSecret], team: str | None = None) -> NotFoundError:
    place, flag = (f" in the team {team}", f" --team {team}") if team else ("", "")
    hint = nearest(name, (one.name for one in known)) or f" `aurora secret set{flag}` sets one."
    return NotFoundError(f"There is no secret {name!r}{place}.{hint}")
