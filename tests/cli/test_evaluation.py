import json
import os
import struct
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from learning_capacity.learners.pretrained import Encoder, NoEncoder
from learning_capacity.store.vectors import vectors_of
from learning_capacity.tables.user_table import load_table

LINEAR = ["--target", "y", "--model", "linear", "--replicates", 2]


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x").round(4)
    return x.assign(y=np.where(x.sum(axis=1) + rng.normal(size=rows) > 0, "yes", "no"))


def pictures(count=25):
    rng = np.random.default_rng(0)
    for label, level in {"dark": 60, "light": 190}.items():
        Path("photos", label).mkdir(parents=True)
        for place in range(count):
            pixels = rng.integers(level - 60, level + 60, (20, 30, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(f"photos/{label}/{place}.png")


@pytest.mark.parametrize("metric", ["recall", "precision", "mcc", "error_rate", "f1_macro"])
@pytest.mark.slow
def test_more_metrics(command, metric):
    table(150).to_csv("t.csv", index=False)
    (found,) = json.loads(command("estimate", "t.csv", *LINEAR, "--metric", metric, "--json").out)[
        "results"
    ]
    value = found["metric"]["curve"][-1]["value"]
    assert 0.5 < (1 - value if metric == "error_rate" else value) < 1


@pytest.mark.slow
def test_a_test_file_is_read_as_the_table_is_and_its_copies_do_not_train(command):
    table(200).to_csv("t.csv", index_label="id")
    test = pd.concat([table(60, 1), table(200)[:20]], ignore_index=True)
    test.rename(columns=str.upper).iloc[:, ::-1].to_csv("test.csv", index_label="ID", sep="\t")
    found = json.loads(command("estimate", "t.csv", *LINEAR, "--test", "test.csv", "--json").out)
    assert (found["rows"], found["results"][0]["curve"][-1]["n"]) == (200, 180)
    assert "20 training rows are copies of held-out rows" in found["guards"][-1]
    test.drop(columns="x1").to_csv("test.csv", index_label="id")
    assert (
        "In the test file: The column 'x1'"
        in command("estimate", "t.csv", *LINEAR, "--test", "test.csv").err
    )
    test.assign(x1=["oops", *test["x1"][1:]]).to_csv("test.csv", index_label="id")
    assert (
        "line 2 of the test file" in command("estimate", "t.csv", *LINEAR, "--test", "test.csv").err
    )


def test_a_test_file_whose_numbers_are_written_otherwise_is_refused(command):
    table(100).to_csv("t.csv", index=False)
    table(100, 1).assign(x1=lambda own: own["x1"].astype(str) + " kg").to_csv(
        "test.csv", index=False
    )
    assert "Write both alike" in command("estimate", "t.csv", *LINEAR, "--test", "test.csv").err


def test_segments_are_text_in_every_output(command):
    table(200).assign(shop=["=1+1", "<b>$x"] * 100).to_csv("t.csv", index=False)
    run = command("estimate", "t.csv", *LINEAR, "--by", "shop")
    assert "<b>$x" in run.out and "present mix" in run.out
    assert set(pd.read_csv("capacity-report/segments.csv")["segment"]) == {"'=1+1", "<b>$x"}
    assert "<b>" not in Path("capacity-report/report.html").read_text()


@pytest.mark.slow
def test_a_model_that_has_clearly_lost_gets_few_replicates(command):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(250, 4))).add_prefix("x")
    x.assign(y=x.sum(axis=1) + rng.normal(size=250) / 10).to_csv("t.csv", index=False)
    run = command("estimate", "t.csv", "--target", "y", "--max-rows", 64)
    cells = pd.read_csv("capacity-report/cells.csv").drop_duplicates(["model", "bootstrap", "fold"])
    assert cells.value_counts("model")[["linear", "boosting"]].tolist() == [10, 2]
    assert "the best model, linear," in run.out


def test_a_folder_of_pictures_names_what_it_cannot_read(command):
    pictures()
    Path("photos/dark/3.png").write_bytes(Path("photos/dark/3.png").read_bytes()[:200])
    Path("photos/dark/.DS_Store").write_text("hidden")
    Path("photos/light/notes.docx").write_text("other")
    found = json.loads(
        command("estimate", "photos", "--embed", "none", "--metric", "accuracy", "--json").out
    )
    assert found["rows"] == 49 and found["results"][0]["metric"]["curve"][-1]["value"] == 1
    assert "notes.docx" in found["warnings"][0] and "photos/dark/3.png" in found["warnings"][1]


