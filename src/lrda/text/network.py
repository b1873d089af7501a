"""A sentence encoder made ready for inference. Importing this module imports torch."""

import copy
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from transformers.utils import logging

from lrda.devices import choose_device
from lrda.encoders.interface import Features
from lrda.encoders.precision import has_fast_bfloat16, is_close_enough
from lrda.errors import InputError
from lrda.text.cache import text_digest
from lrda.text.sources import checksum, fetch, module_folders, require_safetensors

# On a processor, small batches stay in its caches.
_CPU_TOKENS, _GPU_TOKENS = 512, 16_384
_CHARACTERS_A_BATCH_TOKEN = 32
"""A thread takes the texts of about eight batches at a time, and sorts them by their tokens."""
_MOST_CHARACTERS_A_TOKEN = 32
"""Tokenisers read a whole text before they cut it, so a far longer one is cut first."""
# E5's model cards ask for this prefix on every text, but their settings do not hold it.
_E5, _E5_PROMPT = re.compile(r"(?i)\be5-(small|base|large)(?!-instruct)"), "query: "
_TEST_TEXTS = ["Good.", "It arrived on 3 May, two weeks late, and the lid did not close. " * 4]


class SentenceNetwork:
    """Turns texts into features. Several threads may call it at once."""

    def __init__(self, source: str | Path, device: str | None) -> None:
        self.device = choose_device(device)
        on_cpu = self.device.type == "cpu"
        self._tokens_a_batch = _CPU_TOKENS if on_cpu else _GPU_TOKENS
        self.one_core_a_batch = False
        self.batch_size = _CHARACTERS_A_BATCH_TOKEN * self._tokens_a_batch
        self._tokenising = threading.Lock()  # Each call changes the tokeniser's settings.
        self._turn: AbstractContextManager[Any] = nullcontext() if on_cpu else threading.Lock()
        try:
            name, folder = fetch(source)
            self._model = _load(folder).to(self.device)
            self._prompt = _prompt(self._model, Path(source).name)
            limit = self._model.max_seq_length
            self._most_tokens = limit if isinstance(limit, int) and limit < 10**6 else None
            exact = self._run(self._model, _TEST_TEXTS)
        except Exception as error:  # The hub's client and each library have their own kinds.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"The encoder {source} cannot be loaded: {reason}") from error
        if exact.ndim != 2 or not exact.isfinite().all():
            raise InputError(f"The encoder {source} does not give one finite vector a text.")
        if has_fast_bfloat16(self.device):
            quick = _in_bfloat16(self._model)
            if is_close_enough(self._run(quick, _TEST_TEXTS), exact):
                self._model = quick
        self.description = {
            "name": name,
            "checksum": checksum(folder),
            "n_features": exact.shape[1],
            "preprocessing": {"prompt": self._prompt, "max_tokens": self._most_tokens},
        }

    def embed(self, items: Sequence[str]) -> list[Features]:
        vectors = self._run(self._model, items).numpy()
        return list(map(Features, map(text_digest, items), vectors, strict=True))

    def _run(self, model: Any, texts: Sequence[str]) -> Tensor:
        end = self._most_tokens and _MOST_CHARACTERS_A_TOKEN * self._most_tokens
        with self._tokenising:
            tokens = model.preprocess([text[:end] for text in texts], prompt=self._prompt or None)
        places, vectors = [], []
        for rows, batch in _batches(tokens, len(texts), self._tokens_a_batch):
            with self._turn, torch.inference_mode():
                moved = {
                    key: value.to(self.device) if isinstance(value, Tensor) else value
                    for key, value in batch.items()
                }
                vectors.append(model(moved)["sentence_embedding"].float().cpu())
            places.append(rows)
        return torch.cat(vectors)[np.argsort(np.concatenate(places)), : model.truncate_dim]


def _batches(tokens: Any, n_texts: int, budget: int) -> Iterator[tuple[np.ndarray, Any]]:
    """Texts of like length, about `budget` tokens at a time, without their common padding."""
    if (mask := tokens.get("attention_mask")) is None:  # Static embeddings have no padding.
        yield np.arange(n_texts), tokens
        return
    lengths = mask.sum(dim=1).numpy()
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        rows, order = np.split(order, [max(budget // max(lengths[order[0]], 1), 1)])
        used = mask[rows].any(dim=0)
        batch = {
            key: value[rows][:, used] if getattr(value, "shape", None) == mask.shape else value
            for key, value in tokens.items()
        }
        yield rows, batch


def _load(folder: Path) -> Any:
    require_safetensors(folder)
    # An attention that the model's settings name could be code from the hub.
    safely: dict[str, Any] = {"use_safetensors": True, "attn_implementation": None}
    with _quietly():
        model: Any = SentenceTransformer(
            str(folder),
            device="cpu",
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs=safely | {"dtype": torch.float32},
        )
        if (network := model.transformers_model) is not None:
            # Layers that the weights lack are left random, and only the log would say so.
            _, found = type(network).from_pretrained(
                module_folders(folder)[0], config=network.config, output_loading_info=True, **safely
            )
            if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
                raise InputError(
                    f"its weights lack {len(missing)} of its tensors, such as {missing[0]!r}."
                )
    return model.eval().requires_grad_(False)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the bars and the tables of unused tensors that transformers prints as it loads."""
    with ExitStack() as restoring:
        restoring.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restoring.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


def _prompt(model: Any, name: str) -> str:
    """The model's own prefix for classification, or else for any text."""
    prompts = {key.lower(): prompt for key, prompt in model.prompts.items()}
    own = prompts.get("classification") or model.prompts.get(model.default_prompt_name)
    return own or (_E5_PROMPT if _E5.search(name) else "")


def _in_bfloat16(model: Any) -> Any:
    """Only the products are rounded; sums and norms stay in float32."""
    rounded = copy.deepcopy(model)
    for layer in rounded.modules():
        if isinstance(layer, nn.Linear):
            layer.bfloat16()
    plain = rounded.forward

    # Autocast is entered anew for each call: its state belongs to the thread.
    def forward(tokens: Any) -> Any:
        with torch.autocast(model.device.type, torch.bfloat16):
            return plain(tokens)

    rounded.forward = forward
    return rounded
