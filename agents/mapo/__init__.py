"""A neural symbolic machine that writes table programs, trained by MAPO from questions and answers alone."""
