"""The five scores, each a pure function of a trace."""
