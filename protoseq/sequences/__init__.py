"""Every container to one ragged form; tokens; labels. Nothing else knows about containers."""
