"""Downloads SmolLM2-135M-Instruct (Hugging Face, Apache-2.0) and writes it as GGUF.

Usage: convert.py DOWNLOAD_FOLDER OUTPUT_FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (importing it teaches numpy the weights' bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Json = dict[str, Any]


def add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, tokenizer: Json) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def interleave(weights: np.ndarray, head_size: int) -> np.ndarray:
    """Reorders each head's rows for rotary embedding.

    The checkpoint pairs a row with the one half a head later; llama.cpp pairs neighbours.
    """
    rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[rows.transpose(0, 2, 1).ravel()]


def add_weights(writer: gguf.GGUFWriter, checkpoint: Path, config: Json) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in load_file(checkpoint).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave(weights, head_size)
        # llama.cpp wants its norms, the only vectors here, at full precision.
        precision = np.float32 if weights.ndim == 1 else np.float16
        _, renamed = names.mapping[name.removesuffix(".weight")]
        writer.add_tensor(f"{renamed}.weight", weights.astype(precision))


def main(folder: Path, output: Path) -> None:
    config_file, tokenizer_file, checkpoint = (
        Path(hf_hub_download(MODEL, name, local_dir=folder, token=False))
        for name in ("config.json", "tokenizer.json", "model.safetensors")
    )
    config = json.loads(config_file.read_bytes())

    writer = gguf.GGUFWriter(output, "llama")
    add_shape(writer, config)
    add_vocabulary(writer, folder, json.loads(tokenizer_file.read_bytes()))
    add_weights(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
