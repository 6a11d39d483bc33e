"""The figure and the page that any experiment gets."""

from paper.made_up import curves, numbers_of, power, with_setup

from learning_capacity.studies.experiment import experiment_figure, experiment_summary


def leak_free(learner="net"):
    return curves("mine", "data", learner, power(800))[1:]


def summary_of(made):
    numbers = numbers_of(made).as_measured()
    footnote = experiment_figure(numbers, "mine").footnote
    return experiment_summary(numbers, "mine", footnote).replace("\\", "")


def test_learners_and_datasets_with_one_label_are_told_apart_by_their_names():
    made = with_setup(leak_free(), learner="fast", dataset="old")
    made += with_setup(leak_free(), learner="slow", dataset="new")
    made += with_setup(leak_free("other"), data_label="more")
    assert [line for line in summary_of(made).splitlines() if line.startswith("## ")] == [
        "## net (fast) on data (old), halving",
        "## net (slow) on data (new), halving",
        "## other on more, halving",
    ]


def test_a_curve_without_the_leak_speaks_of_neither_the_papers_fit_nor_its_files():
    summary = summary_of(leak_free())
    assert "The line of C is read off them" in summary
    assert "paper" not in summary and "readings" not in summary


def test_the_table_has_the_weights_and_the_capacity_over_them():
    # Against the training rows, C is four fifths of the 800 on the paper's axis.
    last_row = [line for line in summary_of(leak_free()).splitlines() if "| 40,000 |" in line]
    assert "| 640 (640 to 640) | 80,000 | 0.8% (0.8% to 0.8%) |" in last_row[0]
