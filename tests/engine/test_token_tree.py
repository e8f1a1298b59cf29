import torch
from hypothesis import given
from hypothesis import strategies as st

from sdr_core.engine.token_tree import TokenTree

QUERIES, KEYS, VALUES = (
    torch.randn(heads, 3, 8, generator=torch.Generator().manual_seed(heads)) for heads in (4, 2, 3)
)


def attend_tokens(batch, window=None):
    query, key_value = (part[:, batch.tokens].transpose(0, 1) for part in (QUERIES, torch.cat([KEYS, VALUES[:2]])))
    return batch.attend(0, query, key_value, 0.5, window)


def test_a_shared_prefix_is_computed_once():
    assert TokenTree().extend({0: [1, 2, 3], 1: [1, 2, 4], 2: [1, 2, 3]}).tokens == [1, 2, 3, 4]


def test_slots_of_aborted_sequences_and_rejected_tokens_are_reused():
    tree = TokenTree()
    tree.extend({0: [1, 2, 3], 1: [1, 4, 5]})
    assert tree.truncate(1, 2) == 2
    tree.extend({1: [6, 7, 8]})
    assert sorted(tree.paths[1]) == [0, 1, 2, 3, 4]


steps = st.lists(
    st.tuples(st.lists(st.integers(0, 2), min_size=1, max_size=4), st.integers(0, 3)), min_size=1, max_size=5
)


@given(st.lists(steps, min_size=1, max_size=4), st.sampled_from([None, 3]), st.booleans())
def test_each_row_attends_as_if_its_sequence_were_unbatched(scripts, window, is_quantized):
    tree, histories = TokenTree(is_quantized=is_quantized), [[] for _ in scripts]
    for step in range(max(map(len, scripts))):
        active = {index: script[step] for index, script in enumerate(scripts) if step < len(script)}
        batch = tree.extend({index: tokens for index, (tokens, _) in active.items()})
        attended = attend_tokens(batch, window)
        for index, (tokens, rejected) in active.items():
            for token, row in zip(tokens, batch.get_last_rows(index, len(tokens)), strict=True):
                histories[index].append(token)
                visible = histories[index][-(window or 0) :]
                weights = (0.5 * QUERIES[:, [token]] @ KEYS[[0, 0, 1, 1]][:, visible].mT).softmax(-1)
                torch.testing.assert_close(attended[row], (weights @ VALUES[[0, 0, 1, 1]][:, visible])[:, 0])
            rejected = min(rejected, len(tokens) - 1)
            del histories[index][tree.truncate(index, len(histories[index]) - rejected) :]


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=40), min_size=2, max_size=4), st.sampled_from([1, 999])
)
def test_a_quantized_tree_gives_a_row_the_same_bits_whatever_else_it_holds(sequences, prompt_length):
    alone = attend_tokens(TokenTree(is_quantized=True, prompt_length=prompt_length).extend({0: sequences[-1]}))
    batch = TokenTree(is_quantized=True, prompt_length=prompt_length).extend(dict(enumerate(sequences)))
    assert torch.equal(attend_tokens(batch)[batch.get_last_rows(len(sequences) - 1, len(alone))], alone)
