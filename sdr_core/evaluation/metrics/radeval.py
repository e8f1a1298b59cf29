"""RadGraph F1 and CheXbert F1, from the optional RadEval package."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import numpy as np

from sdr_core.errors import InputError
from sdr_core.evaluation.metrics.bootstrap import RatioTerms
from sdr_core.extras import require_extra

_PROBE_REPORT = "There is a small left pleural effusion."


def check_radeval() -> None:
    """Load both scorers and score one pair, so that a broken installation or download fails before any drafting."""
    require_extra("radeval")
    compute_radeval_terms([_PROBE_REPORT], [_PROBE_REPORT])


def compute_radeval_terms(drafts: Sequence[str], references: Sequence[str]) -> list[RatioTerms]:
    """For each pair, RadGraph's partial F1, and its terms of the micro-F1 over CheXbert's 14 observations."""
    texts = list({*drafts, *references})
    try:
        with redirect_stdout(sys.stderr):
            radgraph, chexbert = _load_scorers()
            _, graphs, *_ = radgraph(refs=list(references), hyps=list(drafts))
            # RadEval's own CheXbert scores are totals or accuracies, which cannot be resampled by study.
            labels = dict(zip(texts, np.array(chexbert.get_labels(texts)), strict=True))
    except Exception as error:  # RadEval raises a plain Exception for a failed download.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            "RadGraph and CheXbert could not run; check RadEval's installation, the network and the free disk space "
            f"({type(error).__name__}: {cause})."
        ) from error
    return [
        {"radgraph": (graph, 1), "chexbert": (2 * (labels[a] & labels[b]).sum(), labels[a].sum() + labels[b].sum())}
        for graph, a, b in zip(graphs, drafts, references, strict=True)
    ]


def _load_scorers() -> tuple[Any, Any]:
    # Release 2.2.1 installs as `radeval`, and its vendored RadGraph imports it as `RadEval`.
    sys.modules.setdefault("RadEval", import_module("radeval"))
    from radeval.metrics.f1chexbert.f1chexbert import F1CheXbert
    from radeval.metrics.radgraph import F1RadGraph

    from sdr_core.acceleration import select_device

    device = select_device()
    # The `RadEval` class takes no device, and would use any visible GPU.
    radgraph = F1RadGraph(reward_level="partial", model_type="radgraph-xl", cuda=0 if device.type == "cuda" else -1)
    return radgraph, F1CheXbert(device=device)
