"""The pages for training agents and viewing their solutions."""
