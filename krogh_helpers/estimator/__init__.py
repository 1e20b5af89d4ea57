"""The paper's method as a scikit-learn regressor."""
