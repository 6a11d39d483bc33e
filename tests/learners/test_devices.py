"""Choosing and sharing GPUs, on a machine where torch has none. nvidia-smi is a script."""

import re
import threading
import warnings

import pytest
import torch
from faults.runs import run_to_end, write_study

from learning_capacity.errors import CapacityWarning
from learning_capacity.learners import hardware
from learning_capacity.learners.networks.devices import exact_cuda, is_out_of_memory, resolve_device
from learning_capacity.workflow.steps.local_gpus import claim, gpus_for_jobs

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(body):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(hardware, "_PCI_DEVICES", tmp_path / "pci")
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    install('for card in 0 1 2; do echo "Tesla V100-SXM2-16GB, 535.104.05"; done')
    return install


@without_gpu
def test_a_gpu_that_torch_cannot_use_is_named(nvidia_smi):
    with pytest.warns(
        CapacityWarning, match=r"cannot use Tesla V100-SXM2-16GB \(driver 535.*gpu.md"
    ):
        assert resolve_device("auto").type == "cpu"


@without_gpu
def test_a_card_without_a_driver_is_named_and_no_card_is_no_warning(nvidia_smi, tmp_path):
    nvidia_smi("echo NVIDIA-SMI has failed; exit 9")
    with warnings.catch_warnings(action="error"):
        assert resolve_device("auto").type == "cpu"
    card = tmp_path / "pci" / "0000:3b:00.0"
    card.mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    with pytest.warns(CapacityWarning, match="0000:3b:00.0 .no driver"):
        resolve_device("auto")


@without_gpu
def test_a_mac_says_that_its_gpu_stays_idle(nvidia_smi, monkeypatch):
    nvidia_smi("exit 127")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    with pytest.warns(CapacityWarning, match="train on the CPU.*Mac's GPU"):
        assert resolve_device("auto").type == "cpu"
    with warnings.catch_warnings(action="error"):
        assert resolve_device("cpu").type == "cpu"


@pytest.mark.parametrize(("listed", "count"), [("", 0), ("-1", 0), ("2", 1), ("GPU-a,1,-1,0", 2)])
def test_hidden_gpus_do_not_count(nvidia_smi, monkeypatch, listed, count):
    assert hardware.visible_gpu_count() == 3
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    assert hardware.visible_gpu_count() == count
    assert bool(hardware.nvidia_cards()) == bool(count)


def test_jobs_get_a_gpu_each_and_one_too_many_waits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    late = []

    def third_job():
        with claim(2) as index:
            late.append(index)

    waiting = threading.Thread(target=third_job)
    with claim(2) as first:
        with claim(2) as second:
            waiting.start()
            waiting.join(0.3)
            assert (first, second, late) == (0, 1, [])
        waiting.join()
    assert late == [1]


@without_gpu
@pytest.mark.slow
def test_a_run_starts_no_more_network_jobs_than_there_are_gpus(nvidia_smi, tmp_path):
    folder = write_study(tmp_path / "study", ["net"], device="cuda")
    said = run_to_end(folder, status=2, gpus="0,1")
    assert re.search(r"Provided resources: local_cards=\D*2", said)
    assert "local_cards=1" in said and "A GPU was asked for" in said
    assert gpus_for_jobs("auto", same_torch=False) == 3
    assert gpus_for_jobs("auto", same_torch=True) == gpus_for_jobs("cpu", same_torch=False) == 0


@pytest.mark.parametrize(
    ("message", "ran_out"),
    [
        ("CUDA error: out of memory\nSearch for `cudaErrorMemoryAllocation'", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_ALLOC_FAILED", True),
        ("CUDA error: device-side assert triggered", False),
    ],
)
def test_every_way_to_run_out_of_memory_is_known(message, ran_out):
    assert is_out_of_memory(getattr(torch, "AcceleratorError", RuntimeError)(message)) is ran_out


def test_exact_arithmetic_lasts_for_the_training_alone():
    cudnn = torch.backends.cudnn
    with exact_cuda():
        assert cudnn.deterministic
        assert not (cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32)
        assert not hasattr(cudnn, "conv") or cudnn.conv.fp32_precision == "ieee"
    assert cudnn.allow_tf32 and not cudnn.deterministic
