"""WikiTableQuestions and the bundled samples."""
