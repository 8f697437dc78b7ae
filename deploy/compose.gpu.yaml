# docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build --wait
services:
  triton:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
