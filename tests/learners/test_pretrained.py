"""An encoder gives its library's own vectors, and they are stored soundly."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from learning_capacity.advisor.embedding import Embedding
from learning_capacity.advisor.listener import Listener
from learning_capacity.learners import pretrained
from learning_capacity.learners.pretrained import Encoder, NoEncoder
from learning_capacity.store.vectors import vectors_of
from learning_capacity.tables.user_table import load_table

SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
SMALL |= {"num_attention_heads": 2}
VISION = SMALL | {"image_size": 32, "patch_size": 8}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", ":", "good", "bad", "day"]


@pytest.fixture
def hf():
    pytest.importorskip("sentence_transformers")
    return pytest.importorskip("transformers")


def unit(vectors):
    vectors = np.asarray(vectors.detach() if hasattr(vectors, "detach") else vectors)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["swin", "clip", "siglip", "half", "classifier"])
def test_each_family_gives_its_own_vector_for_an_image(hf, tmp_path, family):
    model = {
        "swin": lambda: hf.SwinModel(
            hf.SwinConfig(image_size=32, embed_dim=8, depths=[1], num_heads=[1], window_size=4)
        ),
        "clip": lambda: hf.CLIPModel(hf.CLIPConfig(text_config=SMALL, vision_config=VISION)),
        "siglip": lambda: hf.SiglipModel(hf.SiglipConfig(text_config=SMALL, vision_config=VISION)),
        "half": lambda: hf.ViTModel(hf.ViTConfig(**VISION)).bfloat16(),
        "classifier": lambda: hf.ViTForImageClassification(hf.ViTConfig(**VISION)),
    }[family]()
    processor = hf.ViTImageProcessor(size={"height": 32, "width": 32})
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    image = Image.fromarray(np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8))
    image.save(tmp_path / "image.png")

    pixels = processor([image], return_tensors="pt")
    model = model.float().eval()
    if family == "classifier":  # it has no pooler, and its head reads the first token
        expected = model.vit(**pixels).last_hidden_state[:, 0]
    else:
        expected = getattr(model, "get_image_features", model)(**pixels).pooler_output
    found = Encoder.fetched(str(tmp_path / "model"), print).encode([str(tmp_path / "image.png")])
    np.testing.assert_allclose(found, unit(expected), atol=1e-5)


def save_text_model(hf, folder):
    config = hf.BertConfig(vocab_size=len(WORDS), max_position_embeddings=16, **SMALL)
    hf.BertModel(config).save_pretrained(folder)
    hf.BertTokenizer({word: code for code, word in enumerate(WORDS)}).save_pretrained(folder)
    return str(folder)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "prefix"), [("e5-small-v2", "query: "), ("bert", "")])
def test_only_e5_gets_its_prefix(hf, tmp_path, name, prefix):
    from sentence_transformers import SentenceTransformer

    folder = save_text_model(hf, tmp_path / name)
    expected = SentenceTransformer(folder).encode([f"{prefix}good day"])
    found = Encoder.fetched(folder, print).encode(["good day"])
    np.testing.assert_allclose(found, unit(expected), atol=1e-6)


@pytest.mark.slow
def test_the_summary_says_what_the_encoder_cannot_read_or_cuts_short(hf, tmp_path):
    texts = [f"อาหาร {k}" for k in range(10)] + ["good day " * (9 + k) for k in range(20)]
    texts += ["bad " * k + "day" for k in range(1, 11)]
    table = load_table(pd.DataFrame({"text": texts, "y": ["a", "b"] * 20}), "y", independent=True)
    folder = save_text_model(hf, tmp_path / "bert")
    _, description = Embedding(table, folder, tmp_path / "vectors", Listener()).features()
    assert "cannot read 25% of the texts and cuts 50% of the texts short" in description


def test_a_model_without_its_tokenizer_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "_REQUIRED_MODULES", ())
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(NoEncoder, match="has no tokenizer"):
        Encoder.fetched(str(tmp_path), print)


def test_the_key_of_the_vectors_holds_our_decoding_and_pooling(tmp_path, monkeypatch):
    encoder = Encoder("model", tmp_path)
    keys = {encoder.identity, replace(encoder, value_range=(0, 4095)).identity}
    keys.add(replace(encoder, name="e5-base").identity)
    monkeypatch.setattr(pretrained, "_REVISION", 0)
    assert len(keys | {encoder.identity}) == 4


def test_whichever_byte_of_a_vector_file_is_damaged_the_vectors_are_right(tmp_path):
    def vectors():
        def encode(items):
            return np.array([[len(item), 1] for item in items], np.float32)

        found = vectors_of({"a": "a", "bb": "bb"}, encode, tmp_path, lambda *_: None)
        return {key: vector.tolist() for key, vector in found.items()}

    expected = vectors()
    (path,) = tmp_path.iterdir()
    sound = path.read_bytes()
    for position in range(0, len(sound), 5):
        damaged = bytearray(sound)
        damaged[position] ^= 0x80
        path.write_bytes(damaged)
        assert vectors() == expected == {"a": [1, 1], "bb": [2, 1]}
