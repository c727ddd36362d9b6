# The test file, time order or groups if the data set has them; otherwise random splits.
kind: auto
trials: 10
test: 0.2
train: 50000
folds: 10
scaling: standard
outliers: 0.0
