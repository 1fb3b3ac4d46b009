"""SQL Server in a container."""

import secrets
from contextlib import contextmanager

from tests.rigs.waiting import until

IMAGE = "mcr.microsoft.com/mssql/server:2022-latest"


def why_no_container():
    try:
        import pyodbc
    except ImportError:
        return "there is no ODBC driver manager"
    if not any("for SQL Server" in driver for driver in pyodbc.drivers()):
        return "there is no ODBC driver for SQL Server"
    import docker

    try:
        if docker.from_env().info()["OSType"] != "linux":
            return "Docker does not run Linux containers"
    except docker.errors.DockerException:
        return "no Docker engine answers"
    return None


@contextmanager
def container():
    from testcontainers.core.container import DockerContainer

    password = f"Aa1-{secrets.token_hex(12)}"
    server = DockerContainer(IMAGE).with_exposed_ports(1433)
    with server.with_env("ACCEPT_EULA", "Y").with_env("MSSQL_SA_PASSWORD", password):
        until(lambda: b"Recovery is complete" in server.get_logs()[0], timeout=150)
        address = f"{server.get_container_host_ip()},{server.get_exposed_port(1433)}"
        yield f"Server={address};Database=tempdb;UID=sa;PWD={password};TrustServerCertificate=yes"
