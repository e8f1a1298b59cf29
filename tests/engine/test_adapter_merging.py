import copy

import pytest
import torch
from peft import LoraConfig, get_peft_model

from sdr_core.errors import InputError
from sdr_core.modeling.weights import merge_adapter


def save_adapter(model, directory, **options):
    config = LoraConfig(r=4, lora_alpha=6, target_modules=["q_proj", "down_proj"], init_lora_weights=False, **options)
    peft_model = get_peft_model(copy.deepcopy(model), config)
    peft_model.save_pretrained(directory, save_embedding_layers=False)
    return peft_model


def test_merging_an_adapter_gives_the_weights_of_peft(tiny_model, tmp_path):
    model = copy.deepcopy(tiny_model[0])
    expected = save_adapter(model, tmp_path).merge_and_unload().state_dict()
    merge_adapter(model, tmp_path, torch.float32)
    torch.testing.assert_close(model.state_dict(), expected)


@pytest.mark.parametrize("option", ["use_dora", "use_rslora"])
def test_an_adapter_that_is_not_plain_lora_is_refused(tiny_model, tmp_path, option):
    model = copy.deepcopy(tiny_model[0])
    save_adapter(model, tmp_path, **{option: True})
    with pytest.raises(InputError, match="not plain LoRA"):
        merge_adapter(model, tmp_path, torch.float32)
