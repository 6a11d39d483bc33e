import numpy as np
import pandas as pd
import pytest

from learning_capacity.errors import InputError
from learning_capacity.tables.curve_file import MAX_ROWS, read_curves


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "curve.csv").write_text(text, encoding="utf-8")
        (curve,) = read_curves(tmp_path / "curve.csv", metric="log_loss")
        return curve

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
def test_several_curves_are_not_averaged(tmp_path, column, labels):
    (tmp_path / "curve.csv").write_text(long_table(column, labels))
    curves = read_curves(tmp_path / "curve.csv")
    assert [curve.loss[0] for curve in curves] == [0.9, 1.9]


def test_seeds_are_repeats_of_one_curve(read):
    assert list(read(long_table("seed", [0, 1])).n) == [10, 20, 40] * 2


def test_a_standard_deviation_is_not_taken_for_an_error(read):
    curve = read("n,loss,std\n10,0.9,0.1\n20,0.8,0.1\n")
    assert curve.stderr is None
    assert "'std' was not used" in curve.notes[-1]


def test_a_choice_between_losses_is_named(read):
    curve = read("n,val_loss,test_loss\n10,0.9,0.7\n20,0.8,0.6\n")
    assert list(curve.loss) == [0.7, 0.6]
    assert "'test_loss' was read, not 'val_loss'" in curve.notes[-1]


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


@pytest.fixture
def curves(tmp_path):
    def curves(text, **options):
        (tmp_path / "curves.csv").write_text(text, encoding="utf-8")
        return read_curves(tmp_path / "curves.csv", **options)

    return curves


@pytest.mark.parametrize(
    ("header", "options", "metric"),
    [
        ("loss,val_loss", {}, "log_loss"),
        ("loss,eval_loss", {}, "log_loss"),
        ("train/loss,val/loss", {}, "log_loss"),
        ("train_loss_epoch,val_loss_epoch", {}, "log_loss"),
        ("Loss/train,Loss/validation", {}, "log_loss"),
        ("nll,valid_loss", {}, "log_loss"),
        ("value_loss,loss", {}, "log_loss"),
        ("train_loss,loss", {}, "log_loss"),
        ("val_accuracy,val_loss", {}, "log_loss"),
        ("loss,val_accuracy", {}, "accuracy"),
        ("accuracy,val_accuracy", {}, "accuracy"),
        ("val_loss,test_acc", {"metric": "accuracy"}, "accuracy"),
        ("train_auc,AUC", {}, "roc_auc"),
        ("mean_train_score,mean_test_score", {"metric": "f1"}, "f1"),
        ("score,r2", {"metric": "r2"}, "r2"),
        ("seconds,val_mean_absolute_error", {}, "mae"),
        ("seconds,test_average_precision", {}, "average_precision"),
        ("loss,test_rmse", {"value": "Test RMSE"}, "rmse"),
        ("seconds,error", {}, "error_rate"),
        ("train_error,test_error", {}, "error_rate"),
        ("loss,val_top1_err", {}, "error_rate"),
        ("stderr,error_rate", {}, "error_rate"),
        ("error,accuracy", {}, "accuracy"),
        ("error,loss", {}, "log_loss"),
        ("test_error,test_accuracy", {}, "accuracy"),
        ("seconds,test_error", {"metric": "rmse"}, "rmse"),
        ("loss,val_dice", {"value": "val_dice", "metric": "accuracy"}, "accuracy"),
        ("seconds,val_loss", {"value": "val_loss", "metric": "mae"}, "mae"),
        ("metrics.loss,metrics.val_loss", {}, "log_loss"),
        ("config.loss,summary.loss", {}, "log_loss"),
        ("summary.train/loss,summary.eval/loss", {}, "log_loss"),
        ("run-1 - val/loss__MIN,run-1 - val/loss", {}, "log_loss"),
        ("Train set - loss,Test set - loss", {}, "log_loss"),
        ("loss,mine", {"value": "mine", "metric": "brier"}, "brier"),
    ],
)
def test_the_held_out_column_and_its_metric(curves, header, options, metric):
    (curve,) = curves(f"n,{header}\n10,0.1,0.5\n20,0.1,0.25\n", **options)
    assert (curve.name, curve.metric, list(curve.loss)) == ("curve", metric, [0.5, 0.25])


def test_rows_of_training_losses_are_not_averaged_in(curves):
    (curve,) = curves(long_table("split", ["train", "val"]))
    assert list(curve.loss) == [1.9, 1.45, 1.225]
    assert curve.notes[-1] == "Only the rows whose 'split' is 'val' were read."


@pytest.mark.parametrize(
    ("header", "options", "stderr"),
    [
        ("loss,val_loss,loss_se,val_loss_se", {}, 0.4),
        ("loss,val_loss,loss_se,seconds", {}, None),
        ("train_loss,loss,train_loss_se,test_loss_se", {}, 0.4),
        ("loss,accuracy,stderr,seconds", {"metric": "accuracy"}, None),
        ("loss,accuracy,stderr,acc_sem", {"metric": "accuracy"}, 0.4),
    ],
)
def test_the_error_is_that_of_the_value(curves, header, options, stderr):
    (curve,) = curves(f"n,{header}\n10,0.1,0.2,0.3,0.4\n", **options)
    assert (None if curve.stderr is None else curve.stderr[0]) == stderr


