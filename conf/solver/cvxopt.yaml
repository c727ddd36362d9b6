_target_: svmrepro.solvers.Cvxopt
