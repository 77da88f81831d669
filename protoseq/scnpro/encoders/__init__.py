"""The encoders. ``registry`` names them, and ``base`` has their interface."""
