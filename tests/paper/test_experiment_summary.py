"""The page that any experiment gets."""

from paper.made_up import changed, curve, named, numbers_of

from learning_capacity.studies.experiment import experiment_summary


def test_learners_and_data_sets_with_one_label_are_told_apart_by_their_names():
    net = named("net", curve(800))
    curves = [
        changed(net, learner="fast", dataset="old"),
        changed(net, learner="slow", dataset="new"),
        named("other", curve(800)),
    ]
    lines = experiment_summary(numbers_of(*curves), "mnist").replace("\\", "").splitlines()
    assert [line for line in lines if line.startswith("## ")] == [
        "## net (fast) on net (old), halving",
        "## net (slow) on net (new), halving",
        "## other on other, halving",
    ]
