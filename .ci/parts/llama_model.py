"""Downloads SmolLM2 into a folder and writes it as model.gguf, which llama.cpp reads."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
Q8 = gguf.GGMLQuantizationType.Q8_0


def tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", entry
        first, end = entry["data_offsets"]
        halves = np.frombuffer(content[start + first : start + end], np.uint16)
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quants.quantize(tensor, Q8), raw_dtype=Q8)


def main(folder: Path) -> None:
    for name in FILES:
        hf_hub_download(REPOSITORY, name, local_dir=folder)
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    add_shape(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (folder / "model.safetensors").unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
