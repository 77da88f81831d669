import numpy as np

from protoseq.features.series_variants import varied


def test_a_warped_series_keeps_its_texture():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1, 1, 400)).astype(np.float32)
    copies = varied(noise, np.array([400]), np.zeros(50, dtype=int), rng)
    # Straight lines between the steps would leave under three quarters.
    assert np.diff(copies).var() > 0.8 * np.diff(noise).var()


def test_a_series_with_gaps_is_warped_by_whole_steps():
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(100) % 5 == 4, np.nan, rng.choice([-1, 1], 100)).astype(np.float32)
    copies = varied(signs[None, None], np.array([100]), np.zeros(20, dtype=int), rng)
    assert np.nanstd(np.abs(copies), axis=2).max() < 1e-5
    assert 0.15 < np.isnan(copies).mean() < 0.25
