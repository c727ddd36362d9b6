# One split: train on dataset.path, test on dataset.test_path.
defaults:
  - auto
  - _self_

kind: fixed
