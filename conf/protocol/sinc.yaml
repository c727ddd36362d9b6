# Each trial draws 50 training points from a large pool.
defaults:
  - random
  - _self_

trials: 200
train: 50
test: 500
scaling: none
