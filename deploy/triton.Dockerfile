# Triton with the model repository that the tests run. It uses a GPU if it is given one.
#   docker build -f deploy/triton.Dockerfile -t placegraph-triton:0.1.0 .
FROM nvcr.io/nvidia/tritonserver:25.01-py3
# This release's Python backend needs numpy 1, and this torch is built for its CUDA 12.
RUN --mount=target=/src,rw \
    python3 -m pip install --no-cache-dir "/src[model]" "numpy<2" "torch==2.7.1" \
 && useradd --uid 10001 --create-home placegraph \
 && install -d -o 10001 /cache
COPY inference/models /models
USER 10001
# The weights of $PLACEGRAPH_MODEL are downloaded into /cache at the first start.
ENV HF_HOME=/cache
EXPOSE 8000 8001 8002
CMD ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config"]
