# Repeated random splits, stratified for classes.
defaults:
  - auto
  - _self_

kind: random
