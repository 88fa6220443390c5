"""Everything between an uploaded image and a ranked list of cases."""
