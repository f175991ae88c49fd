"""Earlier targets as features, counted in steps of the clock."""

MAX_LAG = 100_000
MAX_LAGS = 500


def lag_name(target: str, lag: int) -> str:
    return f"{target}[-{lag}]"
