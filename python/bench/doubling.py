def double(n: int) -> int:
    """Return twice a number."""
    return 2 * n
