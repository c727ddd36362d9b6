# Train on the past, test on what follows: by dataset.time, or else by the order of the rows.
defaults:
  - auto
  - _self_

kind: time
