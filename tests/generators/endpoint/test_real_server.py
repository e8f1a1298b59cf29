"""The served checkpoint behind `transformers serve`, through the whole drafting loop."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.run import Run
from sdr_core.generators.protocol import DraftStatus
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.parser import parse_report
from sdr_core.settings import Policy, Settings


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def real_server(tmp_path):
    model, processor = Checkpoint.open().load(torch.float32)
    # The server ignores the temperature of a model that does not sample by default.
    model.generation_config.do_sample = True
    model.save_pretrained(tmp_path / "merged")
    processor.save_pretrained(tmp_path / "merged")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", tmp_path / "merged", "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env={**os.environ, "HF_HUB_OFFLINE": "1"}) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def test_a_real_dicom_is_drafted_and_pruned(real_server):
    # No draft matches this corpus word for word, so drafts are pruned whatever the checkpoint writes.
    corpus = Corpus.build({"1": parse_report("Findings: All is well.\nImpression: Nothing to add.")}, "unlike")
    settings = Settings(k=5, seed=0, policy=Policy.THRESHOLD, threshold=0)
    drafter = Drafter.load(endpoint=real_server, prompt=Checkpoint.open().template, corpus=corpus)
    run = Run.of(drafter.draft(load_radiograph(sample_film()), settings))

    assert run.started.model.name.startswith("merged at 127.0.0.1:")
    assert DraftStatus.PRUNED in {draft.status for draft in run.drafts}
    assert all("consistency check" in draft.error for draft in run.drafts if draft.status is DraftStatus.TRUNCATED)
    assert "mass" in list_named_findings(run.winner.report.findings)
