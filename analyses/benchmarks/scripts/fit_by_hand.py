"""Fit a CSV file with pandas and scikit-learn. Prints the coefficients."""

import json
import sys

import pandas as pd
from sklearn.linear_model import BayesianRidge

frame = pd.read_csv(sys.argv[1])
y = frame.pop("y")
print(json.dumps(BayesianRidge().fit(frame, y).coef_.tolist()))
