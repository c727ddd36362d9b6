_target_: svmrepro.solvers.Clarabel
