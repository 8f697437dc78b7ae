# The whole stack on one machine, with Triton on the CPU. Add compose.gpu.yaml for a GPU.
#   docker compose -f deploy/compose.yaml up --build --wait
# Every published port is on loopback: only the map page asks for a password, $PLACEGRAPH_TOKEN.
name: placegraph

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 12

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s

  redis:
    image: redis:8.2
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --maxmemory, "${REDIS_MAXMEMORY:-4gb}"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      start_period: 5m

  triton:
    image: placegraph-triton:0.1.0
    build: {context: .., dockerfile: deploy/triton.Dockerfile}
    restart: unless-stopped
    environment:
      PLACEGRAPH_MODEL: ${PLACEGRAPH_MODEL:-}
    shm_size: 4gb  # images pass to the Python backend through shared memory
    volumes: ["weights:/cache"]
    healthcheck:
      <<: *health
      # It must infer: Triton calls itself live and ready even when its model's process has died.
      test: [CMD, curl, -fsS, --json, "@/models/classifier/probe.json", "http://127.0.0.1:8000/v2/models/classifier/infer"]
      timeout: 5m  # a busy one first finishes the batches that it has begun
      retries: 3
      start_period: 10m

  worker:
    image: placegraph-worker:0.1.0
    build: {context: .., dockerfile: deploy/worker.Dockerfile}
    restart: unless-stopped
    command: [worker, --role, stream, --role, images]
    deploy: {replicas: 2}
    environment: &worker-environment
      PLACEGRAPH_KAFKA: kafka:19092
      PLACEGRAPH_REDIS_URL: redis://redis:6379
      PLACEGRAPH_TRITON_URL: triton:8001
      PLACEGRAPH_IMAGE_ROOT: /images
      PLACEGRAPH_SUGGEST: ${PLACEGRAPH_SUGGEST:-0}
    # Its cache is a large file in /tmp, which must be on a disk: here a volume of its own.
    volumes: ["${IMAGE_FOLDER:-images}:/images:ro", /tmp]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on: &worker-needs
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
      triton: {condition: service_healthy}
    healthcheck: &worker-health
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/readyz')"]

  refresher:
    image: placegraph-worker:0.1.0
    pull_policy: never  # the worker's service builds it
    restart: unless-stopped
    command: [worker, --role, refresher]
    deploy: {replicas: 2}  # one publishes, and the other is its warm standby
    environment: *worker-environment
    # Its tables are files in /tmp, which must be on a disk: here a volume of its own.
    volumes: ["${IMAGE_FOLDER:-images}:/images:ro", /tmp]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on: *worker-needs
    healthcheck:
      <<: *worker-health
      start_period: 1h  # it is ready once it has loaded every photo

  web:
    image: placegraph-worker:0.1.0
    pull_policy: never  # the worker's service builds it
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0]
    environment:
      PLACEGRAPH_REDIS_URL: redis://redis:6379
      PLACEGRAPH_TRITON_URL: triton:8001
      PLACEGRAPH_TOKEN: ${PLACEGRAPH_TOKEN:-}  # it refuses to start without one
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    cap_drop: [ALL]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/readyz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Anyone who can reach it may look, and nobody can log in.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/placegraph.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/placegraph.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/placegraph.yaml:ro
      - ./grafana/dashboard.json:/dashboards/placegraph.json:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  redis:
  weights:
  images:
  prometheus:
