"""What `init` and `doctor` do: find cameras and heads, write a config, and check one."""
