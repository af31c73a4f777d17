"""What is done with a recording afterwards: cutting, playing, replaying and reporting."""
