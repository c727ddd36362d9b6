_target_: svmrepro.kernels.Linear
