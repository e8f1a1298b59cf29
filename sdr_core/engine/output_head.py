"""An output layer over part of the vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers import PreTrainedModel


class RestrictedHead(nn.Module):
    """Computes one logit for each token of `vocabulary`, in ascending order.

    It is not quantized, since a weight's error would bias its token in every draft. float64 makes it batch-invariant.
    """

    def __init__(self, head: nn.Linear, vocabulary: Sequence[int]) -> None:
        super().__init__()
        self.tokens = np.unique(vocabulary)
        self.weight = nn.Buffer(head.weight.detach()[self.tokens.tolist()].double())
        self.bias = None if head.bias is None else nn.Buffer(head.bias.detach()[self.tokens.tolist()].double())

    def forward(self, hidden: Tensor) -> Tensor:
        return linear(hidden.double(), self.weight, self.bias).float()


def list_output_tokens(model: PreTrainedModel) -> NDArray[np.int64]:
    """The token of each column of the logits."""
    head = model.get_output_embeddings()
    return head.tokens if isinstance(head, RestrictedHead) else np.arange(model.config.get_text_config().vocab_size)
