_target_: svmrepro.solvers.Native
