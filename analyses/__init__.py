"""The study and the benchmarks."""

STUDIES = (
    "least_squares",
    "ill_conditioning",
    "map_is_ridge",
    "bias_variance",
    "lasso",
    "workflow",
    "calibration",
    "same_identity",
)
