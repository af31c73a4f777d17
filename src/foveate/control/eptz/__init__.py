"""The digital crop under the same controller as any head, and the picture that it frames."""
