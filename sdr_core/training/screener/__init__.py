"""Training and calibration of the screener."""
