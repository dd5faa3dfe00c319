"""What the SQL and pandas exports share."""
