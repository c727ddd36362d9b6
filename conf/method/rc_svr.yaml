rc_svr:
  _target_: svmrepro.ReducedConvexSVR
  label: RC-SVR
  nu: null
  epsilon: null
  grid:
    nu: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
  search:
    nu: [0.1, 0.2, 0.4]
    auto_C: [0.1, 1, 10, 100]
