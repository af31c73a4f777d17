"""The five methods of two papers, on one compiled core. docs/reference/methods.md maps parts to modules.

D. Comaniciu and V. Ramesh, "Robust Detection and Tracking of Human Faces with an Active Camera", 2000.
N. M. Artner, "A Comparison of Mean Shift Tracking Methods", CESCG 2008.
"""
