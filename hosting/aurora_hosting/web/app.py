"""Creates the web application, which serves the API and the panel's files."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI

from aurora_config.settings import Settings
from aurora_hosting import __version__
from aurora_hosting.web import error_responses
from aurora_hosting.web.gate import RequestGate
from aurora_hosting.web.routes import (
    alerts,
    approvals,
    cluster,
    code,
    definitions,
    deploying,
    designer,
    draft_runs,
    files,
    insight,
    logs,
    outputs,
    pools,
    runs,
    secrets,
    service,
    sessions,
    sign_in,
    timing,
    tokens,
    triggers,
    workflows,
)
from aurora_hosting.web.site import Site

STATIC = Path(__file__).with_name("static")

_ROUTES = (
    service,
    sessions,
    sign_in,
    insight,
    timing,
    tokens,
    workflows,
    definitions,
    code,
    deploying,
    designer,
    secrets,
    alerts,
    files,
    triggers,
    runs,
    draft_runs,
    approvals,
    outputs,
    logs,
    pools,
    cluster,
)
# On Windows, Python reads media types from the registry, where they are often wrong.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(settings: Settings) -> FastAPI:
    site = Site(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        site.pool.close()

    app = FastAPI(
        title="Aurora Hosting",
        version=__version__,
        openapi_url=None,  # A route serves the description, and requires a login.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": error_responses.Failure, "description": "The cause."}},
        exception_handlers=dict.fromkeys(error_responses.EXPECTED, error_responses.answer),
        lifespan=lifespan,
    )
    app.state.site = site
    app.add_middleware(RequestGate, site=site)
    for module in _ROUTES:
        app.include_router(module.router)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.frontend("/", directory=STATIC, fallback=None)
    return app