def test_one_column_splits_the_curves(curves):
    tree, net = curves(long_table("model", ["tree", "net"]).replace("n,", "m,"), n="M")
    assert (tree.name, list(tree.n), list(tree.loss)) == ("tree", [10, 20, 40], [0.9, 0.45, 0.225])
    assert (net.name, list(net.loss)) == ("net", [1.9, 1.45, 1.225])


def test_repeated_results_do_not_split_curves_but_named_losses_do(curves):
    assert len(curves(long_table("train_loss", [0, 0.1]))) == 1
    assert len(curves(long_table("train_loss", ["hinge", "focal"]))) == 2


def test_by_settles_a_choice_of_columns(curves):
    text = long_table("model,depth", ["tree,8", "net,2"])
    with pytest.raises(InputError, match=r"'model' takes .* 'depth' takes .* --by"):
        curves(text)
    assert [curve.name for curve in curves(text, by="Depth")] == ["8", "2"]


@pytest.mark.parametrize(
    ("rows", "noted"),
    [("10;50%;1%\n20;87,5 %;2%", 0), ("10;50;1\n20;87,5;2", 2), ("10;50%;1\n20;87.5%;2", 1)],
)
def test_percentages_become_shares(curves, rows, noted):
    (curve,) = curves("n;accuracy;se\n" + rows)
    assert (list(curve.loss), list(curve.stderr)) == ([0.5, 0.875], [0.01, 0.02])
    assert sum("percentage" in note for note in curve.notes) == noted


def test_scikit_learns_negated_scores(curves):
    (curve,) = curves("n,mean_test_score\n10,-3\n20,-2\n", metric="rmse")
    assert list(curve.loss) == [3, 2]
    assert "minus the rmse" in curve.notes[-1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("n,loss,val_total_loss\n10,1,2", {}, "training rows, since 'val_total_loss'"),
        ("n,loss,val_acc\n10,1,1", {"metric": "log_loss"}, "training rows, since 'val_acc'"),
        (long_table("split", ["train", "oob"]), {}, "marks rows as training"),
        ("n,auc,f1\n10,1,1", {}, "several metrics"),
        ("n,score\n10,1", {}, "'score' gives no known metric"),
        ("n,dice\n10,1", {}, "--value dice .* --metric accuracy if higher"),
        ("n,wer\n10,1", {"value": "wer"}, "direction: --metric mae if lower"),
        ("n,mine\n10,1", {"value": "mine"}, "--metric accuracy .* or --metric mae"),
        ("n,mIoU\n10,1", {"value": "miou", "metric": "log_loss"}, "higher is better for 'mIoU'"),
        ("n,test_error\n10,1", {"value": "test_error", "metric": "accuracy"}, "error_rate"),
        ("n,accuracy\n10,1", {"value": "accuracy", "metric": "log_loss"}, "--metric accuracy"),
        ("n,mae\n10,1", {"value": "mae", "metric": "rmse"}, "names mae, not rmse"),
        ("n,error\n10,23.5", {}, "'23.5' on line 2.* --metric error_rate, rmse or mae"),
        ("n,dice,error\n10,0.5,0.02\n20,0.6,0.01", {}, "error bar of 'dice'"),
        ("n,test_err\n10,0.2\n20,15", {}, "mix shares"),
        ("n,train_loss\n10,1", {"value": "train_loss"}, "training rows"),
        ("n,loss,val_loss\n10,1,2", {"value": "loss"}, "training rows"),
        ("n,dice,val_dice\n10,1,1", {"value": "dice", "metric": "f1"}, "training rows"),
        ("n,dice,val_dice\n10,1,1", {}, "--value val_dice"),
        ("n,score\n1,0.5\n2,0.6\n4,0.7", {"metric": "log_loss"}, "rises with every size"),
        ("n,acc,val_loss\n10,1,2", {"metric": "accuracy"}, "training rows"),
        ("n,a - val/loss,b - val/loss\n10,1,2", {}, "a column for each run"),
        ("Step,a - val/loss\n10,1", {}, "--n to name the column of training sizes, or add one"),
        ("n,step,loss\n10,1,3\n10,2,2\n10,1,3", {}, "'step' repeats.* named 'run'"),
        ("n,step,loss\n10,1,3\n10,final,2", {}, "'final' on line 3"),
        (long_table("key", ["val_loss", "val_acc"]), {}, "higher is better for 'val_acc'"),
        ("n,loss\n10,1", {"metric": "f1"}, "no column 'f1'"),
        ("n,loss\n10,1", {"by": "n"}, "a column each"),
        ("n,acc\n10,0.9\n20,92", {}, "mix shares .*line 2.* percentages .*line 3"),
        ("n,acc\n10,90\n20,920", {}, "'920' on line 3"),
        (long_table("model", ["a", "b", ""]), {}, "'model' is blank on line 8"),
        (long_table("a,b", ["p,1", "p,2", "q,1"]), {"by": "a"}, "for one 'a': 'b' takes"),
    ],
)
def test_what_cannot_be_settled_is_refused(curves, text, options, message):
    with pytest.raises(InputError, match=message):
        curves(text, **options)


