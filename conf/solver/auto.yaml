_target_: svmrepro.solvers.Auto
