"""Views of an SCNPro explanation."""
