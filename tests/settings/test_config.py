import copy

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from learning_capacity.errors import InputError
from learning_capacity.workflow.config.load import load_config
from learning_capacity.workflow.config.study import Study


@pytest.fixture
def study(tmp_path):
    def build(text="", scale=None):
        (tmp_path / "mine.yaml").write_text(text)
        return Study(load_config(tmp_path / "mine.yaml", scale))

    return build


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("devise: cpu", "unknown key 'devise'. Did you mean 'device'?"),
        ("scale: cpus", "no scale 'cpus'. Did you mean 'cpu'?"),
        ("targets: [figure11]", "no target 'figure11'. Did you mean 'figure1'?"),
        ("learners: {lenet: {epoch: 3}}", "learners.lenet: unknown key 'epoch'.*'epochs'"),
        ("learners: {x: {kind: forrest}}", "learners.x: .*'forrest'. Did you mean 'forest'?"),
        ("learners: {x: {trees: 3}}", "the key 'kind' is missing"),
        ("learners: {lenet: {lr: -1}}", "learners.lenet.lr: .*greater than 0, not -1"),
        ("learners: {'a b': {kind: knn}}", "'a b' is not a name"),
        ("learners: [knn]", "learners must hold `name: settings` entries"),
        ("experiments: {x: {dataset: mnsit, learner: knn}}", "no dataset 'mnsit'.*'mnist'"),
        ("experiments: {x: {dataset: wine}}", "experiments.x.learner: this key is missing"),
        ("experiments: {table1: {dataset: wine, learner: knn}}", "the name is taken"),
        ("experiments: {knn: {override: {trees: 5}}}", "knn.override: unknown key 'trees'"),
        ("experiments: {knn: {paper: {sizes: [5, 50, 100]}}}", "5 cannot be cut into 5 folds"),
        ("experiments: {knn: {paper: {sizes: [50, 50, 99]}}}", "listed twice"),
        ("experiments: {knn: {paper: {sizes: [50, 99, 9000]}}}", "9,000 is more than the 569 rows"),
        (
            "datasets: {u: {source: table, path: u.csv, target: y, order: day}}\n"
            "experiments: {x: {dataset: u, learner: knn, threshold: 0.01}}",
            "experiments.x: in time order.*takes no threshold",
        ),
        ("seed: 1\nseed: 2", "'seed' is repeated on line 2"),
        ("user_experiments: [knn]", "unknown key 'user_experiments'"),
        ("targets: [all]", "no target 'all'"),
        ("seed: [", "not valid YAML"),
        ("- seed", "must hold `key: value` settings"),
    ],
)
def test_a_bad_config_gets_one_line_with_the_cause(study, text, message):
    with pytest.raises(InputError, match=message) as caught:
        study(text)
    assert "\n" not in str(caught.value)


@pytest.mark.slow
def test_later_layers_win(study):
    def epochs(text, scale):
        return study(text, scale).settings.learner("lenet", "mnist").epochs

    own = {"experiments": {"mnist": {"override": {"epochs": 3}}}}
    per_scale = {"scales": {"cpu": {"experiments": {"mnist": {"override": {"epochs": 4}}}}}}
    assert [epochs("", "paper"), epochs("", "quick")] == [200, 8]
    assert epochs(yaml.safe_dump(own), "cpu") == 3
    assert [epochs(yaml.safe_dump(own | per_scale), s) for s in ("cpu", "paper")] == [4, 3]


def test_a_file_with_its_own_experiments_runs_those_alone(study):
    found = study("experiments: {mine: {dataset: wine, learner: knn}}")
    assert found.expand(["all"]) == ["mine"]
    assert [job.name for job in found.training_behind(["all"])] == ["mine/wine/knn/halving/1of1"]
    assert found.analyses_behind(["all"]) == []


def test_null_removes_an_entry_and_another_kind_replaces_one(study):
    found = study("experiments: {knn: null}\nlearners: {knn: {kind: forest, trees: 3}}")
    assert "knn" not in found.settings.experiments
    assert found.settings.learners["knn"].trees == 3


def test_the_paper_scale_is_the_papers_set_up(study):
    settings = study(scale="paper").settings
    for name in ("mnist-printed", "cifar10", "synthetic", "widths", "forests", "knn"):
        paper = settings.experiments[name].options["paper"]
        assert (len(paper.sizes), paper.bootstraps, paper.folds, paper.seeds) == (14, 4, 5, 5)
    network = settings.learner("fc-1-100", "mnist-printed")
    assert (network.epochs, network.lr, network.batch_size) == (200, 0.5, 64)
    assert settings.learner("forest", "forests").trees == 1000
    assert len(settings.experiments["forests"].dataset) == 6


