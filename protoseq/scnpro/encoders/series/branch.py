"""The windows of one width: their map to vectors, and the prototypes among them."""

import numba
import numpy as np
import torch
from torch.nn import functional

from protoseq.features.window_features import Reading
from protoseq.scnpro.segments import count_windows, window_starts
from protoseq.training.modules import PlainModule, to_numpy

# Doubling a window's spread moves it about as far as a correlation of 0.97 does.
_SPREAD_WEIGHT = 0.35
_TINY = 1e-6


class Branch(PlainModule):
    """A window's vector is its shape beside a learned direction, each with a fixed share.

    The distance is the squared one between vectors. So no training can make two unlike shapes
    a perfect match.
    """

    trained = ("linear", "hidden_in", "hidden_bias", "hidden_out")
    number: int  # among the branches that the fit began with
    width: int
    stride: int
    n_channels: int
    n_taps: int
    groups: torch.Tensor
    shape_share: float
    center: torch.Tensor
    basis: torch.Tensor  # (features, components): fixed, so that training can keep the components
    noise: torch.Tensor  # the spread that training adds to each component
    linear: torch.Tensor  # (components, dims)
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor
    prototypes: torch.Tensor  # the summary of each one's segment
    anchors: torch.Tensor  # each one's first and last start

    _vectors: torch.Tensor | None = None
    _is_folded = False

    @property
    def reading(self) -> Reading:
        return Reading(self.width, self.n_taps, to_numpy(self.groups))

    @property
    def n_shape(self) -> int:
        """How many numbers of a summary are its shape."""
        return self.n_channels * (self.n_taps + 1)

    @property
    def vectors(self) -> torch.Tensor:
        """The prototypes'. They follow the map as it trains."""
        return self(self.prototypes) if self._vectors is None else self._vectors

    def starts(self, lengths: np.ndarray) -> np.ndarray:
        return grid(lengths, self.width, self.stride)

    def summarise(self, features: np.ndarray) -> torch.Tensor:
        """All that training leaves unchanged about windows: their shape, then their components."""
        given = torch.from_numpy(features).to(self.basis)
        size = self.n_channels * self.n_taps
        outline, spreads = given[..., :size], given[..., size : size + self.n_channels]
        shape = [outline * size**-0.5, spreads * (_SPREAD_WEIGHT * self.n_channels**-0.5)]
        return torch.cat([*shape, (given - self.center) @ self.basis], dim=-1)

    def forward(self, summaries: torch.Tensor) -> torch.Tensor:
        """The vectors of ``(windows, summary)``."""
        shape, latent = summaries[:, : self.n_shape], self._latent(summaries)
        scale = self._inverse_norms(latent) * (1 - self.shape_share) ** 0.5
        return torch.cat([shape * self.shape_share**0.5, latent * scale[:, None]], dim=1)

    def distances(
        self, summaries: torch.Tensor, vectors: torch.Tensor, rng: np.random.Generator | None = None
    ) -> torch.Tensor:
        """``(cases, windows, vectors)``, without building the windows' own vectors.

        With ``rng`` each case's components get one random shift, as a new case would differ.
        """
        shape, latent = summaries[..., : self.n_shape], self._latent(summaries)
        if rng is not None:
            draws = rng.standard_normal((len(latent), 1, len(self.noise)), dtype=np.float32)
            latent = latent.add_(torch.from_numpy(draws).to(latent) * self.noise @ self.linear)
        own_shapes, directions = vectors.tensor_split([self.n_shape], dim=1)
        share, inverse = self.shape_share, self._inverse_norms(latent)[..., None]
        with torch.no_grad():
            fixed = functional.linear(
                shape, -2 * share**0.5 * own_shapes, vectors.square().sum(dim=1)
            )
            lengths = torch.linalg.vector_norm(shape, dim=2, keepdim=True).square_()
            fixed += share * lengths + (1 - share) * (1 - _TINY * inverse.square())
        return torch.addcmul(fixed, latent @ directions.T, inverse, value=-2 * (1 - share) ** 0.5)

    def _latent(self, summaries: torch.Tensor) -> torch.Tensor:
        components = summaries[..., self.n_shape :]
        if self._is_folded:
            return components
        latent = components @ self.linear
        if len(self.hidden_bias):
            hidden = functional.linear(components, self.hidden_in.T, self.hidden_bias).relu_()
            latent = latent + hidden @ self.hidden_out
        return latent

    @staticmethod
    def _inverse_norms(latent: torch.Tensor) -> torch.Tensor:
        return (torch.linalg.vector_norm(latent, dim=-1).square() + _TINY).rsqrt()

    @torch.no_grad()
    def for_prediction(self) -> None:
        """Switch to float64, fold the two linear maps into one, and fix ``vectors``."""
        self.double()
        if not len(self.hidden_bias):
            shape, components = self.prototypes.tensor_split([self.n_shape], dim=1)
            self.basis = self.basis @ self.linear
            self.prototypes = torch.cat([shape, components @ self.linear], dim=1)
            self._is_folded = True
        self._vectors = self(self.prototypes)


def grid(lengths: np.ndarray, width: int, stride: int) -> np.ndarray:
    """``(cases, windows)`` starts, with -1 past a case's last window."""
    counts = count_windows(lengths, width, stride)[:, None]
    numbers = np.arange(counts.max())
    return np.where(numbers < counts, window_starts(numbers, lengths[:, None], width, stride), -1)


def nearest(
    distances: np.ndarray, starts: np.ndarray, last_starts: np.ndarray, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each prototype's least distance within its anchor, which may be infinite, and that window.

    ``last_starts`` has the start of each case's last window, which stands in for any later one.
    If an anchor holds only gaps, the next window stands in.
    """
    shape = (len(distances), len(anchors))
    least, winners = np.full(shape, np.inf, distances.dtype), np.zeros(shape, np.int32)
    firsts, lasts = np.ascontiguousarray(anchors.T, dtype=np.int32)
    _nearest(
        distances,
        starts.astype(np.int32),
        last_starts.astype(np.int32),
        firsts,
        lasts,
        least,
        winners,
    )
    return least, winners


@numba.njit(cache=True, nogil=True)
def _nearest(
    distances: np.ndarray,
    starts: np.ndarray,
    last_starts: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    least: np.ndarray,
    winners: np.ndarray,
) -> None:
    for case in range(len(distances)):
        best, numbers = least[case], winners[case]
        for window in range(distances.shape[1]):
            start, row, number = starts[case, window], distances[case, window], np.int32(window)
            at_end = start == last_starts[case]
            for j in range(len(firsts) if start >= 0 else 0):
                is_reached, is_passed = (firsts[j] <= start) | at_end, start > lasts[j]
                is_better = is_reached & (row[j] < best[j]) & (~is_passed | (best[j] == np.inf))
                best[j] = row[j] if is_better else best[j]
                numbers[j] = number if is_better else numbers[j]
