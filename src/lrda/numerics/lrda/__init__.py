"""The numerics of `LRDA`. Start at `adaptation.adapt`, which calls the rest in order."""
