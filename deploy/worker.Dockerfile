# The worker, `serve`, and every other command. It calls Triton, so it has no torch.
#   docker build -f deploy/worker.Dockerfile -t placegraph-worker:0.1.0 .
FROM python:3.12-slim AS build
# --build-arg ROADS=1 adds road reports, and so torch after all.
ARG ROADS=
COPY . /src
RUN python -m venv /opt/placegraph \
 && /opt/placegraph/bin/pip install --no-cache-dir "/src[worker,web,parquet,suggest]" ${ROADS:+"/src[roads]"}

FROM python:3.12-slim
COPY --from=build /opt/placegraph /opt/placegraph
RUN useradd --uid 10001 --create-home placegraph
USER 10001
WORKDIR /home/placegraph
# Probes and Prometheus come from outside the container's own loopback.
ENV PATH=/opt/placegraph/bin:$PATH \
    PLACEGRAPH_METRICS_HOST=0.0.0.0 \
    PLACEGRAPH_METRICS_PORT=9464
EXPOSE 8080 9464
ENTRYPOINT ["placegraph"]
CMD ["worker"]
