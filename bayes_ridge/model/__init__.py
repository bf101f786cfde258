"""What is fitted: the terms, their priors and the noise, as one immutable `Model`."""
