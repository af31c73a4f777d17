"""A simulated room, and a virtual camera head that speaks real protocols."""
