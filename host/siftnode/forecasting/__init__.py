"""Predicting a signal from its past, with IEMD-ELM and its rivals."""

from siftnode.forecasting.comparison import Forecast, forecast

__all__ = ["Forecast", "forecast"]
