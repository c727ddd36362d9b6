# Any scikit-learn estimator needs its YAML alone.
ridge:
  _target_: sklearn.kernel_ridge.KernelRidge
  label: kernel ridge
  kernel: rbf
  search:
    alpha: [0.001, 0.01, 0.1, 1]
    gamma: [0.03, 0.1, 0.3, 1]
