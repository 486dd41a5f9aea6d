"""scikit-learn estimators: they know arrays, not files or boards."""
