apiVersion: apps/v1
kind: Deployment
metadata:
  name: placegraph-triton
spec:
  replicas: 1
  strategy: {type: Recreate}  # a rolling update would wait for a second GPU
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-triton}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placegraph-triton}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8002"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: triton
          image: placegraph-triton
          env:
            - name: PLACEGRAPH_MODEL
              valueFrom:
                configMapKeyRef: {name: placegraph, key: PLACEGRAPH_MODEL}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe:
            httpGet: {path: /v2/models/classifier/ready, port: http}
            periodSeconds: 5
            failureThreshold: 120  # it downloads the weights
          livenessProbe:
            # It must infer: Triton calls itself live even when its model's process has died.
            exec:
              command: [curl, -fsS, --json, "@/models/classifier/probe.json", "http://127.0.0.1:8000/v2/models/classifier/infer"]
            periodSeconds: 10
            timeoutSeconds: 300  # a busy one first finishes the batches that it has begun
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /v2/models/classifier/ready, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: weights, mountPath: /cache}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: weights, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 4Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: placegraph-triton
spec:
  clusterIP: None  # clients get every replica's address. One shared address would pin each to one.
  selector: {app.kubernetes.io/name: placegraph-triton}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
