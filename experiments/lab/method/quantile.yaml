quantile:
  _target_: lab_models.QuantileSVR
  label: median SVR
  tau: 0.5
  search:
    C: [0.1, 1, 10, 100]
