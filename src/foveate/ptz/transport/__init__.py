"""Ways of carrying bytes or calls to a head, which know no protocol."""
