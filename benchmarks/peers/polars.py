"""polars, which has quantiles but no superquantile."""

import polars as pl


def rolling_quantile(losses: pl.Series, window: int, alpha: float) -> pl.Series:
    """The quantile of each trailing window."""
    return losses.rolling_quantile(alpha, window_size=window)


def rolling_quantile_by(losses: pl.Series, times: pl.Series, span: str, alpha: float) -> pl.Series:
    """The quantile of each trailing span of time."""
    return losses.rolling_quantile_by(times, span, quantile=alpha)


def grouped_quantile(losses: pl.Series, keys: pl.Series, alpha: float) -> pl.DataFrame:
    """The quantile of each group, in no particular order."""
    frame = pl.DataFrame({"key": keys, "loss": losses})
    return frame.group_by("key").agg(pl.col("loss").quantile(alpha))
