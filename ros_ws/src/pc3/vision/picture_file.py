"""A picture that a user gives as a file."""

from pathlib import Path

from pc3.arrays import Image
from pc3.errors import InputError
from pc3.vision.decode import decompress

MAX_BYTES = 64 * 2**20


def read_picture(name: str) -> Image:
    path = Path(name).expanduser()
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a picture file of at most {MAX_BYTES // 2**20} MB")
    try:
        return decompress(path.read_bytes(), upright=True)
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from None
