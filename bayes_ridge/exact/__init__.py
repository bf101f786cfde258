"""The mathematics, on arrays alone: reduction of rows, ridge, the scales, prediction, leave-one-out."""
