# The package with the pinned versions that made the committed figures.
#   docker build --tag learning-capacity .
#   docker run --rm --volume "$PWD:/study" learning-capacity run --scale quick
FROM python:3.11-slim

COPY . /opt/learning-capacity
RUN pip install --no-cache-dir --constraint /opt/learning-capacity/constraints.txt \
    "/opt/learning-capacity[torch]"

# Any user may run it, as with --user "$(id -u)". Such a user has no home, so downloads and kernels
# are kept in the mounted folder. Nor has it a name, which Snakemake asks for.
ENV XDG_CACHE_HOME=/study/.cache XDG_CONFIG_HOME=/study/.cache/config USER=learning-capacity
WORKDIR /study
ENTRYPOINT ["learning-capacity"]
