"""Networks whose weights a Kalman filter tracks, given their noise and drift."""
