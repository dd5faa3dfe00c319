"""Tables: readers, cell parsers, the table language and answer scoring."""
