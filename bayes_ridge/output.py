"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayes_ridge.errors import InputError


def check_destination(path: str | os.PathLike[str]) -> Path:
    """Where a write to `path` would land, provided that a file can stand there."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(path)!r}: it is not an ordinary file. Choose another name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {str(path)!r}: its folder does not exist. Create the folder first.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block succeeds."""
    target = check_destination(path)
    scratch = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():  # a private file stays private
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)