def test_the_quick_scale_needs_no_download_and_few_torch_jobs(study):
    quick = study()
    jobs = [*quick.training_behind(["all"]), *quick.analyses_behind(["all"])]
    sources = {quick.settings.datasets[job.dataset].source for job in jobs if job.dataset}
    assert sources == {"teacher", "bundled"}
    assert sum(job.uses_torch for job in jobs) <= 25


def test_a_users_experiment_and_learner_may_take_the_papers_names(study):
    found = study(
        "learners: {forest: {kind: model, model: forest}}\n"
        "experiments: {forests: {dataset: wine, learner: forest}}"
    )
    (job,) = found.training_behind(["all"])
    assert (job.name, job.shares[0].curve.kind.kind) == (
        "forests/wine/forest/halving/1of1",
        "model",
    )


_VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 3, 0.5, 1e300, 10**30, float("nan"), "", "knn", "wine", "a b", "{x}"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "name", "sizes", 1, None]), inner, max_size=2)
    ),
    max_leaves=4,
)
_SOUND = {
    "seed": 1,
    "targets": ["mine"],
    "slurm": {"cpus": 2},
    "datasets": {
        "t": {"source": "teacher", "kappa": 1, "rows": 400},
        "u": {"source": "table", "path": "u.csv", "target": "y", "order": "day"},
    },
    "learners": {
        "net": {"kind": "fc", "hidden": [8], "epochs": 2},
        "r": {"kind": "command", "command": ("fit {train} {test} {out}")},
    },
    "experiments": {
        "mine": {
            **{
                "dataset": "t",
                "learner": ["net"],
                "protocols": ["paper", "halving"],
                "metric": "f1",
                "goal": 0.9,
            },
            **{
                "override": {"lr": 0.1},
                "paper": {"sizes": [50, 100, 200], "seeds": 1},
                "halving": {"max_rows": 200},
            },
        },
        "later": {"dataset": "u", "learner": "r", "forward": {"windows": 5}},
    },
    "sgld": {"fc": {"chains": 2, "largest": 500}},
    "dynamics": {"link": {"widths": [4], "training": {"steps": 5}}},
    "scales": {"quick": {"seed": 2}},
}


@settings(
    derandomize=True,
    deadline=None,
    max_examples=120,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
@pytest.mark.slow
def test_a_damaged_config_is_read_or_refused_in_one_line(study, data):
    config = place = copy.deepcopy(_SOUND)
    while True:
        key = data.draw(
            st.sampled_from(list(place) if isinstance(place, dict) else range(len(place)))
        )
        if not isinstance(place[key], dict | list) or data.draw(st.integers(0, 4)) == 0:
            break
        place = place[key]
    place[key] = data.draw(_VALUES)
    text = yaml.safe_dump(config, sort_keys=False)
    if data.draw(st.integers(0, 4)) == 0:
        at = data.draw(st.integers(0, len(text)))
        text = (
            text[:at]
            + data.draw(st.sampled_from(["\t", "*a", "!!x ", ": ", "\x00", "\n", "'"]))
            + text[at:]
        )
    try:
        found = study(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(job.seconds >= 0 for job in found.jobs_behind(["all"]))


def test_the_undamaged_config_is_read_and_an_ordered_table_is_tested_forward(study):
    jobs = study(yaml.safe_dump(_SOUND)).training_behind(["later"])
    assert [job.name for job in jobs] == ["later/u/r/forward/1of1"]


@pytest.mark.parametrize(
    "text",
    [
        "seed: " + "[" * 5000 + "]" * 5000,
        "seed: &a [*a]",
        "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
    ],
    ids=["nested", "holds itself", "doubles"],
)
def test_yaml_past_the_limits_is_refused(study, text):
    with pytest.raises(InputError, match=r"mine\.yaml"):
        study(text)


def test_defaults_fill_the_entries_beside_them_and_no_others(tmp_path):
    (file := tmp_path / "mine.yaml").write_text(
        "defaults: {experiments: {dataset: wine, halving: {replicates: 3, min_rows: 20}}}\n"
        "experiments: {a: {learner: knn}, b: {learner: forest, halving: {replicates: 4}}}\n"
    )
    config, shipped = load_config(file), load_config()
    a, b = (config.experiments[name] for name in config.targets)
    assert (a.dataset, a.protocols, a.options["halving"].replicates) == (["wine"], None, 3)
    assert (b.options["halving"].replicates, b.options["halving"].min_rows) == (4, 20)
    assert config.experiments["knn"] == shipped.experiments["knn"]
    file.write_text("defaults: {experiment: {}}")
    with pytest.raises(InputError, match="'experiments'"):
        load_config(file)