@pytest.mark.parametrize(
    ("name", "values", "options", "expected"),
    [
        ("test_error", (12, 4, 0.9), {}, [0.12, 0.04, 0.009]),
        ("Error (%)", (0.9, 0.5, 0.4), {}, [0.009, 0.005, 0.004]),
        ("error", ("12%", "4%", "2%"), {}, [0.12, 0.04, 0.02]),
        ("error", (12, 4, 2), {"metric": "error_rate"}, [0.12, 0.04, 0.02]),
    ],
)
def test_error_rates_in_percent(curves, name, values, options, expected):
    (curve,) = curves("n,{}\n10,{}\n20,{}\n40,{}".format(name, *values), **options)
    assert (curve.metric, list(curve.loss)) == ("error_rate", pytest.approx(expected))


def training_log():
    """Two models and two seeds, each with its own steps. The last loss of a run is 100 / n."""
    return pd.DataFrame(
        {
            "model": model,
            "seed": seed,
            "train_size": n,
            "step": epoch * n // batch,
            "lr": 0.1 if epoch < 3 else 0.01,
            "val_loss": 100 / n + (4 + seed - epoch) + (model == "large"),
        }
        for model, batch in (("small", 10), ("large", 25))
        for seed in (0, 1)
        for n in (100, 200, 400)
        for epoch in range(1, 5 + seed)
    )


@pytest.mark.parametrize("step", ["step", "epoch", "iteration", "_step", "train/global_step"])
def test_the_last_checkpoint_of_each_run_is_read(curves, step):
    log = training_log().sample(frac=1, random_state=0).rename(columns={"step": step})
    found = {curve.name: curve for curve in curves(log.to_csv(index=False))}
    for name, offset in (("small", 0), ("large", 1)):
        points = sorted(zip(found[name].n, found[name].loss, strict=True))
        assert points == sorted([(n, 100 / n + offset) for n in (100, 200, 400)] * 2)
    assert f"Of each run, only the last {step!r} was read." in found["small"].notes


def test_rows_of_a_log_that_score_only_training_are_no_checkpoints(curves):
    (curve,) = curves("n,step,loss,eval_loss\n10,1,,3\n10,2,,2\n10,3,1,\n20,4,,1\n20,5,1,")
    assert (list(curve.n), list(curve.loss)) == ([10, 20], [2, 1])


def test_a_sweep_of_learning_rates_gives_curves(curves):
    log = training_log().assign(lr=lambda log: log.pop("model").map({"small": 0.1, "large": 0.01}))
    assert [curve.name for curve in curves(log.to_csv(index=False))] == ["0.1", "0.01"]


def test_epochs_are_curves_on_request(curves):
    assert [curve.name for curve in curves(long_table("epoch", [1, 2]), by="epoch")] == ["1", "2"]


def test_runs_that_stopped_at_different_steps_all_count(curves):
    runs = training_log().groupby(["model", "seed", "train_size"], sort=False).tail(1)
    runs = runs.drop(columns="lr").add_prefix("params.").assign(run_id=range(12), status="done")
    runs = runs.rename(columns={"params.val_loss": "metrics.val_loss", "params.step": "_step"})
    small, large = curves(runs.to_csv(index=False))
    assert (small.name, list(small.loss), len(large.n)) == ("small", [1, 0.5, 0.25] * 2, 6)


def test_runs_that_did_not_finish_are_left_out(curves):
    rows = ["finished,gpu,10,3", "crashed,gpu,20,9", "finished,gpu,20,2", "finished,cpu,20,2"]
    (curve,) = curves("\n".join(["State,device,n,loss", *rows, "finished,gpu,40,1"]))
    assert list(curve.loss) == [3, 2, 2, 1]


def test_a_model_with_few_sizes_is_not_averaged_into_another(curves):
    tree, net = curves(long_table("model", ["tree"]) + "\nnet,10,5")
    assert (len(tree.n), len(net.n)) == (3, 1)


def test_models_measured_at_different_sizes_are_not_one_curve(curves):
    rows = "model,n,loss\na,10,3\na,20,2\na,40,1\nb,{},6\nb,{},5\nb,{},4"
    assert len(curves(rows.format(15, 30, 60))) == 2
    assert len(curves(rows.format(80, 160, 320))) == 1


def test_the_limit_on_rows(curves):
    text = "n,loss\n" + "10,0.5\n" * MAX_ROWS
    assert len(curves(text)[0].n) == MAX_ROWS
    with pytest.raises(InputError, match="over 100,000 rows, the limit"):
        curves(text + "20,0.4\n")
