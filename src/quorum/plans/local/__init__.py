"""The parts of plan coordination that need a checkout on this machine."""
