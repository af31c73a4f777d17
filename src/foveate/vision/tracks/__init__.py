"""The set of tracks: every face in view, each under an id that stays with the person."""
