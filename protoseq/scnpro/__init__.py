"""SCNPro: classification by similarity to real training segments."""
