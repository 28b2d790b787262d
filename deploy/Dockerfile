# From the repository's root:
#   docker build -f deploy/Dockerfile --platform=linux/amd64 -t sluport .   Beam worker, Flex Template
#   docker build -f deploy/Dockerfile --target flink -t sluport-flink .     a whole Flink cluster
# Both have the gcp and s3 extras. Add others as in --build-arg EXTRAS=neural,speech.
ARG BEAM=2.79.0

FROM apache/beam_python3.11_sdk:${BEAM} AS beam
FROM gcr.io/dataflow-templates-base/python311-template-launcher-base:20230622_RC00 AS launcher
FROM flink:1.20.3-java17 AS flink-release

FROM maven:3.9-eclipse-temurin-17 AS flink-runner
WORKDIR /runner
COPY deploy/flink/pom.xml .
RUN mvn --batch-mode --strict-checksums -DoutputDirectory=jars dependency:copy-dependencies

# kenlm is compiled here, so that the images need no compiler.
FROM python:3.11-bookworm AS wheels
ARG BEAM
ARG EXTRAS=
WORKDIR /source
COPY . .
RUN pip wheel --no-cache-dir --wheel-dir /wheels "apache-beam==${BEAM}" ".[gcp,s3${EXTRAS:+,$EXTRAS}]"

FROM python:3.11-slim-bookworm AS installed
ARG EXTRAS=
# The speech extra has words pronounced by this program.
# hadolint ignore=DL3008
RUN case "$EXTRAS" in *speech*) apt-get update \
    && apt-get install --yes --no-install-recommends espeak-ng && rm -rf /var/lib/apt/lists/* ;; esac
RUN --mount=from=wheels,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-index --no-deps /wheels/*.whl && sluport --version
# The workers fill the cores already.
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

FROM installed AS flink
# Debian keeps only the newest patch release, so a pinned version would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/* && useradd --create-home --uid 1000 sluport
COPY --from=flink-release /opt/flink/lib/flink-dist-*.jar /opt/flink/lib/log4j-*.jar /opt/flink/lib/
COPY --from=flink-runner /runner/jars /opt/flink/lib/beam
COPY deploy/flink/start deploy/flink/sluport-worker deploy/flink/config.yaml \
    deploy/flink/log4j.properties /opt/flink/
USER 1000
ENTRYPOINT ["/opt/flink/start"]

FROM installed AS worker
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=launcher /opt/google/dataflow/python_template_launcher /opt/google/dataflow/
COPY deploy/dataflow/main.py /template/
ENV FLEX_TEMPLATE_PYTHON_PY_FILE=/template/main.py RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
ENTRYPOINT ["/opt/apache/beam/boot"]
