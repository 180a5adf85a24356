"""What earlier runs mean for later ones, and the removal of old runs."""
