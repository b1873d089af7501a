"""The deep methods. Each is a small part of one training loop; see `base.DeepClassifier`."""
