"""The models: what they see, how they learn and predict, and what they store."""
