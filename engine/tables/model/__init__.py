"""Tables, their typed columns and their summary rows."""
