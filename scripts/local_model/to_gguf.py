"""Downloads SmolLM3 from Hugging Face, and writes it as GGUF for llama.cpp, at four bits a weight.

Usage: to_gguf.py REPOSITORY OUTPUT

llama.cpp's own converter needs PyTorch, which is larger than the result.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Weights: TypeAlias = NDArray[np.float32]
Kind = gguf.GGMLQuantizationType


def read_tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Yields each bfloat16 tensor of a safetensors file as float32."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", f"{name} is {entry['dtype']}"
            first, last = entry["data_offsets"]
            halves = data[start + first : start + last].view(np.uint16)
            yield name, np.asarray(halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """Reorders each head's rows, since llama.cpp rotates neighbours and Transformers halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list([tokens[number][0] for number in sorted(tokens)])
    writer.add_token_types([tokens[number][1] for number in sorted(tokens)])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def main(repository: str, output: str) -> None:
    folder = Path(snapshot_download(repository, allow_patterns=["*.json", "*.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    writer = gguf.GGUFWriter(output, "smollm3")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        for name, weights in read_tensors(file):
            if (part := name.split(".")[-2]) in heads:
                weights = interleave(weights, heads[part])
            # The embeddings also choose each token, so they keep more bits.
            kind = Kind.F32 if weights.ndim == 1 else Kind.Q8_0 if part == "embed_tokens" else Kind.Q4_0
            known = names.get_name(name, try_suffixes=[".weight"])
            assert known, f"llama.cpp has no name for {name}"
            writer.add_tensor(known, gguf.quants.quantize(weights, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
