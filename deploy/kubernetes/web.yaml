apiVersion: apps/v1
kind: Deployment
metadata:
  name: placegraph-web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: placegraph-web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placegraph-web}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: placegraph-worker
          args: [serve, --host, 0.0.0.0]
          envFrom:
            - configMapRef: {name: placegraph}
          env:
            # A secret of its own, so that this can be a read-only Redis user.
            - name: PLACEGRAPH_REDIS_URL
              valueFrom:
                secretKeyRef: {name: placegraph-web, key: PLACEGRAPH_REDIS_URL}
            - name: PLACEGRAPH_TOKEN
              valueFrom:
                secretKeyRef: {name: placegraph-web, key: PLACEGRAPH_TOKEN}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: placegraph-web
spec:
  selector: {app.kubernetes.io/name: placegraph-web}
  ports:
    - {name: http, port: 8080, targetPort: http}
