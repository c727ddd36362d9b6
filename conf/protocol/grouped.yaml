# Random splits that keep the rows of each dataset.groups value together.
defaults:
  - auto
  - _self_

kind: grouped
