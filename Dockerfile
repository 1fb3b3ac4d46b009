# Any image of Debian or Ubuntu with Python 3.11 or later.
ARG BASE_IMAGE=python:3.12-slim-bookworm

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/aurora

# Microsoft publishes ODBC Driver 18 as a wheel too, which spares adding a package source.
ARG ODBC_DRIVER_VERSION=18.6.2.2
RUN /opt/aurora/bin/pip install --no-cache-dir --no-deps --target /tmp/odbc \
        "mssql-python-odbc==${ODBC_DRIVER_VERSION}" \
    && cp -r /tmp/odbc/mssql_python_odbc/libs/linux/debian_ubuntu/*/ /opt/msodbcsql18 \
    && driver=$(ls /opt/msodbcsql18/lib/libmsodbcsql-18*) \
    && printf '[ODBC Driver 18 for SQL Server]\nDriver=%s\n' "$driver" > /opt/odbcinst.ini

COPY . /source
RUN /opt/aurora/bin/pip install --no-cache-dir /source

FROM ${BASE_IMAGE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates libgssapi-krb5-2 libltdl7 libodbc2 libodbcinst2 libstdc++6 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home aurora \
    && install -d -o aurora -g aurora /app /app/.packages /app/.workflows /app/log
COPY --from=build /opt/msodbcsql18 /opt/msodbcsql18
COPY --from=build /opt/odbcinst.ini /etc/odbcinst.ini
COPY --from=build /opt/aurora /opt/aurora
COPY examples /app/examples

ENV PATH=/opt/aurora/bin:$PATH LANG=C.UTF-8
USER 10001:10001
WORKDIR /app
VOLUME ["/app/.packages", "/app/.workflows", "/app/log"]
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s --retries=2 \
    CMD ["aurora", "service", "health"]
# tini reaps orphans, and passes a signal to the node alone, so that runs get their grace period.
ENTRYPOINT ["tini", "--"]
CMD ["aurora-node"]
