"""Sony's VISCA, on a serial line and over IP."""
