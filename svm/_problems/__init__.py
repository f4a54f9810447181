"""The two-class problems over the whole range of their parameters, apart from scikit-learn."""
