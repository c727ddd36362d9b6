c_svr:
  _target_: svmrepro.ConvexSVR
  label: C-SVR
  epsilon: null
  search:
    auto_C: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300]
