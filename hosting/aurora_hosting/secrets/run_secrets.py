"""Handles the secrets of one run.

The run's code gets exact values, the database gets encrypted values, and people see masked values.
"""

import binascii
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from aurora_config.settings import Settings
from aurora_hosting.access.reach import Reach
from aurora_hosting.errors import InputError, NotFoundError
from aurora_hosting.secrets.masking import Mask
from aurora_hosting.store.access import sealed_format as sealed
from aurora_hosting.store.access import sealed_values
from aurora_hosting.store.access.sealed_format import SealedParameter
from aurora_hosting.store.runs.attempts import Assignment
from aurora_hosting.store.runs.starts import Start
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.tasks import saved_steps
from aurora_hosting.supervisor.messages import Launch
from aurora_workflows._protocol.steps import TASK, Step, shorten

if TYPE_CHECKING:
    from aurora_hosting.secrets.reader import SecretReader

T = TypeVar("T")

_LONGEST_NAME = 110


class Vault:
    """Gives all runs of a node one `SecretReader`, which is created on first use."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._settings = settings

    @cached_property
    def reader(self) -> "SecretReader":
        # The import is late because the cryptography package is large.
        from aurora_hosting.secrets.reader import SecretReader

        return SecretReader(self.database, self._settings)


class RunSecrets:
    """The secrets of one run. Methods that decrypt raise KeyFileError if the key is missing."""

    def __init__(
        self,
        vault: Vault | None = None,
        workflow: str = "",
        reach: Reach | None = None,
        mask: Mask | None = None,
        *,
        is_test: bool = False,
    ) -> None:
        self.mask = Mask() if mask is None else mask
        self._vault = cast(Vault, vault)
        self._workflow = workflow
        self._reach = reach or Reach()
        self._is_test = is_test

    @classmethod
    def of(cls, vault: Vault, run: Assignment) -> "RunSecrets":
        return cls(vault, run.workflow, run.reach, is_test=bool(run.test_of))

    def reveal(self, name: str) -> str:
        if self._is_test:
            self._vault.reader.check_test(name, self._workflow, self._reach)
        value = self._vault.reader.reveal(name, self._workflow, self._reach)
        self.mask.add(value)
        return value

    def env_file(self) -> str:
        if self._is_test:
            self._vault.reader.check_test(None, self._workflow, self._reach)
        return self._vault.reader.env_file(self._workflow)

    def with_env_file(self, launch: Launch, places: list[str]) -> Launch:
        from aurora_hosting.secrets.env_file import with_env_file

        return with_env_file(launch, self.env_file(), places, self.mask)

    def for_launch(
        self, run: Assignment, sealed_parameters: str | None
    ) -> tuple[dict[str, str], str]:
        """Return the variables of `secret_env`, and the exact parameters."""
        if run.claim > 1 or run.origin_id is not None:
            self._resume(run.id)
        wanted = run.options.secret_variables
        variables = {name: self.reveal(secret) for name, secret in wanted.items()}
        return variables, self.open_parameters(run.parameters, sealed_parameters)

    def _resume(self, run_id: int) -> None:
        """Add the secrets of earlier attempts to the mask, and check that their keys are here.

        A replay may get a secret from a saved step without asking for it again.
        """
        for name in saved_steps.secrets_read(self._vault.database, run_id):
            with suppress(NotFoundError):
                self.reveal(name)
        for key_id in sealed_values.keys_of_run(self._vault.database, run_id):
            self._vault.reader.sealer.check_key(key_id)

    def open(self, stored: T) -> T:
        """Decrypt a sealed text, or each in a list or tuple, and mask its secrets from now on."""
        if isinstance(stored, list | tuple):
            items = [self.open(item) for item in stored]
            return cast(T, items if isinstance(stored, list) else tuple(items))
        if not (isinstance(stored, str) and sealed.SEALED_VALUE.match(stored)):
            return stored
        text, secrets = self._vault.reader.sealer.open(stored)
        for secret in secrets:
            self.mask.add(secret)
        return cast(T, text)

    def open_outcome(
        self, result: str | None, error: str | None, sealed_outcome: str | None
    ) -> tuple[str | None, str | None]:
        """Return the exact result and error of a run that has ended."""
        if not (exact := self.open(sealed_outcome)):
            return result, error
        return (result, json.loads(exact)) if error else (exact, error)

    def open_parameters(self, parameters: str, sealed_parameters: str | None) -> str:
        if not sealed_parameters:
            return parameters
        values = json.loads(parameters)
        for path, stored in sealed.load_parameters(sealed_parameters):
            sealed.put_at(values, path, json.loads(self.open(stored)))
        return json.dumps(values)

    def sealed(self, text: str | None) -> str | None:
        """Return the JSON text encrypted, or None if it holds no secret."""
        return self._seal(text, self.mask.found_in_json)

    def stored(self, text: str) -> str:
        """Return a signal or state value in the form to store.

        A value that holds a secret is encrypted, and has a masked copy for display.
        """
        if not (stored := self.sealed(text)):
            return text
        return sealed.with_masked_copy(stored, self.mask.json(text) or text)

    def stored_step(self, step: Step) -> Step:
        """Return the step with its texts masked, and its result encrypted if it holds a secret."""
        if not (mask := self.mask):
            return step
        find = self._found_in_pickle if step.kind == TASK else mask.found_in_json
        return step._replace(
            name=shorten(mask.text(step.name), _LONGEST_NAME),
            detail=mask.optional(step.detail),
            error=mask.optional(step.error),
            result=self._seal(step.result, find) or step.result,
        )

    def stored_start(self, start: Start) -> Start:
        """Return the start with masked parameters and title, and the exact parameters encrypted.

        The title's key is not changed, so two titles that look the same when masked still differ.
        """
        if start.arguments and self.mask.found_in_json(start.arguments):
            raise InputError(
                "A child's arguments may not hold a secret, because they are stored as plain "
                "text. Pass it as a parameter, and write {{params.NAME}} in the arguments."
            )
        start = start._replace(title=self.mask.optional(start.title))
        if not self.mask.found_in_json(start.parameters):
            return start
        values: dict[str, Any] = json.loads(start.parameters)
        hidden = []
        for name, value in values.items():
            if stored := self.sealed(text := json.dumps(value)):
                hidden.append(SealedParameter([name], stored))
                values[name] = json.loads(self.mask.json(text) or text)
        return start._replace(
            parameters=json.dumps(values),
            sealed_parameters=sealed.dump_parameters(hidden),
        )

    def _seal(self, text: str | None, find: Callable[[str], list[str]]) -> str | None:
        if text and self.mask and self._vault and (secrets := find(text)):
            return self._vault.reader.sealer.seal(text, secrets)
        return None

    def _found_in_pickle(self, text: str) -> list[str]:
        return self.mask.found_in_pickle(binascii.a2b_base64(text))
