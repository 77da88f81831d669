"""Size limits, checked before anything of that size is allocated."""

MAX_CASE_LENGTH = 1_000_000
MAX_PROTOTYPES = 50_000
MAX_CODES = 4_096
MAX_TABLE_CELLS = 50_000_000
MAX_NETWORK_WEIGHTS = 250_000_000
MAX_STORED_BYTES = 2**31


def check_limit(what: str, size: int, limit: int, remedy: str) -> None:
    """Raise a ``ValueError`` that names ``what`` and the remedy if ``size`` is past ``limit``."""
    if size > limit:
        raise ValueError(f"{what} is {size:,}, above the limit of {limit:,}. {remedy}")
