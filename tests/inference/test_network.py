import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import timm
import torch

from placegraph.inference.networks import exporting
from placegraph.inference.networks.classifier import (
    DEFAULT_MODEL,
    SMALL_MODEL,
    ModelUnavailable,
    model_name,
)
from placegraph.inference.networks.cpu import PRECISION_VARIABLE
from placegraph.inference.networks.cropping import Cropper
from placegraph.inference.networks.loading import load_network
from placegraph.inference.networks.plain import PlainNetwork
from support.events import read_rows
from support.pictures import NAMES, categories_in, categories_of, encoded, opened, photo


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("name", ["legacy_xception.tf_in1k", "resnet50.a1_in1k"])
def test_the_crop_is_timms_own(name, crop_mode):
    config = timm.data.resolve_data_config(timm.get_pretrained_cfg(name).to_dict())
    config["crop_mode"] = crop_mode
    theirs = timm.data.create_transform(**config, normalize=False)
    upright = encoded(opened(photo()).resize((333, 520)))
    for data in (*map(photo, NAMES), upright):
        expected = theirs(opened(data).convert("RGB")).permute(1, 2, 0).numpy()
        assert (Cropper(config)(data) == expected).all()


def test_the_cpus_network_agrees_with_timm_in_full_precision(network, monkeypatch):
    module = timm.create_model(f"hf-hub:{SMALL_MODEL}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    images = list(map(photo, NAMES))
    with torch.no_grad():
        features = module.forward_features(torch.stack([transform(opened(i)) for i in images]))
        expected = list(map(tuple, module.forward_head(features).topk(10).indices.tolist()))
    pairs = zip(categories_of(network, images), expected, strict=True)
    assert all(len({*ours} & {*theirs}) >= 9 for ours, theirs in pairs)
    monkeypatch.setenv(PRECISION_VARIABLE, "fp32")
    for exact in (load_network(SMALL_MODEL, "cpu"), PlainNetwork.load(SMALL_MODEL)):
        outputs = exact.classify(images, 10, with_features=True)
        assert categories_in(outputs) == expected
        assert outputs[0].features == pytest.approx(features[0].permute(1, 2, 0).numpy(), abs=0.02)


def test_a_model_that_is_cached_needs_no_torch_and_reports_to_nobody(network):
    script = (
        "import sys; from placegraph.inference.networks.loading import load_network\n"
        f"load_network({SMALL_MODEL!r}, 'cpu'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "openvino" in modules
    assert not {"torch", "openvino_telemetry"} & set(modules)


def test_a_model_folder_is_exported_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("PLACEGRAPH_CACHE_DIR", str(tmp_path / "cache"))
    for name, category in (("test_resnet", 7), ("test_vit", 3)):
        module = timm.create_model(name)  # random weights
        module.get_classifier().bias.data[category] = 100
        timm.models.save_for_hf(module, tmp_path / "model", safe_serialization=True)
        (output,) = load_network(str(tmp_path / "model"), "cpu").classify([photo()], 1, True)
        assert (output.categories, output.features.shape[2]) == ((category,), module.num_features)


def test_real_photos_get_their_class_and_a_bad_one_fails_alone(network):
    cat, bad, espresso = categories_of(
        network, [photo("chelsea.png"), b"?", photo("coffee.png")], 5
    )
    assert 281 <= cat[0] <= 285
    assert 967 in espresso
    assert bad.reason == "corrupt"


def test_imagenet_photos_are_mostly_right(network, shared):
    entries = read_rows(shared / "imagenet" / "index.jsonl")[::5]
    tops = categories_of(
        network, [(shared / "imagenet" / e["image"]).read_bytes() for e in entries], 5
    )
    assert sum(e["class_index"] in top for e, top in zip(entries, tops, strict=True)) >= 45


def test_a_model_may_be_a_folder_but_must_have_imagenets_classes(tmp_path):
    for classes in (1000, 7):
        module = timm.create_model("test_resnet", num_classes=classes)  # random weights
        timm.models.save_for_hf(module, tmp_path / str(classes), safe_serialization=True)
    assert (
        len(
            PlainNetwork.load(model_name(str(tmp_path / "1000")))
            .classify([photo()], 3)[0]
            .categories
        )
        == 3
    )
    with pytest.raises(ModelUnavailable, match="has 7 classes"):
        PlainNetwork.load(str(tmp_path / "7"))


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "timm/legacy_seresnet18"])
def test_a_model_with_no_hub_id_comes_from_timms_registry_once(name, tmp_path, monkeypatch):
    own = name.removeprefix("timm/")
    served = timm.create_model(own)  # random weights
    torch.save(served.state_dict(), tmp_path / "weights.pth")
    entry = timm.models._registry._model_pretrained_cfgs[own]
    assert not entry.hf_hub_id
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        monkeypatch.setattr(entry, "url", f"http://127.0.0.1:{web.server_port}/weights.pth")
        assert timm.get_pretrained_cfg(own).url.startswith("http://127.0.0.1:")
        threading.Thread(target=web.handle_request, daemon=True).start()
        PlainNetwork.load(name)
    assert [path.name for path in (tmp_path / "torch").rglob("*.pth")] == ["weights.pth"]
    assert PlainNetwork.load(name).classify([photo()], 10) == PlainNetwork(served).classify(
        [photo()], 10
    )

    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "empty"))
    with pytest.raises(ModelUnavailable, match=f"weights of {name} cannot be had"):
        PlainNetwork.load(name)


def test_missing_weights_are_an_error_that_names_the_flag(tmp_path):
    with pytest.raises(ModelUnavailable, match=r"weights of .* cannot be had.*--model"):
        load_network(str(tmp_path), "cpu")


def test_a_model_has_one_spelling():
    spellings = ["resnet18.a1_in1k", SMALL_MODEL, f"hf-hub:{SMALL_MODEL}"]
    assert set(map(model_name, spellings)) == {SMALL_MODEL}


def test_without_torch_a_model_is_exported_by_a_borrowed_one(network, tmp_path, monkeypatch):
    monkeypatch.setenv("PLACEGRAPH_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(exporting, "has_torch", lambda: False)
    (ours,), (theirs,) = (
        categories_of(one, [photo()]) for one in (load_network(SMALL_MODEL, "cpu"), network)
    )
    assert len({*ours} & {*theirs}) >= 9
    assert [path.name[:6] for path in tmp_path.iterdir() if path.is_dir()] == ["model-"]
