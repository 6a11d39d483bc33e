"""The examples of the how-to pages, run as they are written."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

PAGES = Path(__file__).parents[1] / "docs/how-to"
# No word comes twice, so only a pretrained model can know what they mean.
ANIMALS = (
    "dog cat horse cow sheep goat lion tiger bear wolf fox deer rabbit mouse otter zebra camel "
    "monkey panda whale shark eagle owl frog snake lizard turtle crow moose hyena"
)
TOWNS = (
    "Paris London Berlin Madrid Rome Vienna Lisbon Oslo Dublin Prague Athens Tokyo Cairo Sydney "
    "Toronto Boston Chicago Moscow Warsaw Helsinki Seoul Nairobi Lima Bogota Munich Milan Porto "
    "Zurich Geneva Osaka"
)


def page(name):
    return (PAGES / f"{name}.md").read_text(encoding="utf-8")


def commands(name):
    """The JSON of each."""
    for line in re.findall(r"^learning-capacity (.*)", page(name), re.M):
        words = [*shlex.split(line), "--json", "--replicates", "2"]
        yield json.loads(
            subprocess.check_output([sys.executable, "-m", "learning_capacity", *words])
        )


def python(name):
    exec("\n".join(re.findall(r"```python\n(.*?)```", page(name), re.S)), found := {})
    return found


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.mark.slow
def test_the_plan_buys_and_is_checked():
    found = python("plan")
    assert 300 < found["plan"].next_rows <= 1700 and Path("plan.png").exists()
    assert found["check"].n == found["later"].metric().top


@pytest.mark.slow
def test_own_metrics_splits_and_segments():
    found = python("own-evaluation")
    assert found["fixed"].metric().top == len(found["X_train"])
    assert 0 < found["cost"].measured.value < 1 and set(found["segments"]) == {"small", "large"}
    table = pd.DataFrame(found["X"][:, :4]).add_prefix("x").assign(y=found["y"])
    table["region"] = np.resize(["north", "south"], len(table))
    table[:400].to_csv("train.csv", index=False)
    table[400:].to_csv("test.csv", index=False)
    tested, divided = commands("own-evaluation")
    assert tested["rows"] == tested["results"][0]["metric"]["curve"][-1]["n"] == 400
    assert {own["segment"] for own in divided["segments"]["curves"]} == {"north", "south"}


@pytest.mark.skipif(os.environ.get("HF_HUB_OFFLINE") == "1", reason="downloads two small models")
@pytest.mark.slow
def test_texts_and_pictures_with_real_encoders():
    pytest.importorskip("sentence_transformers")
    things = {"animal": ANIMALS, "town": TOWNS}
    rows = [(f"about {word}", intent) for intent in things for word in things[intent].split()]
    pd.DataFrame(rows, columns=["question", "intent"]).to_csv("questions.csv", index=False)
    digits, files = load_digits(), []
    for label, place in product((0, 1), range(30)):
        Path(f"photos/{label}").mkdir(parents=True, exist_ok=True)
        files.append((f"photos/{label}/{place}.png", label))
        pixels = 15 * digits.images[digits.target == label][place]
        Image.fromarray(pixels.astype(np.uint8)).save(files[-1][0])
    pd.DataFrame(files, columns=["file", "label"]).to_csv("photos.csv", index=False)

    def accuracies(found):
        return {r["model"]: r["metric"]["curve"][-1]["value"] for r in found["results"]}

    texts, folder, table = commands("texts-and-pictures")
    assert accuracies(texts)["encoder"] > 0.9 > 0.7 > accuracies(texts)["linear"]
    assert (texts["decision"]["action"], texts["decision"]["model"]) == ("goal met", "encoder")
    assert min(accuracies(folder)[name] for name in ("linear", "encoder")) > 0.9
    assert list(accuracies(table)) == ["linear"] and accuracies(table)["linear"] < 0.3  # the loss


@pytest.mark.slow
def test_the_effective_dimension_of_a_network_is_far_under_its_weights():
    pytest.importorskip("torch")
    values = python("effective-dimension")["table"].set_index("measure")["value"]
    assert values["weights"] == 2474
    assert values.drop("weights").between(20, 500).all()


@pytest.mark.slow
def test_two_rounds_of_labelling_and_a_check():
    variables = python("labelling")
    assert len(variables["labelled"]) == 200 + 50 + 62
    assert "that the model chose were worth" in variables["report"].decision.text
    assert variables["before"].decision.headline.startswith("Check the labels")
    assert "suspects" in variables["after"].decision.text


@pytest.mark.slow
def test_size_against_data():
    variables = python("size-and-data")
    assert variables["plan"].forecast.value == pytest.approx(2.2)
    line = re.search(r"^learning-capacity (.*)", page("size-and-data"), re.M)[1]
    subprocess.run([sys.executable, "-m", "learning_capacity", *shlex.split(line)], check=True)
    assert Path("law/plan.png").exists()


@pytest.mark.slow
@pytest.mark.skipif(os.environ.get("HF_HUB_OFFLINE") == "1", reason="downloads a small model")
def test_a_real_model_is_fine_tuned_through_an_export(monkeypatch):
    pytest.importorskip("transformers")
    words = {"animal": ANIMALS, "town": TOWNS}
    rows = [(f"about {word}", intent) for intent in words for word in words[intent].split()]
    pd.DataFrame(rows, columns=["question", "intent"]).to_csv("questions.csv", index=False)
    line = re.search(r"^learning-capacity (.*)", page("costly-models"), re.M)[1]
    command = [sys.executable, "-m", "learning_capacity", *shlex.split(line), "--trainings", "4"]
    subprocess.run(command, check=True)
    for job in pd.read_csv("jobs/jobs.csv").itertuples():
        files = [f"jobs/{name}" for name in (job.train, job.test, job.out)]
        monkeypatch.setattr(sys, "argv", ["fine_tune.py", *files, str(job.seed)])
        runpy.run_path(str(PAGES.parents[1] / "examples/fine_tune.py"), run_name="__main__")
    (result,) = json.loads(subprocess.check_output([*command, "--json"]))["results"]
    assert result["metric"]["curve"][-1]["value"] > 0.85
