"""Every metric, declared once. No label holds a user, or a tag that the operator did not name."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from ..events.parsing import REASONS
from ..state.photos.order import Outcome

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

EVENTS = Counter("placegraph_events", "Valid events, by what they did.", ["outcome"])
DEAD_LETTERS = Counter("placegraph_dead_letters", "Rejected lines, by reason.", ["reason"])
IMAGES = Counter(
    "placegraph_images", "Images tried: classified, or why they were not.", ["outcome"]
)
RECOGNITIONS = Counter(
    "placegraph_recognitions",
    "Sampled new photos, by whether the first answer was one of their own tags.",
    ["outcome"],
)
CLASSIFIER_BATCH = Histogram(
    "placegraph_classifier_batch_images",
    "Images in one request to the classifier.",
    buckets=(1, 2, 4, 8, 16, 32),
)
STAGE_SECONDS = Histogram(
    "placegraph_stage_seconds",
    "Time for one fetch, classify, write or refresh call.",
    ["stage"],
    buckets=_SECONDS,
)
VISIBLE_SECONDS = Histogram(
    "placegraph_upload_to_visible_seconds",
    "From the timestamp of a fetch's oldest record to the version that covers it.",
    buckets=(0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200),
)
LAG = Gauge(
    "placegraph_lag_records", "Records in the topic that are not yet in Redis.", ["partition"]
)
QUEUED_IMAGES = Gauge("placegraph_queued_images", "Images that await their first attempt.")
REWINDS = Counter("placegraph_rewinds", "Times Redis was found to lack events, and Kafka reread.")
LOST_ROWS = Gauge(
    "placegraph_lost_rows", "Ingested rows that Redis has lost, until that is accepted."
)
CONCEPT_RECALL = Gauge(
    "placegraph_recognition_concept_recall_ratio",
    "Recall@5 averaged over concepts, on the last 2,000 photos that were sampled.",
)
CALIBRATION_ERROR = Gauge(
    "placegraph_recognition_calibration_error_ratio",
    "Mean gap between a first answer's probability and its outcome, on the same photos.",
)
ANSWERS = Counter("placegraph_answers", "Records written to the answers topic.")
DEPENDENCY_UP = Gauge("placegraph_dependency_up", "0 while a service is waited for.", ["service"])
HEALTHY = Gauge("placegraph_healthy", "0 if this worker has silently stopped, as in /healthz.")
IN_GROUP = Gauge("placegraph_in_group", "1 in a worker that is in the consumer group.")

REFRESHING = Gauge("placegraph_refreshing", "1 in the worker that is the refresher.")
STANDBY_WARM = Gauge("placegraph_standby_warm", "1 in a standby that could take over at once.")
DEDICATED = Gauge("placegraph_dedicated_refresher", "1 in a worker with --role refresher.")
REFRESHER_CPU = Counter("placegraph_refresher_cpu_seconds", "CPU time of the refresher's thread.")
AREA_DRIFT = Gauge(
    "placegraph_area_drift_ratio", "Share of photos changed since the last re-cut (refresher only)."
)
CONCEPTS = Gauge("placegraph_concepts", "Published concepts, by kind (refresher only).", ["kind"])
EDGES = Gauge("placegraph_edges", "Published edges (refresher only).")
BURSTS = Gauge("placegraph_bursts", "Bursts that are going on (refresher only).")
BURST_USERS = Gauge(
    "placegraph_burst_users", "The users of those with a --watch-tag (refresher only).", ["tag"]
)
EXAMPLES = Gauge("placegraph_examples", "Example photos kept for suggestions (refresher only).")
ROADS_JUDGED = Counter(
    "placegraph_roads_judged", "Uploads in floods, by the status of their report.", ["status"]
)
ROADS_WAITING = Gauge("placegraph_roads_waiting", "Uploads that this worker has yet to judge.")
PHOTOS = Gauge("placegraph_photos", "Live photos in the published graph.")
GRAPH_VERSION = Gauge("placegraph_graph_version", "Number of the published version.")
LAST_PUBLISH = Gauge("placegraph_last_publish_timestamp_seconds", "When it was published.")
KNOWN_CURRENT = Gauge(
    "placegraph_graph_current_timestamp_seconds",
    "When the graph was last published, or seen to have nothing left to publish.",
)
REDIS_MEMORY = Gauge(
    "placegraph_redis_memory_ratio",
    "Memory in use on the fullest Redis node, over its maxmemory or else its machine's memory.",
)

# A series that first appears at 1 has no rate, so these start at 0.
IMAGES.labels("classified")
for _outcome in Outcome:
    EVENTS.labels(_outcome)
for _reason in REASONS:
    DEAD_LETTERS.labels(_reason)
for _result in ("hit", "miss"):
    RECOGNITIONS.labels(_result)
for _gauge in (CONCEPT_RECALL, CALIBRATION_ERROR):
    _gauge.set(float("nan"))
