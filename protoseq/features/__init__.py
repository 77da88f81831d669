"""What both models start from: window summaries, word vectors, teachers and augmentation."""
