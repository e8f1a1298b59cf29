"""Differentiable log-probabilities of one film's completions, from one forward pass over their token tree."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sdr_core.engine.model_runner import ForwardRequest, ImageInput, compute_requested_logits
from sdr_core.engine.token_tree import TokenTree


def compute_log_probs(
    model: Any,
    forward: Callable[..., Any],
    image_input: ImageInput,
    sequences: Sequence[tuple[list[int], list[int]]],
    temperature: float,
) -> list[Tensor]:
    """For each (prompt, completion), a (tokens, 2) tensor: each token's log-probability, and the entropy there.

    The image, the prompt and shared prefixes are computed once, and nothing is padded.
    """
    batch = TokenTree().extend({index: [*prompt, *tokens[:-1]] for index, (prompt, tokens) in enumerate(sequences)})
    rows = [batch.get_last_rows(index, len(tokens)) for index, (_, tokens) in enumerate(sequences)]
    logit_rows, inverse = np.unique(np.hstack(rows), return_inverse=True)
    logits = compute_requested_logits(model, [ForwardRequest(batch, image_input, logit_rows)], forward)
    targets = torch.tensor([token for _, tokens in sequences for token in tokens])
    scores = _TokenScores.apply(logits.float(), torch.from_numpy(inverse), targets, temperature)
    return list(scores.split([len(indices) for indices in rows]))


class _TokenScores(torch.autograd.Function):
    """`log_softmax(logits / temperature)[rows, tokens]` and the entropy of `rows`, which gets no gradient.

    It allocates one tensor of the size of `logits`, where autograd would allocate seven, each with its page faults.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, rows: Tensor, tokens: Tensor, temperature: float) -> Tensor:
        maxima = logits.amax(-1, keepdim=True)
        probabilities = (logits - maxima).div_(temperature).exp_()
        sums = probabilities.sum(-1, keepdim=True)
        log_normalizers = (maxima / temperature + sums.log())[:, 0]
        mean_logits = torch.bmm(probabilities.div_(sums)[:, None], logits[:, :, None])[:, 0, 0]
        ctx.arguments = probabilities, rows, tokens, temperature
        log_probs = logits[rows, tokens] / temperature - log_normalizers[rows]
        return torch.stack([log_probs, (log_normalizers - mean_logits / temperature)[rows]], dim=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        probabilities, rows, tokens, temperature = vars(ctx).pop("arguments")
        weights = gradient[:, 0] / temperature
        row_weights = weights.new_zeros(len(probabilities)).index_add_(0, rows, weights)
        return probabilities.mul_(-row_weights[:, None]).index_put_((rows, tokens), weights, True), None, None, None
