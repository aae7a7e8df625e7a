"""Downloads from the Hugging Face hub. Needs the `experiments` extra."""

from pathlib import Path

from veilface.errors import UnavailableError


def download(repository: str, pattern: str, advice: str) -> Path:
    """Fetches a repository's files that match `pattern`, and returns the folder that holds them.

    Raises:
        UnavailableError: The hub gave no such file. The message ends with `advice`.
    """
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repository, allow_patterns=pattern))
        if any(folder.rglob(pattern)):
            return folder
        cause = "no such file"
    except (OSError, ValueError) as error:  # the hub's errors derive from these
        cause = type(error).__name__
    raise UnavailableError(
        f"The Hugging Face hub did not give {pattern} of {repository!r} ({cause}). {advice}"
    )
