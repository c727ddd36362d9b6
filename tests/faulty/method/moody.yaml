moody:
  _target_: faulty.Moody
  grid:
    alpha: [1, 2, 3]
