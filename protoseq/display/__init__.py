"""Text, HTML and matplotlib views. They read records' fields and import no record or model."""
