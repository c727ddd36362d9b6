_target_: lab_models.Laplacian
gamma: 0.1
search:
  gamma: [0.03, 0.1, 0.3]
