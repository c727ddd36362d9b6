_target_: svmrepro.kernels.RBF
gamma: 1.0
sigma: null
