"""The document as one HTML page that needs no other file, no script and no network."""

import base64
import io
from pathlib import Path

# One section to a line reads best.
# ruff: noqa: E501
from typing import NamedTuple

from PIL import Image

from ...files import read_json
from ...plots.pages import render
from ..dynamics import claims as dynamics
from ..numbers import Numbers
from ..outputs import DYNAMICS, IMAGE_EXPERIMENTS, PAPER
from ..paper.verdicts import RULES, in_words, verdicts
from .findings import beside_the_authors, grouped, remarks, what_we_ran

_WITH_AUTHORS = {"figure2": IMAGE_EXPERIMENTS, "figure3": ("synthetic",), "figure4": ("widths",)}


class Section(NamedTuple):
    """`output` names a table or figure. The paper's numbers stand with its claims, not here."""

    output: str
    title: str
    text: str


# fmt: off
SECTIONS = [
    Section("readings", "One thing at a time: the split and the estimator", "Each curve's C is read four ways, on the paper's axis. Marks of one colour differ only in the split, and marks of one fill only in the estimator. The sigmoid is fitted to the whole curve, while the chords look at the largest sizes alone. A chord lies between two sizes, so we reach the largest N by extending a line through the last three. Where C is rising, that value is above the last chord in Figure 2. The limits on the sigmoid's parameters are ours, not the paper's. They stop the search where the fit has already become a constant, a power of N or a step, so wider ones would hardly move C."),
    Section("table1", "Table 1: each network at the largest size", "The paper finds that a trained network's capacity is a small share of its weights. Each of its rows stands above ours."),
    Section("figure1", "Figure 1: capacity against weights", "Fully connected networks of one and two hidden layers are trained on MNIST. This sweep has its own, fewer models of FC-1-100, so its values for that network differ from Table 1's within their errors. The paper finds that C falls slightly as they get wider."),
    Section("figure2", "Figure 2: the image models", "The paper finds that the loss falls with N, and that the capacity rises between two plateaus, which it calls freezing. Stars are the authors' values. The authors' LeNet trains well at the printed rate. Ours, which is rebuilt from a short description, does not, so it has a lower rate, and so has the FC-1-100 that it is compared with."),
    Section("memorisation", "CIFAR-10 at the largest size: what the leak adds", "The printed split draws its test fold from the same bootstrap as its training rows. So one model can be scored apart on the test rows that it has seen, and on those that it has not."),
    Section("figure3", "Figure 3: the synthetic data", "A random teacher labels Gaussian inputs, and a larger κ puts their variance into fewer directions. The paper does not say enough to rebuild these runs. Where the data is marked as calibrated, we chose its settings to match the authors' accuracy and U, so it earns no verdict either way."),
    Section("figure4", "Figure 4: double descent", "The paper finds that the loss shows double descent against the number of weights, and simply rises against the capacity. Its abstract says that there is no double descent against C. We judge the evidence that it gives for that, which is the slopes of U on C."),
    Section("figure5", "Figure 5: PAC-Bayes", "The paper compares C with the number of directions that a PAC-Bayes posterior constrains. We certify briefly trained networks, because the bound grows with the distance trained."),
    Section("figure6", "Figure 6: forests and nearest neighbours", "The capacity needs no weights, so the paper measures it for two classifiers that have none. Its figure shows the three tables of two classes. We lack Numerai, so the claims that compare those three get no verdict. Where we have only part of a table, the printed protocol's sizes shrink with it, so that the leak stays what it would be."),
    Section("leak", "In place of Numerai: near coin flips", "Numerai's labels are close to coin flips, and the paper sees a forest's capacity rise sharply there. This simulated table is not Numerai, and gives no verdict. It shows what the printed protocol makes of labels that can hardly be learned. It does not show that the authors' code leaked, or that their forest learned nothing."),
    Section("figure7", "Figure 7: capacity against leaves", "The paper finds that a forest's capacity is a small share of its leaves. That share depends on the number of trees, so only forests as large as the paper's count, at the largest N. The cpu scale has one, on a table that the paper does not plot, and so gives no verdict on the share."),
    Section("figure8", "Figure 8: the two fitted laws", "The paper first fitted a constrained polynomial to U, shown here, and then a sigmoid for C, shown in Figure 2."),
    Section("figure9", "Figure 9: Langevin dynamics", "Markov chains (SGLD, stochastic gradient Langevin dynamics) stand in for training from scratch at each size (SGD). Eq. 17 approximates the log-loss by 1 − p, where p is the probability of the right label. We set that form beside SGD as printed, and the log-loss itself beside SGD without the leak. Its panels are drawn against the training rows, and the claims convert N and C to the nominal axis. The paper gives neither the step nor the prior, so those are ours, and we give no verdict."),
    Section("figure10", "Figure 10: a limit on the leaves", "The paper finds that a forest freezes once each tree may have only so many leaves."),
    Section("overconfidence", "Beyond the paper: overconfidence", "A network that is trained long is very sure of its mistakes. That raises U, and its fading with N counts as capacity. Calibration, which rescales its probabilities, takes that out, and leaves the accuracy nearly as it is."),
]
# fmt: on


def document(numbers: Numbers) -> str:
    folder = numbers.folder.parent
    found = verdicts(numbers)
    tables = {key: beside_the_authors(numbers, *own) for key, own in _WITH_AUTHORS.items()}
    shown = [section.output for section in SECTIONS]
    tables |= {name: PAPER[name].draw(numbers)[0] for name in shown if PAPER[name].is_table}
    second, _, second_note = dynamics.claims(numbers)
    return render(
        __package__,
        "document.html",
        scale=numbers.scale,
        verdicts=found,
        groups=grouped(found),
        runs=what_we_ran(numbers),
        in_words=in_words,
        rules=RULES,
        remarks=remarks(numbers),
        sections=SECTIONS,
        tables=tables,
        recipes={name: _footnote(folder, name) for name in shown},
        outputs=PAPER | DYNAMICS,
        picture=lambda name: _embedded(folder / f"{name}.png"),
        second=second,
        second_note=second_note,
        second_figures=[name for name, output in DYNAMICS.items() if not output.is_table],
    )


def _footnote(folder: Path, name: str) -> str:
    return str(read_json(folder / f"{name}.provenance.json")["footnotes"][name])


def _embedded(png: Path) -> str:
    """As WebP, which is a fraction of the size."""
    with Image.open(png) as image:
        image.convert("RGB").save(buffer := io.BytesIO(), "WEBP", quality=85)
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
