"""The exact engine, for one λ: quadrature over λ and σ."""
