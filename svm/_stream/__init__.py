"""The stochastic subgradient method behind `StreamingECSVM`."""
