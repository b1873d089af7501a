"""Files from Hugging Face, with refusals that name their cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lrda.errors import InputError

_LONGEST_WAIT = 2**31 // 1000
"""In seconds. Some mirrors advise a timeout of years, which overflows the client's `poll`."""


def download(address: str, name: str) -> str:
    """The path of the file `name` of `OWNER/NAME[@REVISION]`, from the hub's cache if there."""
    from huggingface_hub import hf_hub_download

    repository, _, revision = address.partition("@")
    with _explained(repository, revision, name):
        return hf_hub_download(repository, name, revision=revision or None)


def download_folder(address: str, wanted: Sequence[str], unwanted: Sequence[str]) -> Path:
    """The folder, named after its commit, with the files that match these patterns."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class LateBar(tqdm):
        """Shows nothing while files are only found in the hub's cache."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options, delay=2)

    repository, _, revision = address.partition("@")
    with _explained(repository, revision, "such files"):
        folder = snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=list(wanted),
            ignore_patterns=list(unwanted),
            tqdm_class=LateBar,
        )
    return Path(folder)


@contextmanager
def _explained(repository: str, revision: str, name: str) -> Iterator[None]:
    from huggingface_hub import constants, errors

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        yield
        return
    except FileNotFoundError:  # No network and no copy in the cache, which the message says.
        raise
    except errors.GatedRepoError:
        cause = (
            f"is gated. Accept its terms at https://huggingface.co/{repository}, "
            "and set HF_TOKEN to your access token."
        )
    except errors.RepositoryNotFoundError:
        cause = (
            "does not exist on Hugging Face, or is private. Check its spelling; "
            "for a private model, set HF_TOKEN to your access token."
        )
    except errors.RevisionNotFoundError:
        cause = f"has no branch, tag or commit {revision!r}."
    except errors.EntryNotFoundError:
        pickles = ", and lrda never unpickles" if name.endswith(".safetensors") else ""
        cause = f"has no {name}{pickles}."
    raise InputError(f"{repository} {cause}")
