"""The checks of `foveate doctor`. None moves a head, or opens what a running daemon holds."""
