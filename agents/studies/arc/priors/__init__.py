"""The study of the priors that each solved task needs."""