@pytest.mark.parametrize("side", [8000, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(command, side):
    pictures()
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    content = Path("photos/dark/0.png").read_bytes()
    Path("photos/dark/0.png").write_bytes(
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    )
    run = command("estimate", "photos")
    assert run.status == 2 and "photos/dark/0.png has over 50,000,000 pixels" in run.err


def test_pictures_as_people_save_them_give_the_same_pixels(command):
    pictures()
    upright = np.repeat(np.arange(0, 240, 12, dtype=np.uint8)[:, None], 30, axis=1)
    Image.fromarray(upright).save("photos/dark/0.png")
    Image.fromarray(upright.astype(np.uint16) * 257).save("photos/dark/1.png")
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save("photos/dark/10.png", exif=exif)
    Image.fromarray(np.dstack([0 * upright, 255 - upright])).save("photos/dark/11.png")
    pixels = load_table(Path("photos"), None).features[:4].to_numpy()
    np.testing.assert_allclose(pixels, pixels[[0] * 4], atol=0.005)


def test_a_column_of_paths_is_no_feature_and_equal_pictures_are_copies(command):
    pictures()
    files = [
        str(path.relative_to("photos")).replace("/", "\\") for path in Path("photos").glob("*/*")
    ]
    labels = np.random.default_rng(0).choice(["a", "b"], 50)
    pd.DataFrame({"file": 2 * files, "y": [*labels, *labels]}).to_csv("photos/t.csv", index=False)
    found = json.loads(command("estimate", "photos/t.csv", *LINEAR, "--json").out)
    assert "50 rows (50%) are copies" in found["guards"][0]


def test_each_row_is_encoded_once(tmp_path):
    asked = []

    def encode(items):
        asked.extend(items)
        return np.array([[len(item), 1] for item in items], np.float32)

    for words in (["a", "bb"], ["bb", "ccc", "a"]):
        found = vectors_of({word: word for word in words}, encode, tmp_path, lambda *_: None)
    assert asked == ["a", "bb", "ccc"] and found["bb"].tolist() == [2, 1]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:50])
    assert vectors_of({"a": "a"}, encode, tmp_path, lambda *_: None)["a"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "files",
    [
        {
            "config.json": {
                "model_type": "own",
                "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"},
            }
        },
        {"config.json": {}, "modules.json": [{"idx": 0, "name": "0", "path": "", "type": "own.M"}]},
    ],
)
@pytest.mark.slow
def test_a_models_own_code_is_never_run(tmp_path, files):
    pytest.importorskip("sentence_transformers")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "model.safetensors").touch()
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(NoEncoder):
        Encoder.fetched(str(tmp_path), print).encode(["a text"])
    assert not (tmp_path / "ran").exists()


class NoSuchModel(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET


@pytest.mark.parametrize("lack", ["[embed]", "could not be downloaded"])
@pytest.mark.slow
def test_without_the_extra_or_the_hub_the_rest_goes_on(command, lack):
    pictures()
    hide = "sys.modules['timm'] = None" if lack == "[embed]" else pytest.importorskip("timm") and ""
    script = f"import sys\n{hide}\nfrom learning_capacity.cli import main\nmain()"
    with HTTPServer(("127.0.0.1", 0), NoSuchModel) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": "empty"}
        words = ["estimate", "photos", "--json", "--replicates", "2"]
        out = subprocess.check_output(
            [sys.executable, "-c", script, *words], env=os.environ | variables
        )
        hub.shutdown()
    found = json.loads(out)
    assert [own["model"] for own in found["results"]] == ["linear"] and lack in found["warnings"][
        -1
    ]


@pytest.mark.slow
def test_neither_a_report_nor_a_split_is_a_class(command):
    pictures()
    for _ in range(2):
        run = command(
            "estimate", "photos", "--embed", "none", "--out", "photos/r", "--replicates", 2
        )
    assert "photos: 50 rows" in run.out
    Path("data").mkdir()
    Path("photos").rename("data/train")
    assert "are splits, not classes" in command("estimate", "data").err


def test_segments_that_are_all_too_small_cost_no_report(command):
    table(200).assign(shop=[f"s{row // 4}" for row in range(200)]).to_csv("t.csv", index=False)
    run = command("estimate", "t.csv", *LINEAR, "--by", "shop", "--drop", "shop")
    assert run.status == 0 and "Every segment has under 10" in run.err
