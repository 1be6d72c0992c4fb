"""What trains agents: one training loop, and one module for each method."""
