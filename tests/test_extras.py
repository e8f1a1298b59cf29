import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sdr_app.cli import main
from sdr_core.extras import EXTRA_MODULES

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def list_packages(extra):
    requirements = [Requirement(text) for text in PROJECT["optional-dependencies"][extra]]
    nested = [name for r in requirements if r.name == "sdr" for other in r.extras for name in list_packages(other)]
    return {canonicalize_name(r.name) for r in requirements} | set(nested)


def test_each_extra_installs_the_modules_that_it_is_checked_for():
    distributions = packages_distributions() | {"radeval": ["RadEval"]}
    for extra, modules in EXTRA_MODULES.items():
        assert {canonicalize_name(distributions[module][0]) for module in modules} <= list_packages(extra)


@pytest.mark.parametrize(("command", "extra"), [("train sft", "training"), ("eval", "evaluation")])
def test_a_command_names_its_missing_extra(command, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = CliRunner().invoke(main, [*command.split(), __file__, "--out", str(tmp_path / "out")])
    assert (result.exit_code, f"pip install -e '.[{extra}]'" in result.stderr) == (1, True)
    assert not (tmp_path / "out").exists()
