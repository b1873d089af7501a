"""The methods, as scikit-learn classifiers with one common `fit`."""
