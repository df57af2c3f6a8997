# One image for the Ray nodes, the Prefect server and the schedule. From the repository's root:
#     docker build -f infra/Dockerfile -t relsmart:0.1.0 .
FROM python:3.12-slim

# The compose file's health check calls wget. Debian keeps one version of a package, so a pin would soon break.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# Ray's default extra has the agent that answers KubeRay's health probes.
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source "ray[default]"

# Without this file, a Ray head asks the cloud providers' metadata addresses where it is running.
RUN useradd --create-home --uid 1000 relsmart \
    && echo '{}' > /home/relsmart/ray_bootstrap_config.yaml \
    && install -d -o relsmart -g relsmart /results

ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled:

USER 1000:1000
WORKDIR /home/relsmart
CMD ["relsmart", "--help"]
