# The service alone, with no Beam and no compiler. From the repository's root:
#   docker build -f deploy/serve/Dockerfile -t sluport-serve .
#   docker run -p 127.0.0.1:8000:8000 -v "$PWD/model.zip:/model.zip:ro" sluport-serve /model.zip
# Add extras as in --build-arg EXTRAS=s3,speech.
FROM python:3.11-slim-bookworm AS installed
ARG EXTRAS=
WORKDIR /source
COPY . .
RUN python -m venv /opt/sluport \
    && /opt/sluport/bin/pip install --no-cache-dir "./deploy/serve${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
ARG EXTRAS=
# The speech extra has words pronounced by this program.
# hadolint ignore=DL3008
RUN case "$EXTRAS" in *speech*) apt-get update \
    && apt-get install --yes --no-install-recommends espeak-ng && rm -rf /var/lib/apt/lists/* ;; esac
COPY --from=installed /opt/sluport /opt/sluport
ENV PATH=/opt/sluport/bin:$PATH
RUN useradd --create-home --uid 1000 sluport && sluport --version
USER 1000
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["sluport", "serve", "--host", "0.0.0.0"]
