"""Task signatures, their clustering, and the validation of the clusters."""
