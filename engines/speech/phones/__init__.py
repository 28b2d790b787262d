"""A recogniser of phones for several languages: hidden Markov models over a frozen encoder."""
