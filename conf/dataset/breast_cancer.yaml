_target_: svmrepro.data.builtin.breast_cancer
