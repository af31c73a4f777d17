"""The default trackers: mean shift on a map that fuses colour with a learnt filter."""
