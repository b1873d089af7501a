"""Made-up reviews, and an encoder that knows their words."""

import numpy as np

GOOD, BAD = ["good", "great", "fine"], ["bad", "awful", "poor"]
THINGS = ["lid", "box", "book", "film", "meal", "room", "bed", "phone"]
FILLERS = ["very", "quite", "so", "really", "rather"]


def make_encoder(folder, seed=0, pooling="mean", dense=False, **settings):
    """Writes a tiny random BERT that reads up to 24 tokens to a folder."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from transformers import BertConfig, BertModel, BertTokenizer

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = [*special, "the", "was", "and", ".", *GOOD, *BAD, *THINGS, *FILLERS]
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(seed)
    plain = folder.with_name(f"{folder.name}-plain")
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(plain)
    BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained(plain)
    layers = [modules.Transformer(str(plain), max_seq_length=24), modules.Pooling(32, pooling)]
    layers += [modules.Dense(32, 8)] if dense else [modules.Normalize()]
    model = SentenceTransformer(modules=layers, device="cpu", **settings)
    model.save(str(folder), create_model_card=False)
    return folder


def make_reviews(n_rows=120, seed=0):
    """Texts of several lengths, and their labels."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    texts = [
        f"The {rng.choice(THINGS)} was {' '.join(rng.choice(FILLERS, rng.integers(1, 4)))} "
        f"{' and '.join(rng.choice([BAD, GOOD][label], 2))}."
        for label in y
    ]
    return texts, y
