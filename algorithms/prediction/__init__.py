"""From spatial lags to graph networks."""
