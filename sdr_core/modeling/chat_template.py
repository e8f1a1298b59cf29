"""Model input from an image and a prompt, for both training and serving."""

from typing import Any

from PIL.Image import Image
from transformers import BatchFeature, ProcessorMixin


def build_user_messages(prompt: str) -> list[dict[str, Any]]:
    """The image comes first, so that sequences with different prompts share its prefix."""
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]


def build_assistant_messages(completion: str) -> list[dict[str, Any]]:
    return [{"role": "assistant", "content": [{"type": "text", "text": completion}]}]


def encode_prompt(processor: ProcessorMixin, image: Image, prompt: str) -> BatchFeature:
    """Return a batch of one, which ends with the generation prompt."""
    text = processor.apply_chat_template(build_user_messages(prompt), add_generation_prompt=True)
    return processor(text=[text], images=[[image]], add_special_tokens=False, return_tensors="pt")


def encode_completion(processor: ProcessorMixin, prompt: str, completion: str) -> list[int]:
    """Return the tokens of `completion` as they follow `encode_prompt`, including the end-of-turn token."""
    messages = build_user_messages(prompt)
    prefix = processor.apply_chat_template(messages, add_generation_prompt=True)
    conversation = processor.apply_chat_template(messages + build_assistant_messages(completion))
    return processor.tokenizer.encode(conversation.removeprefix(prefix).rstrip(), add_special_tokens=False)
