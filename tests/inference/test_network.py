import pytest
import timm
import torch

from placegraph.inference.classifier import DEFAULT_MODEL, SMALL_MODEL, ModelUnavailable, model_name
from placegraph.inference.network import Network
from support.events import read_rows
from support.pictures import NAMES, opened, photo


@pytest.mark.parametrize(("name", "side"), [(DEFAULT_MODEL, 299), ("timm/resnet50.a1_in1k", 224)])
def test_preprocessing_is_timms_own(name, side):
    module = timm.create_model(name.removeprefix("timm/"))  # random weights
    config = timm.data.resolve_data_config(
        timm.get_pretrained_cfg(name.removeprefix("timm/")).to_dict()
    )
    theirs, ours = timm.data.create_transform(**config), Network(module, "cpu")
    for data in map(photo, NAMES):
        assert ours.preprocess(data).shape == (3, side, side)
        assert torch.equal(ours.preprocess(data), theirs(opened(data).convert("RGB")))
    assert len(set(ours.classify([photo()], 10)[0])) == 10


def test_real_photos_get_their_class_and_a_bad_one_fails_alone(network):
    cat, bad, espresso = network.classify([photo("chelsea.png"), b"?", photo("coffee.png")], 5)
    assert 281 <= cat[0] <= 285
    assert 967 in espresso
    assert bad.reason == "corrupt"


def test_imagenet_photos_are_mostly_right(network, shared):
    entries = read_rows(shared / "imagenet" / "index.jsonl")[::5]
    looks = network.classify([(shared / "imagenet" / e["image"]).read_bytes() for e in entries], 5)
    assert sum(e["class_index"] in look for e, look in zip(entries, looks, strict=True)) >= 45


def test_a_model_may_be_a_folder_but_must_have_imagenets_classes(tmp_path):
    for classes in (1000, 7):
        module = timm.create_model("test_resnet", num_classes=classes)  # random weights
        timm.models.save_for_hf(module, tmp_path / str(classes), safe_serialization=True)
    assert len(Network.load(model_name(str(tmp_path / "1000"))).classify([photo()], 3)[0]) == 3
    with pytest.raises(ModelUnavailable, match="has 7 classes"):
        Network.load(str(tmp_path / "7"))


def test_missing_weights_are_an_error_that_names_the_flag(tmp_path):
    with pytest.raises(ModelUnavailable, match=r"weights of .* cannot be had.*--model"):
        Network.load(str(tmp_path))


def test_a_model_has_one_spelling():
    spellings = ["resnet18.a1_in1k", SMALL_MODEL, f"hf-hub:{SMALL_MODEL}"]
    assert set(map(model_name, spellings)) == {SMALL_MODEL}
