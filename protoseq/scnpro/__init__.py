"""SCNPro: prediction by similarity to real training segments."""
