"""The online baselines: one policy-gradient learner, with four rewards."""
