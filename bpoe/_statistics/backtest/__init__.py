"""Testing forecasts of the quantile and the superquantile against the losses that followed."""
