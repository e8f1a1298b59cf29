import os

import click
import pytest
import torch
from click.testing import CliRunner

from sdr_app.cli import main
from sdr_core.acceleration import select_device

MODEL_COMMANDS = [
    "serve",
    "draft",
    "eval",
    "corpus build",
    *(f"train {name}" for name in main.commands["train"].commands),
]


@pytest.fixture
def install_gpu(monkeypatch):
    def install(capability, architectures=("sm_75", "sm_80", "sm_90a", "sm_120")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(architectures))

    monkeypatch.delenv("SDR_DEVICE", raising=False)
    return install


@pytest.mark.parametrize(
    ("capability", "expected"),
    [((6, 1), "cpu"), ((7, 0), "cpu"), ((7, 5), "cuda"), ((8, 6), "cuda"), ((9, 0), "cuda"), ((13, 0), "cpu")],
)
def test_a_gpu_is_used_only_if_torch_has_kernels_for_it(install_gpu, capability, expected):
    install_gpu(capability)
    assert select_device().type == expected


def test_ptx_serves_later_gpus_only(install_gpu):
    for capability, expected in (((13, 0), "cuda"), ((7, 0), "cpu")):
        install_gpu(capability, ("sm_120", "compute_120"))
        assert select_device().type == expected


def test_a_gpu_that_fails_to_initialize_is_not_used(install_gpu, monkeypatch):
    def fail(device=None):
        raise RuntimeError("CUDA error: out of memory")

    install_gpu((8, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", fail)
    assert select_device().type == "cpu"


@pytest.mark.parametrize("command", MODEL_COMMANDS)
def test_every_model_command_refuses_cuda_that_is_unusable(install_gpu, command):
    install_gpu((6, 1))
    result = CliRunner().invoke(main, f"{command} --device cuda")
    assert (result.exit_code, "sm_61" in result.stderr, "SDR_DEVICE" in os.environ) == (1, True, False)


def test_the_option_overrides_the_variable_for_one_command(install_gpu, monkeypatch):
    install_gpu((8, 0))
    monkeypatch.setattr(main.commands["draft"], "callback", lambda **_: click.echo(select_device().type, nl=False))

    def run(options):
        return CliRunner().invoke(main, f"draft a.dcm {options}").stdout

    assert [run("--device cpu"), run("")] == ["cpu", "cuda"]
    monkeypatch.setenv("SDR_DEVICE", "cpu")
    assert [run("--device cuda"), run("")] == ["cuda", "cpu"]
