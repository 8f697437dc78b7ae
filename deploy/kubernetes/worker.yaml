apiVersion: apps/v1
kind: Deployment
metadata:
  name: placegraph-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placegraph-worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # our Triton service would add variables that look like settings
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: placegraph-worker
          args: [worker, --role, stream, --role, images]
          envFrom:
            - configMapRef: {name: placegraph}
            # PLACEGRAPH_KAFKA_PASSWORD, PLACEGRAPH_IMAGE_AUTH and AWS keys go here too.
            - secretRef: {name: placegraph}
          env:
            # Named, so that a pod without it fails to start and never runs a Redis of its own.
            - name: PLACEGRAPH_REDIS_URL
              valueFrom:
                secretKeyRef: {name: placegraph, key: PLACEGRAPH_REDIS_URL}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
# Needs a metrics adapter that serves the lag as an external metric: docs/deploying.md has its rule.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: placegraph-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: placegraph-worker}
  minReplicas: 2
  maxReplicas: 8  # the topic's partitions: more workers would be idle
  metrics:
    - type: External
      external:
        metric: {name: placegraph_lag_records}
        target: {type: AverageValue, averageValue: "5000"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}  # each change costs a rebalance and cold caches
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: placegraph-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-worker}
