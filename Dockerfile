# Any Debian-like image with python3 (3.11 or later) and venv will do, on amd64 or arm64.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
# For a package mirror with a CA of its own.
ARG PIP_CERT
RUN python3 -m venv /opt/firstfive
COPY requirements.txt /src/
RUN /opt/firstfive/bin/pip install -q --no-cache-dir --only-binary :all: --no-deps -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY agents /src/agents
COPY bot /src/bot
# rattler serves only the demo's throwaway cluster.
RUN /opt/firstfive/bin/pip install -q --no-cache-dir --no-deps /src \
 && /opt/firstfive/bin/pip uninstall -q -y py-rattler pip

FROM ${BASE}
COPY --from=build /opt/firstfive /opt/firstfive
RUN install -d -o 65532 -g 65532 /data
ENV PATH=/opt/firstfive/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp PYTHONUNBUFFERED=1 DATABASE_URL=sqlite:////data/firstfive.db
USER 65532:65532
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["firstfive"]
CMD ["serve", "--config", "/etc/firstfive/firstfive.yaml"]
