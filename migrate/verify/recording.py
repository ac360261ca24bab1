"""The file that `--record` writes: a zip of JSON, raw arrays and GraphDefs. Nothing in it is a pickle."""

from __future__ import annotations

import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

from migrate.errors import InputError

FORMAT = 1
_INDEX = "recording.json"
_MEMBER = re.compile(r"recording\.json|(arrays|ordered)\.bin|graph-\d+\.pb")
_FIELDS = {"steps", "kinds", "phases", "arrays", "evaluations", "ending", "seed", "arguments", "versions"}

Recording = dict[str, Any]


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def stand_in(recording: Recording) -> str | None:
    """Returns the version of TensorFlow that made it, if that was not a real TF1."""
    version = recording.get("versions", {}).get("tensorflow", "1.")
    return None if version.startswith("1.") else version


def write_index(folder: Path, recording: Recording) -> None:
    kept = {key: value for key, value in recording.items() if key != "log"}
    (folder / _INDEX).write_text(json.dumps({**kept, "format": FORMAT}), encoding="utf-8")


def pack(folder: Path, path: Path) -> None:
    draft = path.with_name(f".{path.name}.part")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            for member in sorted(folder.iterdir()):
                # Weights hardly compress.
                method = zipfile.ZIP_STORED if member.suffix == ".bin" else zipfile.ZIP_DEFLATED
                archive.write(member, member.name, method)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def unpack(path: Path, folder: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            recording: Recording = json.loads(archive.read(_INDEX))
            if recording["format"] != FORMAT:
                raise InputError(
                    f"{path} is a recording of format {recording['format']}, and this tflift reads format "
                    f"{FORMAT}; record it again"
                )
            if missing := sorted(_FIELDS - recording.keys()) or {"arrays.bin"} - set(archive.namelist()):
                raise ValueError(f"it lacks {', '.join(missing)}")
            for name in filter(_MEMBER.fullmatch, archive.namelist()):
                with archive.open(name) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, OSError) as error:
        raise InputError(f"{path} is not a readable recording: {error}") from error
    return recording


def shorten(recording: Recording, steps: int) -> bool:
    """Drops what follows the first `steps` steps of the last phase. Returns whether there was any."""
    last = len(recording["phases"]) - 1
    own = [p for p, step in enumerate(recording["steps"]) if step["phase"] == last and "before" in step]
    if len(own) <= steps:
        return False
    del recording["steps"][own[steps] :]
    recording["evaluations"] = [run for run in recording["evaluations"] if run["position"] <= own[steps]]
    recording.update(ending="cut", error="--steps was reached")
    return True
