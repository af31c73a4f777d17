"""A VISCA port of our own, through which joysticks and Companion steer any head as its operator."""
