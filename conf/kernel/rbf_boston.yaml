_target_: svmrepro.kernels.RBF
gamma: 0.25641025641025644  # 2σ² = 3.9
sigma: null
