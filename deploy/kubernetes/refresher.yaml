apiVersion: apps/v1
kind: Deployment
metadata:
  name: placegraph-refresher
spec:
  replicas: 2  # one publishes, and the other is its warm standby
  # A pod is ready once it is warm, so an update never leaves only cold ones.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  progressDeadlineSeconds: 7200
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-refresher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placegraph-refresher}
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
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: placegraph-refresher}
      containers:
        - name: refresher
          image: placegraph-worker
          args: [worker, --role, refresher]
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
            # These grow with the store: see "Sizing" in docs/performance.md.
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}  # holds its tables, so it must be on a disk
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: placegraph-refresher
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-refresher}
