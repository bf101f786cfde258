"""Checks of the closed form, the MAP and posterior draws against each other, and their verdict."""
