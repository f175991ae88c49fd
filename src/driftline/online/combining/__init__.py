"""From the experts' forecasts to one calibrated law."""
