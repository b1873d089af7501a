import pytest
import tiny_text


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LRDA_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def make_encoder():
    pytest.importorskip("sentence_transformers")
    return tiny_text.make_encoder


@pytest.fixture(scope="session")
def encoder(make_encoder, tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("encoder") / "tiny")


@pytest.fixture
def reviews():
    return tiny_text.make_reviews


@pytest.fixture
def seen(monkeypatch):
    """The texts that reach the network."""
    from lrda.text.network import SentenceNetwork

    texts, embed = [], SentenceNetwork.embed

    def noting(network, items):
        texts.extend(items)
        return embed(network, items)

    monkeypatch.setattr(SentenceNetwork, "embed", noting)
    return texts
