import numpy as np
import pytest

from learning_capacity.errors import InputError
from learning_capacity.tables.curve_file import read_curve


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "curve.csv").write_text(text, encoding="utf-8")
        return read_curve(tmp_path / "curve.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "n,loss\n500,1.625\n1000,1.375\n2000,1.125\n",
        "\ufeffN;Loss\r\n500;1,625\r\n1000;1,375\r\n2000;1,125",
        "n;loss\n500;1,625\n1.000;1,375\n2.000;1,125\n",
        'n,loss\n500,"1,625"\n1000,"1,375"\n2000,"1,125"\n',
        'n,loss\n500,1.625\n"1,000",1.375\n"2,000",1.125\n',
        "n,loss\n500.000,1.625\n1000.000,1.375\n2000.000,1.125\n",
        "n,loss\n500,1.625\n1k,1.375\n2k,1.125\n",
        "# n loss\n5e2 1.625\n1e3   1.375\n2e3 1.125\n",
        "Exported,today\n\nTrain size,Test loss\n500,1.625\n,\n1000,1.375\n2000,1.125\n",
        "n,size,test_loss,train_loss\n500,64,1.625,0\n1000,64,1.375,0\n2000,64,1.125,0\n",
        ",loss,n,stderr\n0,1.625,500,\n1,1.375,1000,\n2,1.125,2000,\n",
    ],
)
def test_one_curve_written_many_ways(read, text):
    curve = read(text)
    assert list(curve.n) == [500, 1000, 2000]
    assert list(curve.loss) == [1.625, 1.375, 1.125]
    assert (curve.stderr, curve.warnings) == (None, [])


def test_blanks_and_order_are_passed_on(read):
    curve = read("n,loss,SE\n400,0.5,0.01\n100,NA,\n400,0.6,0.02\n")
    np.testing.assert_array_equal(curve.n, [400, 100, 400])
    np.testing.assert_array_equal(curve.loss, [0.5, np.nan, 0.6])
    np.testing.assert_array_equal(curve.stderr, [0.01, np.nan, 0.02])


def long_table(column, labels):
    rows = [f"{label},{n},{9 / n + k}" for k, label in enumerate(labels) for n in (10, 20, 40)]
    return "\n".join([f"{column},n,loss", *rows])


@pytest.mark.parametrize(("column", "labels"), [("model", ["tree", "net"]), ("depth", [2, 8])])
def test_several_curves_are_not_averaged(read, column, labels):
    with pytest.raises(InputError, match=f"several curves: '{column}' takes the values"):
        read(long_table(column, labels))


def test_seeds_are_repeats_of_one_curve(read):
    assert list(read(long_table("seed", [0, 1])).n) == [10, 20, 40] * 2


def test_a_standard_deviation_is_not_taken_for_an_error(read):
    curve = read("n,loss,std\n10,0.9,0.1\n20,0.8,0.1\n")
    assert curve.stderr is None
    assert "'std' was not used" in curve.warnings[0]


def test_a_choice_between_losses_is_named(read):
    curve = read("n,val_loss,test_loss\n10,0.9,0.7\n20,0.8,0.6\n")
    assert list(curve.loss) == [0.7, 0.6]
    assert "'test_loss' was read as loss, not 'val_loss'" in curve.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,los\n10,0.9\n", "Did you mean 'los'"),
        ("n,accuracy\n10,0.9\n", "no column 'loss'"),
        ("n,train_loss\n10,0.9\n", "no column 'loss'"),
        ("epoch,loss\n10,0.9\n", "no column 'n'"),
        ("10,0.9\n20,0.8\n", "Add a header row"),
        ("n,loss\n10,0.9\n20,inf\n", "'inf' on line 3"),
        ("n,loss\n0.1,0.9\n0.2,0.8\n", "'0.1' on line 2, which is not a whole number"),
        ("n,loss\n10,0,9\n20,0,8\n", "Line 2 has 3 cells"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
