"""Follow-up questions, such as "and in 2020?", which edit the previous program."""
