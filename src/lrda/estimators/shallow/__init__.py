"""The shallow methods that LRDA is compared with. base.py holds what they share."""
