# The package with the pinned versions that made the committed figures.
#   docker build --tag learning-capacity .
#   docker run --rm --volume "$PWD:/study" learning-capacity run --scale quick
FROM python:3.11-slim

COPY . /opt/learning-capacity
RUN pip install --no-cache-dir --constraint /opt/learning-capacity/constraints.txt \
    "/opt/learning-capacity[torch]"

# Any user may run it, so downloads and kernels are kept in the mounted folder.
ENV XDG_CACHE_HOME=/study/.cache
WORKDIR /study
ENTRYPOINT ["learning-capacity"]
