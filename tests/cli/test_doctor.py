import timm

from placegraph.cli.local.server import free_port
from placegraph.state.store import Store
from support.commands import Commands
from support.stores import everything_in


def findings(report, verdict):
    return {f["subject"]: f["text"] for f in report["findings"] if f["verdict"] == verdict}


def test_a_sound_deployment_passes_and_nothing_is_changed(stream, triton_server):
    arguments = ("doctor", "--triton-url", triton_server.address)
    report = stream.cli.json(*arguments, "--topic", f"{stream.topic}-new")
    assert "on Triton, sees a cat" in findings(report, "ok")["Classifier"]
    assert everything_in(stream.connection) == "{}"
    assert stream.kafka.extents(f"{stream.topic}-new") == {}

    Store.open_or_create(stream.connection, stream.topic)
    before = everything_in(stream.connection)
    assert {f["verdict"] for f in stream.cli.json(*arguments)["findings"]} == {"ok"}
    assert everything_in(stream.connection) == before


def test_each_service_that_is_down_is_named_with_its_remedy(tmp_path):
    nobody = f"127.0.0.1:{free_port()}"
    with Commands(tmp_path, redis_url=f"redis://{nobody}", kafka=nobody, triton_url=nobody) as cli:
        failed = findings(cli.json("doctor", code=1), "failed")
    for subject, flag in {
        "Redis": "--redis-url",
        "Kafka": "--kafka",
        "Classifier": "--triton-url",
    }.items():
        assert f"Check {flag}" in failed[subject]
    assert list(tmp_path.iterdir()) == []


def test_risky_settings_and_a_model_with_random_weights(stream, tmp_path):
    Store.open_or_create(stream.connection, stream.topic)
    stream.connection.call("config_set", "appendonly", "no")
    model = timm.create_model("test_resnet")
    model.fc.bias.data[:3] = 100  # so that no luck can make it see a cat
    timm.models.save_for_hf(model, tmp_path / "model", safe_serialization=True)
    report = stream.cli.json("doctor", "--model", "model", "--min-users", 9, code=1)
    assert "appendonly yes" in findings(report, "warning")["Redis"]
    assert "--min-users is 9, but the store has 5" in findings(report, "failed")["Redis"]
    assert "Check its weights" in findings(report, "failed")["Classifier"]
