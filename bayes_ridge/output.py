"""Write a file whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bayes_ridge.errors import InputError

type Destination = str | os.PathLike[str]


@contextmanager
def _explained(path: Destination) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        raise
    except OSError as error:
        raise InputError(f"Cannot write {str(path)[:200]!r}: {error.strerror or error}.") from error


def is_standard_output(path: Destination) -> bool:
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def check_destination(path: Destination) -> Path:
    """Where a write to `path` would land, provided that a file can stand there."""
    with _explained(path):
        target = Path(path).expanduser().resolve()
        with suppress(FileNotFoundError):
            target.stat()
        if target.is_dir():
            raise InputError(f"Cannot write {str(path)!r}: it is a folder. Choose another name.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {str(path)!r}: its folder does not exist. Create the folder first.")
    return target


@contextmanager
def writing(path: Destination) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block succeeds. A stream or a device is just written to."""
    given = Path(path).expanduser()
    with _explained(path):
        if is_standard_output(path):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif str(path).startswith(("/dev/fd/", "/dev/std")) or given.is_char_device() or given.is_fifo():
            with given.open("ab") as stream:
                yield stream
        else:
            with _replacing(check_destination(path)) as file:
                yield file


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    scratch = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with scratch.open("xb") as file:
            if target.exists():  # a private file stays private
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
