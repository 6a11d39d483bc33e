import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning_capacity.errors import InputError
from learning_capacity.protocols.halving import Halving, halving_sizes
from learning_capacity.protocols.paper import Paper

seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def by_cell(protocol):
    return {split.cell: split for split in protocol.splits()}


@seeded
@given(st.integers(40, 3000), st.integers(1, 7), st.integers(0, 2**40), st.booleans())
def test_no_halving_cell_scores_a_row_or_group_that_it_trained_on(rows, replicates, seed, grouped):
    groups = np.arange(rows) % (rows // 2) if grouped else None
    protocol = Halving(replicates=replicates, min_rows=4).on(rows, seed=seed, groups=groups)
    unit = np.arange(rows) if groups is None else groups
    for cell, split in by_cell(protocol).items():
        assert len(set(split.train)) == cell.n
        assert not set(unit[split.train]) & set(unit[split.test])


@seeded
@given(st.integers(300, 5000), st.integers(0, 99))
def test_children_are_disjoint_halves_of_their_parents(rows, seed):
    protocol = Halving(replicates=1).on(rows, seed=seed)
    blocks = {(c.n, c.block): set(split.train) for c, split in by_cell(protocol).items()}
    for large, small in zip(protocol.sizes, protocol.sizes[1:], strict=False):
        children = {block: own for (n, block), own in blocks.items() if n == small}
        assert len(set().union(*children.values())) == small * len(children)
        assert all(own <= blocks[large, block // 2] for block, own in children.items())


def test_five_replicates_hold_out_every_row_once():
    tests = {
        cell.fold: split.test for cell, split in by_cell(Halving(replicates=5).on(503)).items()
    }
    assert sorted(np.concatenate(list(tests.values()))) == list(range(503))


def test_groups_of_unequal_size_leave_every_pool_large_enough():
    groups = np.repeat(np.arange(8), [300, 100, 50, 50, 30, 20, 10, 5])
    for cell, split in by_cell(Halving().on(len(groups), groups=groups)).items():
        assert len(split.train) == cell.n
        assert len(split.test)


@pytest.mark.parametrize(
    ("fewer", "more"),
    [
        (Halving(replicates=3, min_rows=200).on(2000), Halving(replicates=7, min_rows=20).on(2000)),
        (
            Paper(sizes=[100], bootstraps=1, seeds=1).on(900),
            Paper(sizes=[50, 100], seeds=2).on(900),
        ),
    ],
)
def test_more_sizes_or_replicates_change_no_other_cell(fewer, more):
    extended = by_cell(more)
    for cell, split in by_cell(fewer).items():
        assert split.model_seed == extended[cell].model_seed
        np.testing.assert_array_equal(split.train, extended[cell].train)
        np.testing.assert_array_equal(split.test, extended[cell].test)


def test_the_paper_protocol_trains_100_models_on_four_fifths_and_leaks():
    splits = by_cell(Paper(sizes=[5000]).on(5000))
    assert len(splits) == len({split.model_seed for split in splits.values()}) == 100
    assert {(c.n, c.nominal_n, len(s.train), len(s.test)) for c, s in splits.items()} == {
        (4000, 5000, 4000, 1000)
    }
    leak = np.mean([np.isin(split.test, split.train).mean() for split in splits.values()])
    assert leak == pytest.approx(1 - np.exp(-0.8), abs=0.02)


def test_sizes_stop_near_64_or_lower_for_a_small_table():
    assert halving_sizes(4096) == [4096, 2048, 1024, 512, 256, 128, 64]
    assert halving_sizes(120) == [120, 60, 30, 15]
    assert halving_sizes(32) == [32, 16, 8]


def test_too_few_rows_or_groups_are_refused():
    with pytest.raises(InputError, match="Too little data to tell"):
        Halving().on(20).splits()
    with pytest.raises(InputError, match="only 3 groups"):
        Halving().on(300, groups=np.arange(300) % 3).splits()


def test_blocks_smaller_than_a_group_do_not_follow_the_files_order():
    labels = np.arange(1000) >= 500
    design = Halving(replicates=2).on(1000, groups=np.arange(1000) % 6)
    shares = [labels[split.train].mean() for split in design.splits()]
    assert 0.2 < min(shares) <= max(shares) < 0.8
