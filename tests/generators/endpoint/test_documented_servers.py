"""The commands and model names in docs/models.md."""

import json
import re
from pathlib import Path
from typing import get_args

from openai.types import ChatModel
from PIL import Image
from transformers import AutoConfig, AutoProcessor

from sdr_core.hub import load_pretrained
from sdr_core.modeling.chat_template import encode_prompt

MANUAL = (Path(__file__).parents[3] / "docs" / "models.md").read_text()


def test_the_vllm_command_gives_one_tile_of_the_configured_size():
    """vLLM's Idefics3 validates `pixel_values` against `vision_config.image_size`."""
    base, options = re.search(r"vllm serve (\S+).*?--mm-processor-kwargs '(.*?)'", MANUAL, re.DOTALL).groups()
    config = load_pretrained(AutoConfig.from_pretrained, base)
    processor = load_pretrained(AutoProcessor.from_pretrained, base, "tokenizer.json", **json.loads(options))
    inputs = encode_prompt(processor, Image.new("RGB", (840, 1024), "gray"), "Report.")
    size = config.vision_config.image_size
    assert inputs["pixel_values"].shape == (1, 1, 3, size, size)
    token_count = (size // config.vision_config.patch_size // config.scale_factor) ** 2
    assert (inputs["input_ids"] == config.image_token_id).sum() == token_count


def test_the_examples_name_current_hosted_models():
    examples = set(re.findall(r"--model (\w+):([\w.-]+)", MANUAL))
    assert {"gpt-4o-mini", "gpt-5-mini", "gemini-2.5-flash-lite"}.isdisjoint(name for _, name in examples)
    (openai_model,) = (name for preset, name in examples if preset == "openai")
    assert openai_model in get_args(ChatModel)
