"""A large ``embeddings`` mapping, as ``get_params`` hands it out."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

# As many items as scikit-learn prints of any parameter.
_MOST_PRINTED = 30


class VectorTable(Mapping[Any, Any]):
    """A read-only view that prints as one line, and that clones share.

    scikit-learn prints a pipeline or a search by formatting every value of each ``get_params``
    in full, and only then shortens the text. For a table of word vectors that takes minutes.
    """

    def __init__(self, vectors: Mapping[Any, Any]) -> None:
        self.vectors = vectors

    def __getitem__(self, token: Any) -> Any:
        return self.vectors[token]

    def __contains__(self, token: Any) -> bool:
        return token in self.vectors

    def __iter__(self) -> Iterator[Any]:
        return iter(self.vectors)

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<{len(self):,} vectors>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def viewed(embeddings: Any) -> Any:
    is_large = isinstance(embeddings, Mapping) and len(embeddings) > _MOST_PRINTED
    return (
        VectorTable(embeddings) if is_large and type(embeddings) is not VectorTable else embeddings
    )


def as_given(parameter: Any) -> Any:
    return parameter.vectors if isinstance(parameter, VectorTable) else parameter
