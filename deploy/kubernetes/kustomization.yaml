# Workers, refreshers, Triton and the map. Kafka and Redis are yours to bring. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, refresher.yaml, triton.yaml, web.yaml]
images:
  # Add `newName` with the registry that you pushed them to.
  - {name: placegraph-worker, newTag: 0.1.0}
  - {name: placegraph-triton, newTag: 0.1.0}
configMapGenerator:
  - name: placegraph
    literals:
      - PLACEGRAPH_KAFKA=kafka:9092
      - PLACEGRAPH_TRITON_URL=placegraph-triton:8001
      - PLACEGRAPH_MODEL=timm/legacy_xception.tf_in1k
