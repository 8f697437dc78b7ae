# Triton with the model repository that the tests run. It uses a GPU if it is given one.
#   docker build -f deploy/triton.Dockerfile -t placegraph-triton:0.1.0 .
FROM nvcr.io/nvidia/tritonserver:25.01-py3
# This release's Python backend needs numpy 1, and this torch is built for its CUDA 12.8,
# with kernels for sm_70 to sm_120. Before 2.8, the default build stops at sm_90.
RUN --mount=target=/src,rw \
    python3 -m pip install --no-cache-dir "/src[model]" "numpy<2" "torch==2.8.0" \
 && useradd --uid 10001 --create-home placegraph \
 && install -d -o 10001 /cache
COPY inference/models /models
USER 10001
# The weights of $PLACEGRAPH_MODEL are downloaded into /cache at the first start, and
# without a GPU they are compiled there too.
ENV HF_HOME=/cache TORCH_HOME=/cache/torch PLACEGRAPH_CACHE_DIR=/cache/placegraph
EXPOSE 8000 8001 8002
CMD ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config"]
