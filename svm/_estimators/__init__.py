"""The scikit-learn estimators, and the functions that fit them over a range of C."""
