"""Puts each changed file, as it was before, where seats can read it."""

from contextlib import suppress
from pathlib import Path

from quorum.core.system.paths import OLD_VERSIONS
from quorum.material.model import ChangedFiles


def write_old_versions(snapshot: Path, files: ChangedFiles) -> str | None:
    """Return the folder's name, which nothing else in the finished snapshot has."""
    texts = {file.renamed_from or path: file.before for path, file in files.items() if file.before}
    if not texts:
        return None
    taken = {entry.name.casefold() for entry in snapshot.iterdir()}
    taken |= {path.partition("/")[0].casefold() for path in files}
    name = OLD_VERSIONS
    while name in taken:
        name += "_"
    (snapshot / name).mkdir(mode=0o700)
    # The CLIs search with ripgrep, which obeys this file. Old code must not turn up as a caller.
    for path, text in ({".ignore": "*\n"} | texts).items():
        # The file system may be unable to hold a deleted file's name. Its diff is still sent.
        with suppress(OSError):
            for folder in reversed(Path(path).parents):
                (snapshot / name / folder).mkdir(mode=0o700, exist_ok=True)
            (snapshot / name / path).touch(mode=0o600)
            (snapshot / name / path).write_bytes(text.encode())
    return name
