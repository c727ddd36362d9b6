_target_: svmrepro.data.builtin.digits
