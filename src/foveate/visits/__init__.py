"""The stored visits: who came by, and when."""
