"""Checks a draft, and lists what its steps can use. Nothing here stores anything."""

from aurora_hosting.access.reach import Reach
from aurora_hosting.access.rights import Role
from aurora_hosting.access.scope import is_visible, only_team, require
from aurora_hosting.designer.catalog import Choices, DesignerCatalog, catalog_with
from aurora_hosting.designer.findings import Findings
from aurora_hosting.operations.code import Code, Draft
from aurora_hosting.operations.designing.checking import DraftCheck
from aurora_hosting.operations.designing.references import usable_secrets
from aurora_hosting.operations.lookup import find_workflow
from aurora_hosting.operations.teams import checked_team
from aurora_hosting.operations.temp_folder import unnamed_folder
from aurora_hosting.store.cluster import nodes, pools
from aurora_hosting.store.sql.database import Database
from aurora_hosting.store.workflows import definitions


class Designer:
    def __init__(self, database: Database, code: Code) -> None:
        self._database = database
        self._code = code

    def check(self, draft: Draft, team: str | None = None) -> Findings:
        """Return what a save would refuse, and the secrets and workflows that a run would miss.

        `team` is that of a new workflow.
        """
        with unnamed_folder() as scratch:
            # The folder above the code is empty, because Python would look there for a package.
            (folder := scratch / "code").mkdir()
            return DraftCheck(self._database, self._code, draft, team, folder).findings()

    def catalog(self, team: str | None = None, workflow: str | None = None) -> DesignerCatalog:
        """The choices are those of a new workflow of the team, or of a published `workflow`."""
        database = self._database
        if workflow:
            found = find_workflow(database, workflow)
            workflow, reach = found.name, found.options.reached
        else:
            reach = Reach(checked_team(team) or only_team())
            if reach.team:
                require(Role.DEPLOYER, reach.team, "Designing a workflow")
        usable = (one for one in pools.list_pools(database) if reach.may_use_pool_of(one.team))
        names = {
            "secret": usable_secrets(database, workflow, reach),
            "pool": [one.name for one in usable if is_visible(one.team)],
            "tags": [tag for node in nodes.list_nodes(database)[1] for tag in node.tags],
            "workflow": [n for n in definitions.names(database, reach).values() if n != workflow],
        }
        ordered = {kind: sorted({*listed}, key=str.casefold) for kind, listed in names.items()}
        return catalog_with(Choices(**ordered))
