"""The encoder-decoder, beam search and the parser."""
