"""The matchers of several fits as one, as a warm start on series or residues leaves them."""
