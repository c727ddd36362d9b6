hard_svc:
  _target_: svmrepro.HardMarginSVC
  label: hard margin
