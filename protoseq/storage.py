"""Save and load estimators as one file of JSON and arrays, with no pickle."""

import hashlib
import io
import json
import os
import secrets
import warnings
import zipfile
from pathlib import Path
from typing import Any

from protoseq.estimator.codec import decode, encode
from protoseq.estimator.versions import check_format
from protoseq.limits import MAX_STORED_BYTES, check_limit
from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.scnpro.regressor import SCNProRegressor
from protoseq.vqrnn.classifier import VQRNNClassifier
from protoseq.vqrnn.tagger import VQRNNTagger
from protoseq.vqrnn.transducer import VQRNNTransducer

_ESTIMATORS = {
    kind.__name__: kind
    for kind in (SCNProClassifier, SCNProRegressor, VQRNNClassifier, VQRNNTagger, VQRNNTransducer)
}
_DOCUMENT, _BLOCK = "model.json", "arrays.bin"
# What each parameter that only training needs becomes if it cannot be stored.
_FALLBACKS = {"callbacks": None, "embeddings": None, "tokenizer": "auto"}
_MAX_COMPRESSION = 100


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator to one file. An existing file is replaced only by a complete one.

    The file holds excerpts of the training data: the prototypes, and any vocabulary.

    Parameters
    ----------
    estimator : protoseq estimator
    path : str or path

    Raises
    ------
    ValueError
        If prediction needs a callable tokenizer, which only pickle or joblib can store.
    """
    if type(estimator) not in _ESTIMATORS.values():
        raise ValueError(
            f"save stores protoseq's own estimators, not a {type(estimator).__name__}. "
            "Use joblib.dump for pipelines, searches and subclasses."
        )
    state, block = estimator.__getstate__(), bytearray()
    versions = {name: state.pop(name) for name in ("format", "version")}
    state["parameters"] = _storable_parameters(state)
    for name in [name for name, value in state["attributes"].items() if not _is_storable(value)]:
        warnings.warn(f"save cannot store {name}. Set it again after loading.", stacklevel=2)
        del state["attributes"][name]
    try:
        content = {"estimator": type(estimator).__name__, "state": encode(state, block)}
    except TypeError as error:
        raise ValueError(f"save cannot store this model: {error}. Use joblib.dump.") from None
    document = json.dumps(versions | {"checksum": _checksum(content, block)} | content)
    size, remedy = len(document) + len(block), "Use a smaller model."
    check_limit("The stored size in bytes", size, MAX_STORED_BYTES, remedy)

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as entries:
        entries.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        entries.writestr(zipfile.ZipInfo(_BLOCK), bytes(block))
    write_atomically(path, archive.getvalue())


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that ``save`` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    protoseq estimator

    Raises
    ------
    ValueError
        If the file is truncated, altered, oversized or from a newer format.
    """
    with open(path, "rb") as file:
        try:
            return _read(file)
        except MemoryError:
            raise
        # Damage can surface in the zip reader, the JSON parser or the model, as almost anything.
        except Exception as error:
            raise ValueError(
                f"Cannot load {os.fspath(path)} as a protoseq model: {error}"
            ) from error


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    partial = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(partial, "xb") as file:
            if target.is_file():
                partial.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def _read(file: Any) -> Any:
    file_size = os.fstat(file.fileno()).st_size
    if not zipfile.is_zipfile(file):
        raise ValueError("it is truncated, or protoseq.save did not write it.")
    with zipfile.ZipFile(file) as entries:
        size = max(file_size, sum(entry.file_size for entry in entries.infolist()))
        limit = min(MAX_STORED_BYTES, _MAX_COMPRESSION * file_size)
        check_limit("its size in bytes", size, limit, "It is too large to be a stored model.")
        document = json.loads(entries.read(_DOCUMENT))
        check_format(document.get("format"))
        block = entries.read(_BLOCK)
    content = {name: document[name] for name in ("estimator", "state")}
    if document["checksum"] != _checksum(content, block):
        raise ValueError("its checksum does not match, so it was altered or damaged.")
    estimator = _ESTIMATORS[content["estimator"]]()
    estimator.__setstate__(decode(content["state"], block) | {"format": document["format"]})
    return estimator


def _checksum(content: dict[str, Any], block: bytes | bytearray) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    digest.update(block)
    return digest.hexdigest()


def _storable_parameters(state: dict[str, Any]) -> dict[str, Any]:
    parameters = state["parameters"] | {"device": str(state["parameters"]["device"])}
    fitted = state["fitted"]
    tokenizer = parameters["tokenizer"] if fitted is None else fitted["reader"].get("splitter")
    if callable(tokenizer):
        name = getattr(tokenizer, "__qualname__", type(tokenizer).__name__)
        raise ValueError(
            f"save cannot store the callable tokenizer {name!r}, which prediction needs. Use "
            "joblib.dump, or split the texts yourself and fit on lists of tokens."
        )
    for name, fallback in _FALLBACKS.items():
        if not _is_storable(parameters.get(name)):
            message = (
                f"save cannot store {name}, and writes {fallback!r}. Prediction is unaffected."
            )
            warnings.warn(message, stacklevel=3)
            parameters[name] = fallback
    return parameters


def _is_storable(value: Any) -> bool:
    try:
        encode(value, bytearray())
    except TypeError:
        return False
    return True
