"""The mathematics of prediction: functions from arrays and state to arrays and state."""
