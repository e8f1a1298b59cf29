"""The real architectures with a few random weights, saved with working processors.

`TINY_MODELS[name](directory)` writes one and returns the directory.
"""

import torch
import transformers as hf

from sdr_core.hub import load_pretrained

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
# Weights this large make the output depend on the image, on positions and on distant tokens.
INITIALIZATION = {"initializer_range": 0.2}
LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    **INITIALIZATION,
}
TEXT = {**LAYERS, "num_key_value_heads": 2, "head_dim": 16}
VISION = {**LAYERS, "image_size": 64, "patch_size": 8}


def save_smolvlm(directory):
    processor = load_pretrained(hf.AutoProcessor.from_pretrained, SMOLVLM, "tokenizer.json")
    images, processor.image_seq_len = processor.image_processor, 16
    images.do_image_splitting = False
    images.size["longest_edge"] = images.max_image_size["longest_edge"] = 64
    config = hf.Idefics3Config(
        text_config={"model_type": "llama", **_build_text_config(processor.tokenizer)},
        vision_config=VISION,
        image_token_id=processor.image_token_id,
        pad_token_id=processor.tokenizer.pad_token_id,
        scale_factor=2,
    )
    return _save_model(directory, config, processor)


def save_qwen3_vl(directory):
    special_tokens = {
        "image_token": "<|image_pad|>",
        "video_token": "<|video_pad|>",
        "vision_start_token": "<|vision_start|>",
        "vision_end_token": "<|vision_end|>",
    }
    tokenizer = _load_tokenizer(special_tokens)
    processor = hf.Qwen3VLProcessor(
        hf.Qwen2VLImageProcessor(patch_size=8, size={"shortest_edge": 32 * 32, "longest_edge": 64 * 64}),
        tokenizer,
        hf.Qwen3VLVideoProcessor(),
        _build_chat_template("<|vision_start|><|image_pad|><|vision_end|>"),
    )
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    width = TEXT["hidden_size"]
    vision = {"depth": 2, "hidden_size": width, "intermediate_size": 64, "num_heads": 4, "out_hidden_size": width}
    config = hf.Qwen3VLConfig(
        text_config={**_build_text_config(tokenizer), "rope_parameters": rope},
        vision_config={**vision, **INITIALIZATION, "patch_size": 8, "deepstack_visual_indexes": [0]},
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(token) for name, token in special_tokens.items()},
    )
    return _save_model(directory, config, processor)


def save_gemma3(directory):
    special_tokens = {
        "image_token": "<image_soft_token>",
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
    }
    tokenizer = _load_tokenizer(special_tokens)
    images = hf.Gemma3ImageProcessor(size={"height": 64, "width": 64})
    processor = hf.Gemma3Processor(images, tokenizer, _build_chat_template("<start_of_image>"), image_seq_length=16)
    layers = {"num_hidden_layers": 3, "layer_types": ["sliding_attention", "full_attention", "full_attention"]}
    config = hf.Gemma3Config(
        text_config={**_build_text_config(tokenizer), **layers, "sliding_window": 8, "query_pre_attn_scalar": 12},
        vision_config=VISION,
        mm_tokens_per_image=16,
        tie_word_embeddings=False,
        **INITIALIZATION,
        **{f"{name}_index": tokenizer.convert_tokens_to_ids(token) for name, token in special_tokens.items()},
    )
    return _save_model(directory, config, processor)


TINY_MODELS = {"smolvlm": save_smolvlm, "qwen3_vl": save_qwen3_vl, "gemma3": save_gemma3}


def _load_tokenizer(special_tokens):
    return load_pretrained(
        hf.AutoTokenizer.from_pretrained, SMOLVLM, "tokenizer.json", extra_special_tokens=special_tokens
    )


def _build_text_config(tokenizer):
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")}
    return {**TEXT, **ids, "vocab_size": len(tokenizer)}


def _build_chat_template(image):
    return (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
        "{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}{% endfor %}"
        "<end_of_utterance>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


def _save_model(directory, config, processor):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = hf.AutoModelForImageTextToText.from_config(config)
        for name, weight in model.named_parameters():
            # Gemma 3 starts its projection of the image at zero.
            if "projection_weight" in name:
                torch.nn.init.normal_(weight)
    model.generation_config.eos_token_id = processor.tokenizer.eos_token_id
    model.save_pretrained(directory)
    processor.save_pretrained(directory)
    return directory
